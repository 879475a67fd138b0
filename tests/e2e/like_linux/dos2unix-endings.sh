# dos2unix and unix2dos change line endings, and leave binary files alone.
printf '\357\273\277one\r\ntwo\nthree\rfour' > mixed; chmod +x mixed; printf 'a\0\r\n' > binary
dos2unix -i mixed binary
dos2unix -ic mixed binary
dos2unix -q -n mixed copy; od -An -c copy
unix2dos < mixed | od -An -c
dos2unix mixed 2>&1; od -An -c mixed; test -x mixed && echo executable
dos2unix binary 2>/dev/null; echo $?; od -An -c binary
dos2unix -q -f binary; od -An -c binary
dos2unix missing 2>/dev/null; echo $?
