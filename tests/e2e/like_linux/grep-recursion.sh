mkdir -p src/deep .git build
for file in top.txt src/a.py src/b.c src/deep/c.py .git/config build/out.py; do echo "needle in $file" > "$file"; done
ln -s src link; ln -s top.txt alias.txt
grep -r needle | sort; echo
grep -rl needle . | sort; echo
grep -Rl needle . | sort; echo
grep -rn needle src/ link | sort; grep -r needle top.txt; grep -rh needle src/deep; grep -rc zzz src | sort
grep -rl --include='*.py' needle . | sort; echo
grep -rl --include='*.c' --include='*.txt' needle | sort; echo
grep -rl --exclude='*.py' --exclude-dir=.git needle . | sort; echo
grep -rl --include='*.py' --exclude='a*' --exclude-dir=build/ needle | sort; echo
grep -rl --exclude-dir='.*' needle | sort; echo
grep -l --include='*.py' needle top.txt src/a.py; grep -l --exclude='a.*' needle top.txt src/a.py
grep needle src top.txt 2>&1; echo "$?"; grep -d skip needle src top.txt; echo "$?"
grep -r needle nowhere 2>&1; echo "$?"; grep needle '' 2>&1
ln -s .. src/deep/up; grep -Rl needle src 2>&1 | sort
