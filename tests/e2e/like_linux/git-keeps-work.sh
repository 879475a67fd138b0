# Commands refuse to destroy work that is not committed.
export GIT_AUTHOR_NAME=Ann GIT_AUTHOR_EMAIL=ann@example.com GIT_AUTHOR_DATE='2024-03-05T10:00:00+01:00'
export GIT_COMMITTER_NAME=Ann GIT_COMMITTER_EMAIL=ann@example.com GIT_COMMITTER_DATE='1709640000 -0500'
errors=$PWD/errors; mkdir repo; cd repo; git init -q -b main
g() { echo "\$ git $*"; git "$@" 2>"$errors"; echo "exit $?"; cat "$errors"; }
echo 1 > f; echo 1 > g; git add .; git commit -qm one
git switch -qc other; echo 2 > f; echo 2 > new; git add .; git commit -qm two; git switch -q main
echo mine > f; g switch other; git add f; g checkout other; g merge -q other; g rm f; echo again > f; g rm --cached f; cat f; git reset -q --hard
echo mine > new; g checkout other; cat new; rm new; mkdir new; echo mine > new/inner; git switch other 2>/dev/null; echo $?; cat new/inner; rm -r new
echo mine > g; g rm g; g mv f g; g checkout other; cat g; g reset --keep main; cat g
echo '*.o' > .gitignore; git add .gitignore; mkdir -p junk/in empty mixed; touch u a.o junk/in/j mixed/m mixed/m.o; git init -q -b main nested
g clean; g clean -n; g clean -nd; g clean -ndX; g clean -ndx -e u; g clean -n junk; g clean -fd; ls . mixed
rm f; mkdir f; echo mine > f/inner; g clean -fd; cat f/inner
