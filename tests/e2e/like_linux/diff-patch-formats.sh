# patch turns one file into another and back, byte for byte, in each format, and creates and removes files.
printf 'a\n-- b\nc\r\n\377\ne' > old; printf 'new\na\nc\r\nd\r\n\377\nf\n' > new
for format in -u -U0 -c ''; do
  diff $format old new > p; cp old f
  patch f p; echo $?; cmp f new; patch -R -i p f; cmp f old
done
mkdir -p a/gone b/made; echo 1 > a/gone/x; echo 2 > 'b/made/y z'; diff -ruN a b > p
patch -d a -p1 --dry-run < p; patch -d a -p1 < p; diff -r a b; patch -d a -p1 < p; echo $?
printf 'Text\ndiff --git a/e b/e\nnew file mode 100644\nindex 0000000..e69de29\ndiff --git a/n b/n\nnew file mode 100644\n--- /dev/null\n+++ b/n\n@@ -0,0 +1 @@\n+x\n-- \n' > p
patch -p1 < p; cat e n; patch -Rp1 < p; ls
echo garbage | patch f; echo $?
printf 'diff --git a/old b/d/moved\nrename from old\nrename to d/moved\ndiff --git a/new b/new\nold mode 100644\nnew mode 100755\n' > p
patch -p1 < p; ls d; test -x new; echo $?; patch -Rp1 < p; ls; test -x new; echo $?
