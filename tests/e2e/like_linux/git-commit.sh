# Staging and committing, with status at each step, ignore rules and settings.
export GIT_AUTHOR_NAME=Ann GIT_AUTHOR_EMAIL=ann@example.com GIT_AUTHOR_DATE='2024-03-05T10:00:00+01:00'
export GIT_COMMITTER_NAME=Ann GIT_COMMITTER_EMAIL=ann@example.com GIT_COMMITTER_DATE='1709640000 -0500'
errors=$PWD/errors; mkdir repo; cd repo; git init -q -b main
g() { echo "\$ git $*"; git "$@" 2>"$errors"; echo "exit $?"; cat "$errors"; }
g status; g commit -m nothing; g log
mkdir -p src/deep build; seq 20 > src/a.txt; echo b > src/deep/b; echo x > 'two words'; echo y > é; echo o > build/o
printf 'build/\n*.log\n!keep.log\n' > .gitignore; touch a.log keep.log src/deep/c.log; echo true > run; chmod +x run; ln -s src link
g status; g status -sb -uall --ignored; g add missing; g add a.log build; g check-ignore -v a.log build/o run
g add -v .; g status; g commit -m 'First  ' -m 'Body'; g ls-files -s; g commit -m again
echo 21 >> src/a.txt; rm src/deep/b; echo n > src/new; chmod -x run; g mv 'two words' src
g status; g -C src status -s; g -C src status --porcelain; g add -N src/new; g status -s; g diff --stat
g commit -m only src/a.txt; g commit -am rest; g commit --amend -m amended --author 'Bo <bo@example.com>'
printf '\nFrom a file\n\n\n# kept\nwords\n' | git commit --allow-empty -s -F -; g commit --allow-empty -m ''; g log --stat
g config user.name 'A "B" #c'; g config user.name; g config --unset user.name; g config --get user.name
git config alias.last 'log -1 --format=%h'; g last; g -c core.quotepath=off ls-files; g config --local -l
