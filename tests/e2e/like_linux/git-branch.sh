# Branches, switching, restoring and resetting.
export GIT_AUTHOR_NAME=Ann GIT_AUTHOR_EMAIL=ann@example.com GIT_AUTHOR_DATE='2024-03-05T10:00:00+01:00'
export GIT_COMMITTER_NAME=Ann GIT_COMMITTER_EMAIL=ann@example.com GIT_COMMITTER_DATE='1709640000 -0500'
errors=$PWD/errors; mkdir repo; cd repo; git init -q -b main
g() { echo "\$ git $*"; git "$@" 2>"$errors"; echo "exit $?"; cat "$errors"; }
mkdir d; echo 1 > f; echo 1 > d/g; git add .; git commit -qm one
g checkout -b topic/a; echo 2 > f; git rm -q d/g; echo file > d; git add .; git commit -qm two
g switch main; cat f d/g; echo local > d2; git add d2; g checkout -; g switch -; g branch -v; g branch topic; g switch none
g reset; g checkout --detach topic/a; g status; g branch; g checkout main; g branch -d topic/a; g branch -m topic/a other; g branch --no-merged
echo 3 > f; g checkout f; g checkout other -- f; g status -s; g restore --staged f; g status -s; g restore .; g restore none
g restore -s other f; cat f; g reset --hard other; g reset --soft HEAD~; g status -s; g reset HEAD f; g reset --hard; ls
g reset -q --hard ORIG_HEAD; g branch -D other; g branch -M trunk; g branch --show-current; g reflog
