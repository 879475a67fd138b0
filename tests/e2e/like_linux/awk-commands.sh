printf 'b 2\na 1\nb 3\n' >data
awk '{ print $2 > ($1 ".txt") }' data
awk '{ print "more" >> "a.txt"; exit }' data
cat a.txt b.txt
awk 'BEGIN { print "header" } { print | "sort -r" } END { print "footer" }' data
awk '{ print | "sort" } END { close("sort"); print "footer" }' data
awk 'BEGIN { while ((getline line < "data") > 0) n++; print n, line, NR; print (getline line < "missing") }'
awk 'BEGIN { getline < "data"; close("data"); getline < "data"; print $2, close("never") }'
awk 'NR == 1 { getline; print; getline next_line; print next_line, NR }' data
awk 'BEGIN { while ("seq 3" | getline n > 0) sum += n; print sum; "echo x y" | getline; print $2 }'
awk 'BEGIN { command = "echo a; exit 4"; command | getline; print close(command) }'
awk 'BEGIN { printf "before "; status = system("echo during; exit 3"); print "after", status }'
awk 'BEGIN { print "saved" > "file"; close("file"); system("cat file") }'
awk 'BEGIN { print "one"; fflush(); print "two" > "/dev/stderr" }' 2>&1
echo piped | awk '{ print FNR, $1 }' - data
mkdir folder
cd folder
awk 'BEGIN { system("echo here > made"); getline < "made"; print }'
