f() { echo "$*:" $(find "$@" 2>&1 | sort); }
mkdir -p src/lib .git empty
echo text > src/main.c; echo text > src/lib/Util.H; echo text > .git/HEAD; : > blank; head -c 3000 /dev/urandom > big
echo text > run.sh; chmod +x run.sh; ln -s src link; ln -s nowhere broken; ln big hard
f; f src/ -type f; f . -type l,d -maxdepth 1; f . -mindepth 3; f link; f link/; f -H link -type f; f -L . -name '*.c'
f . -iname '*.[ch]'; f . -name '[!a-r.]*' -type f; f . -path '*/lib/*'; f . -lname 'no*'; f . -xtype l
f . -name .git -prune -o -type f -print; f . -type f -not -path './.git/*' ! -name 'b*'
f . \( -name '*.c' -o -name '*.sh' \) -type f; f . -name '*.c' -o -name '*.sh' -print
f . -regex '.*\.\(c\|sh\)'; f . -regextype posix-extended -iregex '.*/[a-z]{4}\.(c|h)'; f . -regex main.c
f . -empty; f . -size 0; f . -type f -size +2k; f . -type f -size -1M; f . -type f -size 5c; f . -samefile big; f . -type f -links 2
f . -type f -executable; f . -type f -perm /111; f . -type f -perm -u+x; f src -perm 644; f . -perm -o=w ! -type l
touch -d '2020-01-01 12:00' blank; touch -d '36 hours ago' run.sh; touch -d '10 minutes ago' src/main.c
f . -type f -mtime +1; f . -type f -mtime 1; f src run.sh -type f -mtime -1; f src -type f -mmin +5; f src -type f -mmin -5
f . -type f ! -newer run.sh; f . -type f -newermt 2019-12-31 ! -newermt 2020-01-02
ln -s .. src/up; f -L src -maxdepth 2 -name nothing
find missing src/lib -type f 2>&1; echo "$?"
f . -name; f . -nonsense; f . -name a b; f . -type q; f . -exec echo; f . -o -print
