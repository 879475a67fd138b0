# cmp names the first byte that differs, or all of them, or the file that ends early.
printf 'one\ntwo\nthree\n' > a; printf 'one\ntWo\nthre\001\n' > b; printf 'one\n' > short; printf '' > empty
cmp a a; echo $?
cmp a b; echo $?
cmp -s a b; echo $?
cmp -b a b
cmp -l a b
cmp -lb a b
cmp -n 5 a b; echo $?
cmp -i 6 a b
cmp a b 4 8
cmp a short 2>&1; echo $?
cmp empty a 2>&1; echo $?
cat b | cmp a
cmp a missing 2>&1; echo $?
