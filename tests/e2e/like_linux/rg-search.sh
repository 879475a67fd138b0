mkdir -p .git src/deep build
printf 'build/\n*.log\n!keep.log\n/root.txt\n' > .gitignore
for file in root.txt src/root.txt a.log keep.log build/out.py src/deep/c.py .hidden; do echo "needle in $file" > "$file"; done
printf 'fn main() {\n    let Needle = 12;\n}\n' > src/main.rs; printf 'needle\0' > binary; ln -s src link; ln -s .. src/deep/up
r() { echo "== $*"; rg --sort path "$@" < /dev/null; }
r needle; r -l --hidden --no-ignore needle; r -in needle src; r -S Needle; r -c needle ./src/; r --files
r -t py -l needle; r -g '*.txt' needle; r -g '!src/**' -l needle; r -uuu needle binary
r -C1 -n let; r -o '\d+'; r -r '[$1]' '(\d)2'; r -U 'main.*\n.*let'; r -P '(?<=let )\w+' -o; r -wF 'main'
r --heading -n --column 12; r --vimgrep 12; r --files-without-match needle src; r -L -l 12 2>/dev/null
(cd src && r needle && r -l needle .. && r -l needle "$PWD/deep")
echo 'needle in a pipe' | rg needle; true | rg needle; echo "$?"; rg -n needle < a.log
rg -j4 -l needle . | sort
rg needle . > out.txt; sort out.txt; rm out.txt
touch -d 2020-01-01 src/root.txt; touch -d 2021-01-01 keep.log; rg --sortr modified -l needle src/root.txt keep.log
r absent; echo "$?"; r needle missing 2>/dev/null; echo "$?"; r '(' 2>&1; echo "$?"
