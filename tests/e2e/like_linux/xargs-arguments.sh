seq 5 | xargs; seq 5 | xargs -n2; seq 3 | xargs -n 1 echo item; printf 'a b\nc \nd\n\ne\n' | xargs -L1
printf '%s\n' "'a b' \"c d\" e\\ f ''" | xargs printf '[%s]'; echo
printf 'a b\0c\n\0\0' | xargs -0 printf '[%s]'; echo; printf 'a b,c' | xargs -d, -n1; printf "it's\n" | xargs -d '\n'
printf '  a b\n\nc\n' | xargs -I{} echo '<{}>' {}.bak; seq 2 | xargs -I % -n1 sh -c 'echo % $((% * 2))'; echo a | xargs -i echo {}
xargs echo empty < /dev/null; xargs -r echo empty < /dev/null; xargs -I{} echo empty < /dev/null
seq 3 > list; xargs -a list echo from; echo input | xargs -a list -n3 sh -c 'cat'; echo a END b | xargs -E END
echo 'a "b c"' | xargs -t echo 2>&1; seq 9 | xargs -s 12; seq 4 | xargs -P4 -n1 | sort
seq 100000 | xargs echo | wc -l
echo a | xargs sh -c 'cat; echo "$0"'; echo a | VALUE=passed xargs sh -c 'echo "$VALUE"'
seq 2 | xargs -n1 sh -c 'echo "$0"; exit 3'; echo "$?"
seq 2 | xargs -n1 sh -c 'echo "$0"; exit 255' 2>&1; echo "$?"
echo a | xargs no-such-program 2>&1; echo "$?"; echo a | xargs ./list 2>&1; echo "$?"
echo "a it's" | xargs 2>&1; echo "$?"; echo a | xargs -n0 2>&1; echo "$?"
