printf '1\n2\n3\n' > lines
{ read -r first; echo "got $first"; head -n 1; cat; } < lines
exec 3< lines; read -r a <&3; cat <&3; exec 3<&-; cat <&3; echo "closed $?"
{ said=$(echo shown >&3; echo kept); } 3>&1; echo "$said"
both() { echo out; echo err >&2; echo out again; }
both 2>&1 | tr a-z A-Z; both 2>&1 >/dev/null | sed 's/^/only /'; both &> all; cat all
both 3>&1 1>&2 2>&3 | cat
exec {log}> log; echo "to the log" >&$log; exec {log}>&-; cat log
echo abcdef > file; exec 4<> file; read -n 2 <&4; printf XY >&4; exec 4>&-; cat file
(set -C; echo new > file; echo "noclobber $?"; echo forced >| file; cat file)
echo lost > none/file; echo "status $?"
diff <(seq 3) <(seq 2 4); paste <(seq 2) <(seq 3 4)
seq 3 | tee >(wc -l > counted) > /dev/null; wait; sleep 0.2; cat counted
big=$(seq 30000); wc -c <<< "$big"
head -c 5 /dev/zero | od -An -tx1
echo "$(< lines)" | wc -l
printf 'read line\ndata\necho "read $line"\n' | bash
