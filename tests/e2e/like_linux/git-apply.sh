# Applying patches, wholly or not at all.
export GIT_AUTHOR_NAME=Ann GIT_AUTHOR_EMAIL=ann@example.com GIT_AUTHOR_DATE='2024-03-05T10:00:00+01:00'
export GIT_COMMITTER_NAME=Ann GIT_COMMITTER_EMAIL=ann@example.com GIT_COMMITTER_DATE='1709640000 -0500'
errors=$PWD/errors; mkdir repo; cd repo; git init -q -b main
g() { echo "\$ git $*"; git "$@" 2>"$errors"; echo "exit $?"; cat "$errors"; }
seq 30 > f; seq 50 70 > old; echo x > gone; printf end > 'no newline'; git add .; git commit -qm one
sed -i 's/^15$/fifteen/' f; git mv old new; echo 71 >> new; git rm -q gone; echo s >> 'no newline'; mkdir d; echo true > d/run; chmod +x d/run
git add -A; git diff --cached > ../p; git reset -q --hard
g apply --stat ../p; g apply --numstat ../p; g apply --check ../p; g apply -v --index ../p; g status -s; git diff --cached | cmp - ../p
g apply -R --index ../p; g status -s; sed -i 's/^14$/changed/' f; g apply ../p; g status -s
{ echo top; seq 30; } > f; git apply < ../p; g status -s; sed -n 16p f
printf -- '--- a/f\n+++ b/f\n@@ -1,5 +1,5 @@\n-top\n+TOP\n 1\n' > ../short; g apply ../short; g apply --recount ../short; head -1 f
printf -- '--- /dev/null\n+++ b/../outside\n@@ -0,0 +1 @@\n+x\n' | git apply 2>&1; echo $?; echo words | git apply 2>&1; echo $?
