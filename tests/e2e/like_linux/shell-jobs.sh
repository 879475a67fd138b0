yes | head -n 2; echo "${PIPESTATUS[@]}"
while :; do echo forever; done | head -n 1
(sleep 0.4; echo late) & (sleep 0.2; echo early) & wait; echo done
(exit 7) & wait $!; echo "status $?"
while :; do :; done & kill $!; wait $!; echo "killed $?"
sleep 5 & sleep 5 & jobs; jobs -p | wc -l; kill %1 %2; wait
(sleep 0.4; exit 1) & (sleep 0.1; exit 2) & wait -n; echo "first $?"; wait
timeout 0.2 bash -c 'while :; do :; done'; echo "timeout $?"
timeout 5 echo quick; echo $?
bash -c 'trap "echo caught; exit 3" TERM; sleep 1 > /dev/null & wait' & sleep 0.3; kill $!; wait $!; echo "trapped $?"
bash -c 'trap "echo cleaned" EXIT; sleep 1 > /dev/null' & sleep 0.3; kill $!; wait $!; echo "ended $?"
trap 'echo usr1' USR1; kill -USR1 $$; trap - USR1
bash -c 'echo $$ > before; exec sh -c "echo \$\$ > after"'; cmp before after && echo "same process"
sleep 0.5 | { read -t 0.1 line; echo "read $?"; }
coproc { read -r word; echo "echo $word"; sleep 0.2; }; echo hello >&"${COPROC[1]}"; read -r reply <&"${COPROC[0]}"; echo "$reply"; wait
for i in $(seq 100); do echo $i > "out$i" & done; wait; cat out* | wc -l
echo 1 | cat | cat | cat | cat | cat | cat | cat | cat | cat | cat | cat | cat | cat | cat | cat | cat | cat | cat | cat
