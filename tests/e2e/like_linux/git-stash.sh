# Putting changes aside and bringing them back.
export GIT_AUTHOR_NAME=Ann GIT_AUTHOR_EMAIL=ann@example.com GIT_AUTHOR_DATE='2024-03-05T10:00:00+01:00'
export GIT_COMMITTER_NAME=Ann GIT_COMMITTER_EMAIL=ann@example.com GIT_COMMITTER_DATE='1709640000 -0500'
errors=$PWD/errors; mkdir repo; cd repo; git init -q -b main
g() { echo "\$ git $*"; git "$@" 2>"$errors"; echo "exit $?"; cat "$errors"; }
seq 10 > f; echo 1 > g; echo 1 > gone; git add .; git commit -qm one; g stash; g stash pop
echo 11 >> f; echo 2 > g; echo n > new; git add g new; rm gone; echo u > loose
g stash; g status -s; g stash show; g stash show -p; g stash apply --index; g stash push -u -m 'with loose'; ls; g stash list
echo mine > g; git stash pop -q >/dev/null 2>&1; echo $?; cat g; git checkout -q g; rm -f loose
sed -i 's/^1$/one/' f; git commit -qam two; g stash pop; cat f; g stash push -- f; g status -s; g stash -k; g status -s
g stash drop 'stash@{1}'; g stash list; g stash clear; g stash list
