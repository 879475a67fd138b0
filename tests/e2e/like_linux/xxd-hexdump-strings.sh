# Bytes are shown in the usual layouts, and xxd turns its dumps back.
printf 'Hello, world!\n\0\1\377 more text' > data; head -c 80 /dev/zero > zeros
xxd data
xxd -s 7 -l 5 -g 1 -c 4 -u data
xxd -b -l 7 data; xxd -e data
xxd -a zeros
xxd -p data; xxd -i data
xxd data | xxd -r | cmp - data && xxd -p data | xxd -r -p | cmp - data && echo restored
cp data patched; echo '7: 5745' | xxd -r - patched; head -1 patched
hexdump data
hexdump -C data zeros
hexdump -c -n 18 data; hexdump -d -s 20 data
hexdump -v -e '/1 "%02X"' -n 4 data; echo
hexdump -e '"%04_ad: " 8/1 "%3u " "\n"' data
strings data
strings -n 11 -t x data
printf 'w\0i\0d\0e\0' | strings -e l
xxd missing 2>&1; echo $?
