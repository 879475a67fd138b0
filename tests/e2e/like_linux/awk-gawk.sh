echo 'John Smith' | gawk '{ print gensub(/(\w+) (\w+)/, "\\2, \\1", 1), gensub(/[a-z]/, "<&>", 2, $1) }'
echo 'took 125 ms' | gawk 'match($0, /([0-9]+) (m?s)/, m) { print m[1] + 1, m[2], m[2, "start"] }'
echo 'cat concat 2024' | gawk '{ gsub(/\ycat\y/, "dog"); print $0, /[0-9]{4}$/, /\<con/, /\s\S+\s/ }'
gawk 'BEGIN { split("10 9 b a", v); n = asort(v); for (i = 1; i <= n; i++) printf "%s ", v[i]; print "" }'
gawk 'BEGIN { v["y"]; v["x"]; asorti(v, keys); print keys[1], keys[2] }'
gawk 'BEGIN { n["a"] = 5; n["b"] = 20; n["c"] = 7; PROCINFO["sorted_in"] = "@val_num_desc"; for (k in n) print k }'
gawk 'function by_length(i, v, j, w) { return length(v) - length(w) }
    BEGIN { split("ccc a bb", words); asort(words, sorted, "by_length"); print sorted[1], sorted[3] }'
gawk 'BEGIN { t["a"]["x"] = 1; t["a"]["y"] += 2; print length(t["a"]), isarray(t["a"]), ("y" in t["a"]), typeof(1) }'
gawk 'BEGIN { print and(12, 10), or(12, 10), xor(12, 10), lshift(1, 40), strtonum("0x1F"), strtonum("017"), 2 ** 53 }'
gawk 'BEGIN { t = mktime("2024 02 30 12 00 00"); print t, strftime("%F %T %a %b %j %Z", t) }'
echo 'a,"b,c",,d' | gawk -v 'FPAT=([^,]*)|("[^"]+")' '{ print NF, $2, $4 }'
printf 'a,"b ""x""\nc",d\r\n' | gawk --csv '{ print NF, $2, $3 }'
echo 'aabbbc' | gawk -v 'FIELDWIDTHS=2 3 *' '{ print $2, $3 }'
printf 'a1b22' | gawk -v 'RS=[0-9]+' '{ print $0, RT }'
gawk 'BEGIN { print split("a+b-c", f, /[+-]/, s), s[2], patsplit("x1y22", f, /[0-9]+/), f[2] }'
printf 'ERROR\nfine\n' | gawk -v IGNORECASE=1 '/error/'
seq 3 | gawk '{ switch ($1) { case 1: print "one"; break; case /2/: print "two"; default: print "many" } }'
echo 'naïve Éa' | gawk '{ printf "%d %s %s %-4s| %d\n", length($1), substr($1, 3, 1), toupper($1), $2, /^[[:alpha:]]+ ..$/ }'
seq 2 >first
seq 3 >second
gawk 'BEGINFILE { print "begin", FILENAME } ENDFILE { print "end", FNR }' first second
chmod +x first
gawk -i inplace -v inplace::suffix=.old '{ print $1 * 2 } END { print "done" }' first second
cat first second.old
test -x first && echo 'still executable'
