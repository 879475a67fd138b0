# A value that starts with `=`, alone and at the end of a group of options.
printf 'b=1\na=2\nplain\n' >pairs
cut -d= -f1 pairs
cut -sd= -f2 pairs
cut -d = -f2 pairs
sort -t= -k2 pairs
sort -rnt= -k2 pairs
echo k=v | join -t= - <(echo k=w)
seq 3 | paste -sd=
echo size=2000 | numfmt -d= --field 2 --to=iec
printf 'x=y=' | tac -s=; echo
nl -s= -w1 pairs

# Digits at the end of a group are the value of its last letter.
printf 'aa 1\nab 1\nbb 2\n' >rows
uniq -cw1 rows
uniq -cf1 rows
uniq -Dw 1 rows
split -dl2 rows part
split -da3 -b8 rows byte
echo part* byte*

# The number of columns may be in a group.
seq 6 | pr -3t
seq 6 | pr -3ats,
seq 4 | pr -2ts
pr -2ts= rows
pr -tn rows

# Lines without numbers stay aligned, and patterns are basic regular expressions.
printf 'one\n\nf(x)\ntwo\n' >text
nl -s': ' text
nl -bp'f(' text
nl -bp'^\(one\|two\)$' text
csplit text '/f(x)/' '/[[:alpha:]]\{2\}o\|none/'
printf 'a\tb\tc\td\n' | expand -t 3,7,+5

# One bad name does not hide the others.
ln -s text link
readlink text link; echo $?

# A value may look like an option.
printf -- '--\na\n--\nb\n' | tac -bs --
seq 2 | nl -s '--> '

# Each part goes to a command of its own, in order.
seq 5 | split -l2 --filter='echo $FILE $(cat)'
seq 50000 | split -l25000 --filter='head -1'
seq 4 | split -l2 --filter='exit 3'; echo $?

printf '\nk v\n' >keys
join -j2 keys keys
mkdir -p top/below; touch top/below/leaf
rm -rv ./keys top/

mkdir a b; touch a/z b/y
ls -S b/y a/z
comm -3 <(seq 8 11) <(seq 8 11); echo $?
find a -\( -name z -o -name y -\)
awk 'BEGIN { print "\u3b1" }'
