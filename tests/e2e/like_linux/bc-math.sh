# The functions of bc -l agree to the last digit.
echo '1/3; 4*a(1); a(-7.5); s(1); s(100); c(0); c(3.14); l(2); l(.001); l(0); e(1); e(-3.2); e(50); j(1,2.5)' | bc -l
echo 'scale=0; e(2); l(100); scale=3; l(8)/l(2); c(1)' | bc -l
echo 'scale=150; 4*a(1); e(1)' | bc -l
