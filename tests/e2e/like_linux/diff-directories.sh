# diff on directories, links and files that are missing.
mkdir -p l/sub l/gone r/sub r/kind
echo 1 > l/sub/f; echo 2 > r/sub/f; echo 3 > l/gone/g; echo 4 > l/kind
echo 5 > l/same; echo 5 > r/same; echo 6 > 'r/a b.o'
diff l r; echo $?
diff -r -x '*.o' l/ r/
diff -rN l r
diff -rqs --exclude=sub l r
diff l/sub/f r/sub
diff l/same missing 2>&1; echo $?
diff -N l/same missing; echo $?
mkdir a b; ln -s ../l/same a/link; ln -s ../r/same b/link
diff -r a b; echo $?
diff -r --no-dereference a b; echo $?
ln -s nowhere a/broken; echo 7 > b/broken
diff -r a b 2>&1; echo $?
diff --no-such-flag a b 2> /dev/null; echo $?
