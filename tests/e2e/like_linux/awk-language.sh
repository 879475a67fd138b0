awk 'BEGIN { print 1 / 3, 2 ^ 10, -2 ^ 2, 2 ^ 3 ^ 2, 7 % 3, -7 % 3, int(-3.9), 1e6, 1e-5, 0.1 + 0.2, 1 " " -1 }'
awk 'BEGIN { x = 3.14159; CONVFMT = "%.2f"; OFMT = "%.3f"; print x, x "", 17 "" }'
awk 'BEGIN { printf "%5d|%-5d|%05d|%+d|%x|%o|%c%c|%5.2f|%e|%g|%g\n", 1, 2, 3, 4, 255, 8, 65, "BC", 2.675, 1234.5, 1e-4, 1e10 }'
awk 'BEGIN { printf "%-6s|%6s|%.2s|%*d|%d%%\n", "ab", "cd", "efg", 4, 7, "12abc" }'
awk 'BEGIN { s = "hello"; print length(s), substr(s, 2, 3), substr(s, 4), index(s, "l"), toupper(s) }'
awk 'BEGIN { s = "banana"; n = gsub(/an/, "[&|\\&]", s); print n, s; t = "abc"; gsub(/x*/, "-", t); print t }'
awk 'BEGIN { print match("xabcd", /a|ab|abc/), RSTART, RLENGTH, match("x", /y/), RLENGTH }'
awk 'BEGIN { print ("a/b" ~ /[/]/), ("a.b" ~ "a\\.b"), ("]" ~ /[]x]/), ("A1" ~ /^[[:upper:]][[:digit:]]$/), ("{" ~ /{/) }'
awk 'BEGIN { n = split("2024-01-15", d, "-"); print n, d[2], d[2] + 0, (d[3] > 9); print split("", d), length(d) }'
awk 'BEGIN { a[1, 2] = 3; for (k in a) { split(k, p, SUBSEP); print p[2] }; print ((1, 2) in a); delete a; print length(a) }'
awk 'BEGIN { a[1] = "x"; print a["1"], ("01" in a), (2 in a); a[2]; print (2 in a); delete a[1]; print length(a) }'
echo 'pear apple fig apple' | awk '{ for (i = 1; i <= NF; i++) n[$i]++ } END { for (w in n) print w, n[w] }' | sort
awk 'BEGIN { do { if (++i == 2) continue; s = s i } while (i < 4); while (1) if (j++ > 2) break; print s, j }'
cat >functions.awk <<'END'
function fibonacci(n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2) }
function fill(array, count,    i) { for (i = 1; i <= count; i++) array[i] = i * i }
function pass_on(array) { fill(array, 3) }
BEGIN {
    pass_on(squares)
    print fibonacci(15), squares[3], "[" i "]"
    if (unset == 0 && unset == "")
        print "both"
    else
        print "neither"
}
END
awk -f functions.awk
awk -v 'text=a\tb' 'BEGIN { print text, ARGC, ARGV[1] }' first
GREETING=hello awk 'BEGIN { print ENVIRON["GREETING"] }'
