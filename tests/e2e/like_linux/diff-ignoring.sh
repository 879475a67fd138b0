# diff overlooks only the differences that it is told to.
printf 'a b\nc\n' > base
printf 'A b\nc\n' > upper; printf 'a  b\nc\n' > wide; printf 'ab\n c\n' > moved; printf 'a b \nc' > trailing
printf 'a b\n\nc\n' > blank; printf 'a b\r\nc\r\n' > windows; printf 'a b\n# 12\nc\n' > comment
for flag in -a -i -b -w -Z -B --strip-trailing-cr '-I^#.[0-9]\+$'; do
  printf '%s' "$flag"
  for file in upper wide moved trailing blank windows comment; do
    diff "$flag" base $file > /dev/null; printf ' %s' $?
  done
  echo
done
printf 'a\0b\n' > one; printf 'a\0c\n' > two
diff one two; echo $?
diff -a one two | wc -c
