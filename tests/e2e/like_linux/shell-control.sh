for i in 1 2 3; do for j in a b; do [ $i = 2 ] && continue 2; [ $i$j = 3b ] && break 2; echo $i$j; done; done
for ((i = 0; i < 2; i++)); do until ((i >= 0)); do :; done; echo "c $i"; done
case x.c in *.h) echo h ;; *.c) echo c ;& never) echo through ;;& x*) echo again ;; *) echo no ;; esac
[[ v1.25 =~ ^v([0-9]+)\.([0-9]+)$ ]] && echo "${BASH_REMATCH[@]}"
[[ abc == a* && abc != "a*" && ! -e none && 10 -gt 9 && 10 < 9 ]] && echo tests
outer() { local v=outer; inner; echo "$v $?"; }; inner() { v=changed; return 3; }; v=global; outer; echo $v
factorial() { (($1 < 2)) && echo 1 || echo $(($1 * $(factorial $(($1 - 1))))); }; factorial 20
false | true; echo "$? ${PIPESTATUS[*]}"; (set -o pipefail; (exit 3) | true; echo $?)
(set -e; false || echo tested; if false; then :; fi; ! true; echo alive; false; echo dead); echo "errexit $?"
(set -u; echo "$missing"; echo dead); echo "nounset $?"
(trap 'echo "error at $BASH_COMMAND"' ERR; trap 'echo "exit $?"' EXIT; test -d none; exit 4)
v=1; (v=2); echo x | v=3; echo $v; v=4 eval 'echo $v'; echo $v
while getopts ab:c option -a -bvalue -- rest; do echo "$option ${OPTARG-}"; done; echo $OPTIND
printf '%5s|%-5s|%05d|%x|%.2f|%.2f|%e|%g|%q|%b\n' a b -42 255 2.675 0.125 12345.678 0.00001 'a b' 'x\ty'
printf '%s=%s\n' a 1 b; printf '%d\n' 1x; echo "status $?"
echo ' a  b\ c d ' | { read first second rest; echo "[$first][$second][$rest]"; }
IFS=, read -ra cells <<<'x,,z'; echo "${#cells[@]} ${cells[2]}"
mapfile -t lines < <(seq 3); echo "${lines[*]}"
greet() { if [ "$1" ]; then echo "hello $1" >&1; fi; }; declare -f greet; export -f greet; bash -c 'greet child'
printf '#!/usr/bin/env bash\necho "$0 $1"\n' > script; ./script; echo $?; chmod +x script; ./script argument
mkdir bin; printf '#!/bin/sh\necho own sort\n' > bin/sort; chmod +x bin/sort; (PATH=$PWD/bin:$PATH; sort; echo | xargs sort)
no-such-command; echo $?; bash -c 'if then'; echo $?; type -t cd greet if ls
mkdir -p real/sub; ln -s real/sub link; (cd link; basename "$PWD"; basename "$(pwd -P)"; cd ..; ls -d real)
