# tar restores content, links, the executable bit and times, and reports what it cannot do.
mkdir -p app/src out part flat
seq 1000 > app/src/numbers.txt; echo 'int x;' > app/src/main.c
printf '#!/bin/sh\necho ran\n' > app/run; chmod 755 app/run; ln -s ../run app/src/up
tar --sort=name --mtime=@86400 -czf app.tgz app
tar xvf app.tgz -C out
out/app/run; readlink out/app/src/up; stat -c '%Y %n' out/app/run out/app/src
tar xzf app.tgz -C part --strip-components=1 app/src; find part | sort
tar xf app.tgz -C flat --wildcards --transform='s,.*/,,' '*.c'; ls flat
tar tf app.tgz --exclude=src
echo mine > out/app/run
tar xkf app.tgz -C out app/run 2>&1; echo $?
tar xf app.tgz -C out --skip-old-files; cat out/app/run
tar df app.tgz -C out app/run | grep Size
tar xf app.tgz -C out; out/app/run
tar xf app.tgz absent 2>&1; echo $?
tar xf app.tgz -C nowhere 2>&1; echo $?
tar tf app/run 2>&1; echo $?
head -c 1000 app.tgz > cut.tgz; tar tf cut.tgz >/dev/null 2>&1; echo $?
gzip -dc app.tgz | head -c 4000 | tar xO >/dev/null 2>&1; echo $?
(cd flat; tar cPf up.tar ../app/run; tar xf up.tar 2>/dev/null; echo "a name with two dots: $?")
