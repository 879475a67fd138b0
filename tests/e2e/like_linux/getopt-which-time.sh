# Commands that scripts use to read their arguments and to run others.
parsed=$(getopt -o vo:c:: -l verbose,output:,colour:: -n tool -- first -vo "it's" --col --output=x -c1 -- -z)
echo "$parsed"
eval set -- "$parsed"; printf '[%s]' "$@"; echo
getopt -n tool -o a: -l all,also -- -b --al --none -a 2>&1; echo $?
getopt -a -o h -l name: -- -name x -h
getopt -o +a -- -a stop -a
getopt ab: -a -b value rest
getopt -T; echo $?
mkdir one two; printf '#!/bin/sh\nexit 3\n' | tee one/tool two/tool > one/plain; chmod +x one/tool two/tool
PATH=one:two:$PATH
which tool; which -a tool; which plain; echo $?
env time -f '%C ended with %x' tool now 2>&1; echo $?
env time -p -o report true; cut -d' ' -f1 report
echo text > file; shasum file; shasum -a 256 file > sums; shasum -c sums
openssl rand -hex 8 | wc -c
