//! `bash --session FILE`: what one shell leaves for the next.

use crate::support::Folder;

/// Runs a script in which `call COMMAND` is a new shell on the same session. Returns stdout and stderr together.
fn calls(script: &str) -> String {
    Folder::new().sh(&format!("exec 2>&1; call() {{ bash --session /tmp/state -c \"$1\"; }}\n{script}"))
}

#[test]
fn variables_of_every_kind_come_back_as_they_were() {
    let script = r#"
        call 'printf -v octal "\\\\%o" {1..255}; printf -v bytes $octal; list=(a "b c" [7]=$bytes); none=(); text="(a b)"
            declare -A map=([@]=1 ["$bytes"]=2 ["a]b"]=3); for i in {1..300}; do map[k$i]=$i; done
            word=Mixed; declare -ui word; declare -rx fixed=1; declare -n link=list; declare -a bare; IFS=:; unset HOME
            declare -p > /tmp/before'
        cp /tmp/state /tmp/first
        call 'declare -p > /tmp/after; echo ${#map[@]} ${link[1]} ${HOME-none} $word'
        diff <(grep -v PPID /tmp/before) <(grep -v PPID /tmp/after) && cmp /tmp/state /tmp/first && echo same"#;
    assert_eq!(calls(script), "303 b c none Mixed\nsame\n");
}

#[test]
fn directories_functions_aliases_and_quiet_options_last() {
    let script = r#"
        mkdir a b c
        printf '%s\n' 'shopt -s extglob' 'kind() { case $1 in +([0-9])) cat <<E' '$BASH_SOURCE $1' E 'esac; }' > lib.sh
        call '. ./lib.sh; shopt -u extglob; export -f kind; pushd a; pushd ../b; cd ../c; umask 077' > /dev/null
        call 'alias say="echo said"; cd() { echo mine; }; set -euxo pipefail; shopt -s nullglob; trap "echo bye" EXIT' &> /dev/null
        call 'dirs; echo $OLDPWD; shopt -s extglob; kind 12; bash -c "type -t kind"; say it; cd; umask; false; echo $- no*; shopt -po pipefail'"#;
    let expected = "/workspace/c /workspace/a /workspace\n/workspace/b\n./lib.sh 12\nfunction\nsaid it\nmine\n0077\nhBc\n\
                    set -o pipefail\n";
    assert_eq!(calls(script), expected);
}

#[test]
fn restoring_cannot_be_noticed() {
    let script = r#"
        probe='echo "$? [$_] $LINENO [${PIPESTATUS[*]}] $SHLVL"; missing'
        bash -c "$probe" > /tmp/plain 2>&1
        call 'x=1; f() { :; }; false'; call y=2
        call "$probe" 2>&1 | cmp - /tmp/plain && bash -x --session /tmp/state -c 'echo $x$y'"#;
    assert_eq!(calls(script), "+ echo 12\n12\n");
}

#[test]
fn every_ending_but_a_kill_saves_and_only_the_top_shell_does() {
    let script = r#"
        for ending in 'exit 3' 'set -e; false' $'\n)' 'trap "n+=t" EXIT' 'exec true' 'sleep 0' ': ${u?}' \
            'f() { local n=local; n=temporary exec true; }; f' '(n=sub; exec true); n=job & wait; bash -c n=child'; do
            call "n+=.; $ending" 2> /dev/null
        done
        timeout 1 bash --session /tmp/state -c 'n=lost; sleep 5'
        call 'echo $n'"#;
    assert_eq!(calls(script), "....t.....\n");
}

#[test]
fn a_variable_that_the_caller_has_changed_wins() {
    let script = r#"
        export A=1 B=1 C=1
        call 'A=mine B=mine D=mine; unset C'
        call 'echo $A $B ${C-unset} $D'
        export B=2 C=2 D=2
        call 'echo $A $B $C $D; B=again'
        call 'echo $B'"#;
    assert_eq!(calls(script), "mine mine unset mine\nmine 2 2 2\nagain\n");
}

#[test]
fn a_directory_that_is_gone_and_a_file_that_cannot_be_written_are_reported() {
    let script =
        "mkdir a; call 'cd a; x=1'; rmdir a; call 'printenv PWD'; call 'echo $PWD $x'; bash --session /no/state -c x=1";
    let expected = "bash: /workspace/a is gone, so this command starts in /workspace\n/workspace\n/workspace 1\n\
                    bash: this command's directory and variables will not last: /no/state: No such file or directory\n";
    assert_eq!(calls(script), expected);
}
