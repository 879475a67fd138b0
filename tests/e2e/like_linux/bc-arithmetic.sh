# bc keeps and drops decimals as GNU's does, in any base, and wraps long numbers.
echo '7/2; -7/2; -7%2; 1.50*1.5; 1.10+2; 2^-1; -2^2; 2^3^2; sqrt(2.00)' | bc
echo 'scale=3; 1/3; -1/3; 7%.3; 1.5^5; 2^-3; sqrt(1); length(.001); scale(1.50)' | bc
echo 'a=1<2; a; 1.0==1; !0; 0||2; 1&&0; 6; last*7; .+1' | bc
echo 'obase=16; 255.5; obase=2; -.75; obase=100; 1234.5' | bc
echo 'ibase=16; FF; 1.8; ibase=A; FF; F' | bc
echo '2^300' | bc
echo '2^300' | BC_LINE_LENGTH=0 bc
echo '2^100' | BC_LINE_LENGTH=12 bc | bc
