# patch with offsets, fuzz, rejects, backups, a missing file and a patch that is already applied.
seq 30 > old; sed 's/^5$/five/; s/^20$/twenty/' old > new; diff -u --label f --label f old new > p
try() { patch "$@" < p; echo "exit $?"; ls; cat f.rej 2>/dev/null; cat f 2>/dev/null | tr '\n' ' '; rm -f f f.*; }
{ echo 0; sed 's/^17$/x/' old; } > f; try
sed 's/^17$/x/' old > f; try -F0 --no-backup-if-mismatch
for flag in -s -N -t -f; do cp new f; try $flag; done
sed 's/$/ /' old > f; try -lb
cp old f; try -o -
try -p0
