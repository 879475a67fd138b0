mkdir -p top/sub 'top/with space'; echo one > top/a.txt; echo three > 'top/with space/b.txt'; ln -s a.txt top/link
touch -d '2021-03-04 05:06:07' top/a.txt
find top -name '*.txt' -print0 | sort -z | tr '\0' @; echo
find top ! -type d -printf '%p|%P|%f|%h|%d|%y%Y|%s|%m|%M|%l\n' | sort
find top/a.txt -printf '%TY-%Tm-%Td %TH:%TM|%T@|%T+|%t\n%-8f|%6s|%.3p|%%\t\101\n'
find top/a.txt -ls | tr -s ' ' | cut -d ' ' -f 4,5,8-
find top -name '*.txt' -exec wc -c {} \; | sort; find top -name '*.txt' -exec cat {} + | sort
find top -type f -exec grep -q three {} \; -print; find top/a.txt -print -exec echo '<{}>' \; -printf 'end\n'
find top -name b.txt -execdir sh -c 'echo "$1 in ${PWD##*/}"; cat "$1"' _ {} \;
find top -name '*.txt' -execdir echo {} + | sort
find top -type f -exec false {} \; ; echo "$?"; find top -type f -exec false {} + ; echo "$?"
find top/a.txt -exec no-such-program {} \; 2>&1; echo "$?"
find top -type f -print -quit | wc -l; find top -depth | tail -1
find top -name a.txt -fprint list -fprintf sizes '%s\n'; cat list sizes
find top -name sub -exec rm -r {} \; 2>&1; echo "$?"
find top -name 'with*' -delete 2>&1; echo "$?"
find top -name b.txt -delete; find top -type d -empty -delete; find top | sort
cd top; find . -delete; echo "$?"; ls -A
