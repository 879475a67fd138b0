printf 'foo bar\nfoobar\nFoo_baz 12\n\na.b a*b (x) {y}\nabab cdcd\nÉtude été\n\ttab end \n' > f
grep 'foo\|cd' f; grep -E '^(foo|Foo)[_ ]' f; egrep -c 'o{2}' f; fgrep 'a*b' f
grep -i 'éTÉ' f; grep -o '\w*é\w*' f; grep -c '^.....\b' f; LC_ALL=C grep -c '^.tude' f
grep -w foo f; grep -ow 'a.' f; grep -x foobar f; grep -vx '' f | wc -l; grep -wF -e a.b -e 12 f
grep -o '\<[a-f]\+\>' f; grep -n '[[:space:]]$' f; grep -c '\s' f; grep -o '[[:upper:]][[:lower:]]*' f
grep -o '(x) {y}' f; grep -Eo '\(x\) {y}' f; grep -o '*b' f; grep -o 'b\{1,2\}a' f
# Back-references count from the start of their own pattern.
grep -o '\(..\)\1' f; grep -Eo -e '(o)\1' -e '(cd)\1' f
# The longest match wins, whatever the order of the alternatives.
echo abcd | grep -Eo 'a|ab|abc'; echo abcd | grep -o -e b -e bcd; echo ab | grep -Eo 'a?(ab)?'
echo 'foobar foo-bar' | grep -Eow 'foo|foo-bar'
# A backslash in brackets is itself, and \d is a letter.
printf 'a\\b\nd1\n]\n' > g
grep '[\d]' g; grep -o '\d' g; grep '[]x]' g; grep -c '[^]\]' g
grep -Po '(?<=_)\w+' f; grep -Po 'baz \K\d+' f; grep -Pc '\t' f; grep -Pn '[^\x00-\x7F]' f; grep -Po 'a.*?b' f
grep -Pzo '(?s)bar\nfoo.*?\n' f | tr '\0' @; echo
printf 'foobar\n12\n' > patterns; grep -f patterns f; grep -Fxvf patterns f | wc -l; grep -cf /dev/null f
grep "$(printf 'cd\n12')" f; grep -c -e '' f; grep -- '-x' f; echo "$?"
for bad in '\(' '[a' 'a\{2' '[[:word:]]' '[:space:]' '[z-a]' '\1' 'a\'; do grep "$bad" f 2>&1; echo "$?"; done
grep -E -F x f 2>&1; grep --nonsense x f 2>&1; echo "$?"
