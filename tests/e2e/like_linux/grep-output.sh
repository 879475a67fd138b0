seq 20 > a; seq 5 9 > b; : > empty
grep -n -A1 -B2 '^1[05]' a; grep -C1 7 a b; grep -2 -h '^20' a b; grep -A1 --no-group-separator 5 a
grep -B1 --group-separator=== 9 a; grep -o -A1 5 a; grep -n -A0 '[13]$' a
grep -m2 1 a; grep -m1 -A2 '^1' a; grep -cvm3 1 a; grep -m0 1 a; echo "$?"
grep -c 1 a b empty; grep -l 7 a b empty; grep -L 1 a b empty; echo "$?"; grep -lc 1 a b
grep -Hn 20 a; grep -bo 0 a; grep -nT 9 a b; grep -lZ 5 a b | tr '\0' @; echo
echo x | grep -H x; echo x | grep -H --label=in x - b
grep --color=always -n 0 a b | cat -v; grep --color=auto 20 a
grep 1 missing b 2>&1; echo "$?"; grep -s 5 missing b; echo "$?"; grep -q 5 missing b 2>/dev/null; echo "$?"
printf 'no newline' | grep new; printf 'a\0b\nc\0' | grep -z b | tr '\0' @; echo
# Binary files are announced on stderr.
printf 'x1\0x2\nx3\n' > binary; printf 'x1\nx\377\nx3\n' > latin
grep x binary 2>&1; grep -c x binary; grep -a x3 binary; grep -I x binary; echo "$?"; grep -l x binary
grep x latin 2>&1; grep -a x latin | od -c; LC_ALL=C grep -c 'x.' latin; grep -c '^x.$' latin
# The rest of a shared input is left for the next reader.
sh -c 'grep -m1 18; grep -c .' < a
grep 1 a >> a; echo "$?"
