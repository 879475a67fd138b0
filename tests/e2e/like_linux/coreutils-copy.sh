# cp, mv and install keep the executable bit, times and links.
mkdir -p src/sub
echo 'echo hi' > src/run
echo text > src/sub/note
chmod +x src/run
ln -s sub src/link
touch -d '2020-01-02 03:04:05' src/run src/sub

cp src/run plain
cp -p src/run kept
cp --no-preserve=mode src/run bare
stat -c '%n %a' plain kept bare
date -r kept '+%F %T'
cp src/run src/sub/note
stat -c '%n %a' src/sub/note

cp -ax src archive
cp -rL src followed
ls -F archive followed
date -r archive/sub +%F
mkdir whole
cp -r --parents "$PWD/src/sub" whole
ls "whole$PWD/src/sub"
cp /dev/null plain
wc -c plain

ln kept same
cp kept same 2>&1; echo "status $?"
mv kept same 2>&1; echo "status $?"
cp kept no/where 2>&1
mv kept no/where 2>&1
ln -v kept third

install -Dv src/sub/note out/bin/tool
install -m 644 -t out src/run
stat -c '%n %a' out/bin/tool out/run
mv out/bin/tool moved
ls -F moved
