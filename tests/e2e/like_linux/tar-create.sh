# tar chooses, names and describes members as GNU's does, down to the bytes of an archive.
mkdir -p app/src app/.git app/empty
seq 100 > app/src/numbers.txt; echo 'int x;' > app/src/main.c; echo head > app/.git/HEAD
printf '#!/bin/sh\necho ran\n' > app/run; chmod 755 app/run; ln -s src/main.c app/link
fixed='--sort=name --mtime=@86400 --owner=0 --group=0 --mode=go-w'
tar $fixed -cvf all.tar app
tar tvf all.tar
cksum < all.tar
tar $fixed -cf - --exclude-vcs --exclude='*.txt' -C app . | tar t
tar cvf late.tar app/run --exclude=run 2>/dev/null; echo "a late --exclude: $?"
printf 'app/run\0app/link\0' | tar $fixed --null -T - -chf - | tar tv
tar $fixed --owner=ann:1000 --group=staff:50 --mode=u=rw,go= -cf - app/src/main.c | tar tv
tar -cf - --transform 's,^app,app-1.0,' app/run | tar t
tar cf two.tar -C app/src main.c -C .. run; tar tf two.tar
tar rf two.tar app/link; tar --delete -f two.tar run; tar tf two.tar
ln app/run app/again; tar $fixed -cf - app/again app/run | tar tv
long=$(printf 'directory-%s/' 1 2 3 4 5 6 7 8 9)the-file; mkdir -p "${long%/*}"; : > "$long"
for format in gnu ustar pax; do tar --format=$format -cf - "$long" | tar t; done
for suffix in tgz tar.bz2 tar.xz; do tar caf "a.$suffix" app/run; head -c 2 "a.$suffix" | od -An -tx1; tar xOf "a.$suffix"; done
tar cf some.tar missing app/run 2>&1; echo $?; tar tf some.tar
tar cf none.tar 2>/dev/null; echo $?
