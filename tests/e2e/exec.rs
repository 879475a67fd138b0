//! `exec`, the shell and Python.

use crate::support::{Folder, Ran, assert_has};

#[test]
fn bytes_and_the_exit_code_pass_through_and_nothing_is_copied_back() {
    let folder = Folder::with(&[("a", "kept")]);
    let script = "import sys; open('a', 'w'); sys.stdout.buffer.write(sys.stdin.buffer.read()[::-1]); sys.exit(7)";
    let ran = Ran::of(folder.command("exec --dir . -- python -c").arg(script), b"\xff\0\r\n").expect(7);
    assert_eq!(ran.raw_stdout, b"\n\r\0\xff");
    assert_eq!(folder.read("a"), "kept");
    assert!(!folder.path(".forkflush").exists());
}

#[test]
fn one_execution_starts_from_the_snapshot_of_another() {
    let folder = Folder::new();
    let first = folder.exec("--json", "sh", "echo kept > a; echo dropped > /tmp/b; echo out; echo err >&2").json();
    assert_eq!([&first["outcome"], &first["stdout"], &first["stderr"]], ["exited", "out\n", "err\n"]);
    assert_eq!(folder.output(&format!("exec --from {} -- sh -c 'cat a; ls /tmp'", first["snapshot"])), "kept");
}

#[test]
fn a_guest_sees_nothing_of_the_host() {
    let folder = Folder::new();
    let script = "import os; print(os.listdir('/'), sorted(os.environ), os.environ['A'])";
    let ran = Ran::of(folder.command("exec --env A=b=c -- python -c").arg(script).env("SECRET", "1"), b"").expect(0);
    assert_eq!(
        ran.stdout,
        "['bin', 'dev', 'tmp', 'usr', 'workspace'] ['A', 'HOME', 'LANG', 'PATH', 'PWD', 'TMPDIR'] b=c\n"
    );
    folder.exec("", "python", "open('/usr/new', 'w')").fails(1, "Read-only");
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let fetch = format!("import urllib.request as r; r.urlopen('http://{}')", listener.local_addr().unwrap());
    folder.exec("", "python", &fetch).expect(1);
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}

#[test]
fn pipes_redirects_and_heredocs_join_commands_and_programs() {
    let script = r#"
cat > double.py <<'EOF'
import sys
for line in sys.stdin: print(2 * int(line))
print("done", file=sys.stderr)
EOF
seq 3 | python double.py 2> log | python double.py 2>> log | sort -rn > out
python double.py < out 2>&1 | tr '\n' ' '
python - <<EOF
print("$(wc -l < log)")
EOF
python -c 'exit(3)' || echo "code $?"
"#;
    assert_eq!(Folder::new().sh(script), "done 24 16 8 2\ncode 3\n");
}

#[test]
fn timeout_stops_a_program_or_a_shell_loop_and_the_script_goes_on() {
    let script = "timeout 0.1 python -c 'while 1: pass'; echo $?; timeout 0.1 sh -c 'while :; do :; done'; echo $?";
    assert_eq!(Folder::new().sh(script), "124\n124\n");
}

#[test]
fn a_limit_that_a_child_met_is_stated_once() {
    let ran = Folder::new().exec("--memory 128MiB", "sh", "python -c 'bytearray(1 << 28)'").expect(137);
    assert_eq!(ran.stderr.matches("memory limit").count(), 1, "{}", ran.stderr);
}

#[test]
fn unbuffered_python_keeps_its_arguments_tracebacks_and_output() {
    let folder = Folder::with(&[("x.py", "import sys\nprint(sys.argv, __name__)\nwhile sys.argv[1:]: pass\n1 / 0\n")]);
    let stopped = folder.cli("exec --dir . --time 0.1s -- python -u x.py -c b").expect(124);
    assert_eq!(stopped.stdout, "['x.py', '-c', 'b'] __main__\n");
    let [plain, unbuffered] =
        ["", "-u"].map(|flag| folder.cli(&format!("exec --dir . -- python {flag} x.py")).expect(1));
    assert_eq!(plain.stderr, unbuffered.stderr);
}

#[test]
fn habits_from_a_native_shell_work_or_are_explained() {
    let folder = Folder::with(&[("native", "\x7fELF\x02\x01)")]);
    assert_eq!(folder.sh("ulimit -s unlimited && ulimit -s && head -c 8 /dev/urandom | wc -c"), "262144\n8\n");
    folder.exec("", "sh", "chmod +x native; ./native").fails(126, "it is a native program");
    folder.cli("exec -- 'python x.py'").fails(127, "use -- sh -c");
}

#[test]
fn scripts_run_by_their_first_line() {
    let folder = Folder::with(&[("tool", "#!/usr/bin/env python3\nprint('from python')\n")]);
    assert_eq!(folder.sh("chmod +x tool; ./tool"), "from python\n");
    folder.cli("exec -- nonsense").fails(127, "nonsense");
}

#[test]
fn a_misspelt_key_in_a_sandbox_policy_is_refused_with_its_line() {
    let folder = Folder::with(&[("limits.toml", "time = '1s'\nmemroy = '1GiB'\n")]);
    let ran = folder.cli("exec --sandbox limits.toml -- true").fails(125, "limits.toml, line 2");
    assert_has(&ran.stderr, "did you mean `memory`?");
}
