# Modes, sizes and names, as ls, stat, du and test show them.
mkdir -p dir/sub
echo hello > dir/file
seq 2000 > dir/numbers
ln -s file dir/link
ln dir/file dir/twin
chmod -v u+x dir/numbers > /dev/null
chmod 755 dir/numbers
touch -h -d '2020-05-06 07:08' dir/*
ls -l dir/file dir/link dir/numbers
ls -sF dir
ls -i dir/file dir/twin | cut -d d -f 1 | uniq | wc -l
stat -c '%n: %F, %s bytes, %h links, %A' dir/file dir/link dir/numbers
du -s dir
env test -x dir/numbers; echo "executable $?"
chmod -x dir/numbers
env test -x dir/numbers; echo "executable $?"
chmod nonsense dir/file; echo "status $?"
chmod +x missing 2>&1

# An empty name is not the working directory.
rm -rf ''; echo "status $?"
ls '' 2>&1
(cd dir/sub && rmdir .); echo "status $?"
ls

mkdir dir 2>&1
wc dir 2>&1 > /dev/null
ls --nonsense 2>&1
cat -y 2>&1
realpath --relative-to=dir/sub dir/link
mkdir -p counted/a counted/b; stat -c %h counted counted/a; ls -ld counted | cut -d " " -f 2
