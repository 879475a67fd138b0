# Work trees, and merging what was done in them.
export GIT_AUTHOR_NAME=Ann GIT_AUTHOR_EMAIL=ann@example.com GIT_AUTHOR_DATE='2024-03-05T10:00:00+01:00'
export GIT_COMMITTER_NAME=Ann GIT_COMMITTER_EMAIL=ann@example.com GIT_COMMITTER_DATE='1709640000 -0500'
errors=$PWD/errors; mkdir repo; cd repo; git init -q -b main
g() { echo "\$ git $*"; git "$@" 2>"$errors"; echo "exit $?"; cat "$errors"; }
seq 20 > f; git add .; git commit -qm one
g worktree add ../fix; g worktree add -b feature ../second main; g branch; git switch fix 2>/dev/null; echo $?; git worktree list --porcelain | grep -v ^worktree
sed -i 's/^2$/two/' ../fix/f; g -C ../fix commit -am two; sed -i 's/^18$/eighteen/' ../second/f; g worktree remove ../second
g -C ../second commit -am eighteen; g worktree remove ../second; rm -r ../fix; g worktree prune; g branch
g merge fix; g merge fix; g merge --no-edit feature; g log --graph --oneline --decorate; g log --graph; g show --stat; g merge-base fix feature
g revert --no-edit fix; g cherry-pick fix; g log --oneline -- f; g branch -d fix feature
