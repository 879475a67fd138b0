timeout 0.1 sleep 5; echo "timed out $?"
timeout 5 sh -c 'exit 3'; echo "in time $?"
timeout --preserve-status 0.1 sleep 5; echo "preserved $?"
timeout -s KILL 0.1 sleep 5; echo "killed $?"
timeout -s HUP -k 0.1 0.2 nohup sleep 5; echo "killed later $?"
timeout 0.1 sh -c 'sleep 1; echo survived' | cat
timeout soon true; echo "bad interval $?"
timeout 1 no-such-command; echo "unknown $?"

mkdir dir
touch dir/inside
env -C dir ls
env -i A=1 B=2 env -u A printenv A B
env -S 'printf %s- a "b c"'; echo
env no-such-command; echo "unknown $?"
nice -n 5 nohup stdbuf -oL echo launched

echo first > log
(sleep 0.2; echo second >> log; sleep 0.2) &
tail -f --pid $! -s 0.1 log
(sleep 0.2; echo replaced > new; mv new log) &
timeout 1.5 tail -F -n 1 log
tail -f log | head -n 1

date -d @1720000000
TZ=America/New_York date -d @1720000000
TZ=UTC+3 date -d '2024-01-31 +1 month' -Iseconds
