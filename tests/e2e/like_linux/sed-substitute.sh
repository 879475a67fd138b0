s() { printf '%s\n' "$1" | { shift; sed "$@"; }; }
s aaaa 's/a/b/2'; s aaaa 's/a/b/2g'; s baaac 's/a*/x/g'; s abc 's/b*/x/2'; s héé 's/./-/2'
s 'Hello World' 's/world/[&] \&/I'; s 'a b' -E 's/(\w) (\w)/\2\t\1\n\0/'; s a/b 's|/|\||'; s a/b/c 's/[^/]*$//'
s 'foo_bar baz' -E 's/_(.)/\U\1/; s/\b./\u&/g'; s 'ÉA BC' -E 's/(.*) (.*)/\L\u\1\E \l\2/'
s abcd -E 's/a|ab|abc/X/'; s abcd -E 's/(a|ab)(c|bcd)?/[\1,\2]/'; s xyz -E 's/(q)?y/[\1]/'
s 'aa bb ab' 's/\(.\)\1/<&>/g'; s 1234567 ':a;s/\B[0-9]\{3\}\>/,&/;ta'; s 'a+b?' 's/a+b?/x/'; s aab 's/a\+b\?/x/'
s "it's" 's/\x27/\x26\d065\o102/'; s '  pad  ' 's/^\s*//;s/[ \t]*$/|/'; s 'a.b' 's.a\.b.x.'; s 'a$b^' 's/a$b^/x/'
s foo '/o/s//0/g'; s foo -n 's/f/g/p;s/z/y/p'; s 'echo hi' 's/hi/there/e'; s x 's/x/a\
b/'
printf 'a\nb\n' | sed 'N;s/^/>/Mg;s/$/</;s/a.>/-/'; printf 'a\nb\n' | sed -z 's/\n/,/g'; echo
printf 'a\r\n' | sed 's/\r$//' | od -c; s 'abç' 'y/açb/1c\n/'
# Bytes that are not UTF-8 pass, and are no character.
printf 'a\377b\n' | sed 's/b/c/;y/a/A/' | od -c; printf 'a\377b\n' | sed 's/.*/x/' | od -c
printf 'a\377b\n' | LC_ALL=C sed 's/[\x80-\xff]//'; printf '\357\273\277a\n' | sed '1s/^\xEF\xBB\xBF//'
for bad in 's/a/b' 's/a/b/x' 's/a/\1/' 's/\(/x/' 'k' '1,p' '{p' 'p}' 'y/ab/c/' 'bx' '0p' 'a' 'pp' '/a'; do
    s a "$bad" 2>&1; echo "$?"
done
