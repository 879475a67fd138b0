# No more than two jobs at once.
for i in 1 2 3 4; do while [ "$(jobs -r | wc -l)" -ge 2 ]; do sleep 0.05; done; sleep 0.1 & done; wait; echo throttled
# A script outlives its temporary directory, and touches nothing else.
(mkdir -p a/b; cd a/b; rm -rf ../b; basename /still/runs; sh -c 'echo *; ls' 2>/dev/null; cd ..; basename "$PWD")
[[ '[a] b' =~ ^\[([^\]]+)\] ]]; echo "$? ${BASH_REMATCH[1]}"
[[ 'a\b' =~ ^[a-z\.]+$ ]]; echo $?
[[ a.b =~ ^[[:alpha:]]"."b$ && ! axb =~ "a.b" ]]; echo $?
for regex in '^\d+$' '^1{,2}2' '^\w+$'; do [[ 12 =~ $regex ]]; echo "$regex $?"; done
count() { local items=("$@") size=${#items[@]}; echo "$size"; }; count p q
declare -A map; key='say "hi" $(echo ran)'; map[$key]=1
[[ -v map[$key] && map[$key] -eq 1 ]]; echo $?; unset map["$key"]; echo "${#map[@]}"
show() { local -n list=$1; echo "${list[@]}"; }; list=(1 2); show list
echo piped | { cat & wait; }
(set -e; shopt -s lastpipe; echo a | while read -r; do false; echo no; done; echo no); echo $?
strict() { local -; set -u; }; strict; [[ $- == *u* ]]; echo $?
(trap 'echo "$BASH_COMMAND"' ERR; true; ( cd /; false ); true)
number=$'5\r'; [ "$number" -eq 5 ]; echo $?
last() { echo a\&; echo b; }; eval "$(declare -f last)"; last
long=$(seq 20000); long=${long/*none/}; long=${long%*none}; echo "${#long}"
(set -x; name='a b'; [[ ! -f $name ]]; echo "$name") 2>&1
for tool in 'rm -r' 'find' 'grep -r x' 'ls' 'tar cf /dev/null' 'du'; do $tool '' >/dev/null || echo "$tool refuses"; done
