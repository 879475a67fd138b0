# Differences between the work tree, the index, revisions and plain files.
export GIT_AUTHOR_NAME=Ann GIT_AUTHOR_EMAIL=ann@example.com GIT_AUTHOR_DATE='2024-03-05T10:00:00+01:00'
export GIT_COMMITTER_NAME=Ann GIT_COMMITTER_EMAIL=ann@example.com GIT_COMMITTER_DATE='1709640000 -0500'
errors=$PWD/errors; mkdir repo; cd repo; git init -q -b main
g() { echo "\$ git $*"; git "$@" 2>"$errors"; echo "exit $?"; cat "$errors"; }
mkdir -p lib/old; { echo 'int main() {'; seq 30 | sed 's/^/  /'; } > main.c; seq 100 140 > lib/old/n; printf 'a\0b' > bin; printf end > tail
echo 'a b' > 'sp ace'; printf 'caf\351\r\n' > latin; git add .; git commit -qm one
sed -i 's/^  9$/  nine/; s/^  25$/  25 /' main.c; printf 'a\0cd' > bin; echo more >> tail; echo 'a  b' > 'sp ace'; printf '\377\n' >> latin
g diff -- . ':!latin'; git diff latin | od -An -tx1; g diff -U1 main.c; g diff -U0 -w main.c 'sp ace'; g diff --stat; g diff --numstat
g diff --quiet; g diff --cached --quiet; g diff --check main.c; g diff -R tail; g diff nothing
mkdir lib/new; git mv lib/old/n lib/new/n; seq 5 >> lib/new/n; touch empty; seq 300 > a-file-with-a-name-that-is-much-too-long-for-the-table-of-changes.txt
git rm -qf latin; chmod +x tail; git add -A; g diff --cached --stat --summary; g diff --staged lib empty tail; git commit -qm two
g diff HEAD~ HEAD --name-status; g diff HEAD^..HEAD --name-only --diff-filter=AD; g diff HEAD~1 --no-renames --shortstat
g diff HEAD~:tail HEAD:tail --numstat
mkdir x y; echo 1 > x/f; echo 2 > y/f; echo 3 > y/g; g diff --no-index x y; g diff --no-index --stat x y; g diff --no-index /dev/null x/f
