# Reading history: formats, ranges, paths, objects and revisions.
export GIT_AUTHOR_NAME=Ann GIT_AUTHOR_EMAIL=ann@example.com GIT_AUTHOR_DATE='2024-03-05T10:00:00+01:00'
export GIT_COMMITTER_NAME=Ann GIT_COMMITTER_EMAIL=ann@example.com GIT_COMMITTER_DATE='1709640000 -0500'
errors=$PWD/errors; mkdir repo; cd repo; git init -q -b main
g() { echo "\$ git $*"; git "$@" 2>"$errors"; echo "exit $?"; cat "$errors"; }
mkdir d; seq 10 > f; echo 1 > d/g; git add .; git commit -qm one -m 'a body'; git tag v1; git tag -a v1.0 -m release
git switch -qc side; echo 2 >> d/g; git commit -qam two; git switch -q main; echo needle >> f; git commit -qam three; git mv f h; git commit -qm four
g log; g log --oneline --all --decorate; g log -2 -p --stat; g log --oneline --name-status; g log --pretty=format:'%h %an %ad %s' --date=short
g log --format='%H%n%P|%b|%ci|%aI%d' -n 3 --reverse; g log --pretty=format:%s --numstat; g log --oneline main..side; g log --oneline main...side
g log --oneline --all -- d; g log --oneline --follow h; g log --oneline -S needle; g log --oneline --grep='t\(wo\|hree\)' --all
g show; g show v1.0 --stat; g show -s --pretty=fuller side; g show side:d/g; g show HEAD:d; g show HEAD:none; g show --format= --name-only
g rev-parse HEAD HEAD~2 'v1.0^{}' 'HEAD^{tree}'; g rev-parse --short side; g rev-parse --abbrev-ref HEAD; g rev-parse -q --verify none
g -C d rev-parse --show-prefix --is-inside-work-tree; g cat-file -p HEAD; g cat-file -t v1.0; g ls-tree HEAD; g ls-tree -r --name-only HEAD
g rev-list --count --all; g reflog; g grep -n -C1 needle; g grep -c 1 v1; g tag -n; g tag v1; g tag -d v1
