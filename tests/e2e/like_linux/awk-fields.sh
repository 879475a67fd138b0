printf 'ann 31 london\nbob 25 paris\n  cy\t40  rome  \n' >people
awk '{ print $2, $NF, NF, NR }' people
awk 'NR > 1 && $2 >= 30' people
awk '{ sum += $2 } END { print sum, sum / NR; print $1 }' people
awk -v OFS=, '{ $1 = $1 } 1' people
awk '{ $5 = "x"; print; NF = 2; print }' people
awk '{ $1 = ""; print substr($0, 2) }' people
echo 'a:b::d' | awk -F: '{ print NF, "[" $3 "]", $(NF - 2) }'
printf 'a b\tc\n' | awk -F'\t' '{ print $1 }'
echo 'a|b.c' | awk -F'|' '{ print $2 }'
echo 'a, b;c' | awk -F'[,;] *' '{ print $2 $3 }'
echo 'a b' | awk '{ FS = ":"; print $1; $0 = "x:y"; print $1 }'
printf 'a\nb c\n\n\nd:e\nf\n' | awk -v RS= '{ print NR, NF, $NF }'
printf 'a12b345c' | awk -v 'RS=[0-9]+' -v ORS=. 1
echo
printf 'x\ny\n' | awk -v 'RS=^$' '{ print length }'
seq 9 | awk '/3/, /5/ { printf "%s ", $0 } $0 == 8, $0 == 8 { print }'
printf 'b\na\nb\n' | awk '!seen[$0]++'
printf 'bob\ncy\n' >wanted
awk 'NR == FNR { keep[$1]; next } $1 in keep { print FILENAME, FNR, $3 }' wanted people
awk '{ print tag, $1; nextfile }' tag=1 wanted tag=2 people
# Input that looks like a number is compared as one.
echo '10 9 1e1 0x10 abc 0.0' | awk '{ print ($1 > $2), ($1 == $3), ($1 > "9"), ($5 > 1), !$6, !"0" }'
printf 'a\377b c\n' | awk '/a.b/ { sub(/b/, "B"); print $1 }' | od -An -c
awk 1 missing
echo "missing: $?"
awk '{ print $1' people
echo "syntax: $?"
awk 'NR == 2 { exit 3 } END { print "ended at", NR }' people
echo "exit: $?"
