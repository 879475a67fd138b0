printf 'b\nd' > one
printf 'a\nc\n' > two
sort one two
sort -m two one | paste -s
sort -c one; echo "sorted $?"
cat two two | sort -c 2>&1; echo "sorted $?"
sort -S 50% -o two /dev/null
wc -c two
printf '%s\n' b A _ é Z | sort | paste -s

# What a command does not need of a file is left for the next.
seq 6 > numbers
{ head -n 2; echo -; dd bs=2 count=1 status=none; echo -; tail -n 2; } < numbers
cat numbers >> numbers; echo "status $?"
wc < numbers
yes | cat | tr y n | head -n 1
head -n 9999999999 numbers | tail -n 1

printf 'caf\303\251 \377\n' > bytes
wc -m -w bytes
cut -c 1-4 bytes | od -An -tx1
cat bytes | tac | sort | uniq | od -An -c

pr -t -2 numbers
pr -m -t -s, one numbers
split -n 5 numbers part
wc -c part*
split /dev/null none
ls none*
numfmt --to=si 1500
sha256sum numbers > sums
sha256sum -c sums
