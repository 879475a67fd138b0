# gzip, bzip2 and xz replace files, keep their times and executable bits, and notice damage.
seq 500 > numbers; echo hello > note; chmod +x note; touch -d @86400 numbers note
gzip numbers note; ls; gzip -l numbers.gz note.gz
cksum numbers.gz
cat numbers.gz note.gz | zcat | tail -2
zgrep -c 7 numbers.gz note.gz
gunzip numbers note.gz; stat -c '%Y %s %n' numbers note; test -x note && echo executable
for level in 1 6 9; do gzip -n -$level < numbers | cksum; done
gzip -k note; gzip note 2>/dev/null; echo "the output exists: $?"
gunzip numbers 2>&1; echo $?
zcat numbers 2>&1; echo $?
zcat -f note
{ cat note.gz; echo junk; } | zcat 2>/dev/null; echo $?
gzip -c numbers | head -c 100 > cut.gz; gunzip cut.gz 2>/dev/null; echo $?; ls cut*
mkdir -p tree/sub; echo a > tree/a; echo b > tree/sub/b; gzip -r -S .z tree; find tree -type f | sort
for program in bzip2 xz; do
    $program -k numbers; $program -t numbers.*; $program -dc numbers.* | tail -1
    head -c 60 numbers.* | $program -d >/dev/null 2>&1; echo "$program, cut short: $?"
    rm numbers; $program -d numbers.*; wc -l numbers
done
