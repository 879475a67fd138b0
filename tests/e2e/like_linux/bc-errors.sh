# An error in bc costs the rest of its line, and prints no number.
printf '1; 1/0; 2\n3; 4 +* 5\nf(1)\nsqrt(-1)\na[-1]\n6\n' | bc 2> errors; echo $?
wc -l < errors
echo '1e5' | bc 2>&1
printf '1+1' | bc 2>&1
bc missing.bc 2>&1; echo $?
