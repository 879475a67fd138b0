"""`Sandbox` and `run_all`."""

import copy
import datetime
import errno
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PureWindowsPath

import forkflush
import pytest
from forkflush import Change, Sandbox


def test_a_command_sees_the_folder_and_the_files_and_never_writes_to_the_folder():
    Path("project").mkdir()
    Path("project/a.txt").write_text("folder\n")
    box = Sandbox(Path("project"), files={"sub/b.txt": "given\n"})
    done = box.run("cat a.txt sub/b.txt; echo changed > a.txt; echo oops >&2; exit 3")
    assert (done.exit_code, done.outcome, done.stdout, done.stderr) == (3, "exited", "folder\ngiven\n", "oops\n")
    assert not done.ok and done.notice is None and done.seconds > 0
    assert box.read("a.txt") == b"changed\n"
    assert Path("project/a.txt").read_text() == "folder\n"


def test_the_shell_and_the_interpreter_keep_their_state_and_forks_part_ways():
    parent = Sandbox()
    parent.run("mkdir src && cd src && name=parent")
    parent.python("x = [1]")
    child = parent.fork()
    child.run("name=child; touch mine")
    child.python("x.append(2)")
    assert child.run("echo $name $PWD; ls").stdout == "child /workspace/src\nmine\n"
    assert parent.run("echo $name $PWD; ls").stdout == "parent /workspace/src\n"
    assert (child.python("x").stdout, parent.python("x").stdout) == ("[1, 2]\n", "[1]\n")


def test_what_a_guest_does_is_a_result():
    box = Sandbox(memory="256MiB")
    box.python("x = 1")
    failed = box.python("1 / 0")
    assert failed.exit_code == 1 and "ZeroDivisionError" in failed.stderr
    spun = box.python("x = 2\nwhile True: pass", time="10ms")
    assert (spun.exit_code, spun.outcome) == (124, "time") and "0.01s" in spun.notice
    assert not box.python("y = bytearray(1 << 29)").ok
    assert box.python("x").stdout == "1\n"
    assert box.run("nonesuch").exit_code == 127


@pytest.mark.parametrize("limit", [0.002, "2ms", datetime.timedelta(milliseconds=2)])
def test_a_time_is_a_number_a_text_or_a_timedelta(limit):
    assert "0.002s" in Sandbox(time=limit).run("while :; do :; done").notice


def test_exec_takes_arguments_as_they_are_and_leaves_the_shell_alone():
    box = Sandbox(files={"sub/x": ""}, env={"OURS": "1"})
    box.run("cd /tmp; export SHELLS=2")
    script = 'echo "$PWD $OURS $SHELLS $CALLS $1"; cat'
    done = box.exec(["sh", "-c", script, "sh", "$(a); b"], cwd=Path("sub"), env={"CALLS": "3"}, stdin=b"\xff")
    assert done.stdout_bytes == b"/workspace/sub 1  3 $(a); b\n\xff"
    assert done.stdout.endswith("\n\ufffd")
    assert box.run('echo "$PWD $CALLS"').stdout == "/tmp \n"


def test_files_take_text_bytes_and_paths():
    box = Sandbox()
    box.write(PureWindowsPath("a\\b.txt"), "é")
    box.write("/tmp/c", bytearray(b"\0\xff"))
    assert (box.read("/workspace/a/b.txt"), box.read(Path("/tmp/c"))) == ("é".encode(), b"\0\xff")


@pytest.mark.parametrize(
    ("act", "builtin", "number"),
    [
        (lambda box: box.read("missing"), FileNotFoundError, errno.ENOENT),
        (lambda box: box.read("dir"), IsADirectoryError, errno.EISDIR),
        (lambda box: box.write("dir", ""), IsADirectoryError, errno.EISDIR),
        (lambda box: box.read("dir/file/below"), NotADirectoryError, errno.ENOTDIR),
        (lambda box: box.write("/usr/new", ""), PermissionError, errno.EACCES),
    ],
)
def test_a_file_error_is_also_the_built_in_one(act, builtin, number):
    with pytest.raises(builtin) as caught:
        act(Sandbox(files={"dir/file": ""}))
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert isinstance(error, forkflush.FileError) and isinstance(error, builtin) and error.errno == number
        assert str(error) == caught.value.message


def test_a_snapshot_goes_on_in_another_process_with_its_settings():
    box = Sandbox(store="kept", env={"WHO": "me"})
    box.python("x = 6")
    script = """if True:
        import forkflush, sys
        box = forkflush.Sandbox(snapshot=sys.argv[1], store="kept")
        print(box.python("x * 7").stdout, box.run("echo $WHO").stdout, sep="", end="")
    """
    assert subprocess.check_output([sys.executable, "-c", script, box.snapshot()], text=True) == "42\nme\n"


def test_a_store_that_was_deleted_is_made_again():
    Sandbox().snapshot()
    shutil.rmtree(".forkflush")
    saved = Sandbox(files={"a": "1"}).snapshot()
    listing = subprocess.check_output([sys.executable, "-m", "forkflush", "snapshots", "--json"], text=True)
    assert saved in listing


def test_only_a_new_seed_makes_forks_draw_other_bytes():
    box = Sandbox(seed=5)
    draw = "head -c 8 /dev/urandom"
    same = {done.stdout_bytes for done in forkflush.run_all(box.forks(3), draw)}
    other = {done.stdout_bytes for done in forkflush.run_all(box.forks(3, seeds=[5, 6, 7]), draw)}
    assert len(same) == 1 and len(other) == 3 and same < other


def test_run_all_keeps_the_order_and_takes_one_text_or_one_for_each():
    box = Sandbox()
    box.python("base = 100")
    children = box.forks(12)
    forkflush.run_all(children, [f"echo {number} > mine" for number in range(12)])
    results = forkflush.run_all(iter(children), python="base + int(open('mine').read())")
    assert [int(done.stdout) for done in results] == list(range(100, 112))
    assert forkflush.run_all([], "true") == []


def test_threads_that_share_a_sandbox_lose_no_call():
    box = Sandbox()
    box.python("count = 0")
    with ThreadPoolExecutor(8) as threads:
        counts = threads.map(lambda _: int(box.python("count += 1; count").stdout), range(80))
    assert sorted(counts) == list(range(1, 81))


def test_diff_compares_with_the_start_a_sandbox_or_a_snapshot():
    box = Sandbox(files={"gone": "", "edited": ""})
    box.run("rm gone; echo 1 > edited")
    saved, child = box.snapshot(), box.fork()
    child.write("new", "")
    assert child.diff() == [Change("edited", "modified"), Change("gone", "removed"), Change("new", "added")]
    assert child.diff(box) == child.diff(saved) == [Change("new", "added")]


def test_export_replaces_a_file_only_when_told_to_and_warns_of_what_it_leaves_out():
    box = Sandbox(files={"a": "new"})
    Path("out").mkdir()
    Path("out/a").write_text("mine")
    with pytest.raises(forkflush.FailedError, match="overwrite=True"):
        box.export("out")
    assert Path("out/a").read_text() == "mine"
    box.run("ln -s ../../elsewhere link")
    with pytest.warns(UserWarning, match="link"):
        box.export("out", overwrite=True)
    assert [(path.name, path.read_text()) for path in Path("out").iterdir()] == [("a", "new")]


def test_closing_ends_a_sandbox_but_not_its_copies():
    with Sandbox(files={"a": "1"}) as box:
        child = copy.deepcopy(box)
    box.close()
    assert box.closed and "closed" in repr(box)
    with pytest.raises(forkflush.InvalidError, match="is closed"):
        box.run("true")
    assert child.read("a") == b"1"


def test_a_result_has_a_short_repr_and_can_be_pickled():
    done = Sandbox().run("seq 10000")
    assert repr(done).startswith("Completed(exit_code=0, outcome='exited', stdout='1\\n2") and len(repr(done)) < 400
    assert pickle.loads(pickle.dumps(done)) == done


@pytest.mark.parametrize(
    ("act", "kind", "complaint"),
    [
        (lambda box: box.run(["ls"]), TypeError, "`exec` takes a list"),
        (lambda box: box.exec("ls -l"), TypeError, "`run` takes a command line"),
        (lambda box: box.exec(["sleep", 1]), TypeError, "an argument must be a str"),
        (lambda box: box.exec([]), ValueError, "args is empty"),
        (lambda box: box.run("rm -r a\0/b"), ValueError, "NUL"),
        (lambda box: box.exec(["rm", "a\0/b"]), ValueError, "NUL"),
        (lambda box: forkflush.run_all([box], "rm a\0/b"), ValueError, "NUL"),
        (lambda box: Sandbox(store=""), ValueError, "path is empty"),
        (lambda box: box.python(b"1"), TypeError, "code must be a str, not bytes"),
        (lambda box: box.write("a", 5), TypeError, "content must be a str or bytes"),
        (lambda box: box.run("true", time=float("nan")), ValueError, "above 0"),
        (lambda box: box.run("true", time="soon"), ValueError, "write it like 500ms"),
        (lambda box: box.forks(2, seeds=[1]), ValueError, "1 seeds for 2 forks"),
        (lambda box: pickle.dumps(box), TypeError, "snapshot"),
        (lambda box: forkflush.run_all([box, box], "true"), ValueError, "listed twice"),
        (lambda box: forkflush.run_all([box], ["a", "b"]), ValueError, "2 items for 1 sandboxes"),
        (lambda box: forkflush.run_all([box]), TypeError, "either a command or python"),
        (lambda box: Sandbox(memory=512), ValueError, "give a unit"),
        (lambda box: Sandbox(env={"N": 1}), TypeError, "must be a str, not int"),
        (lambda box: Sandbox(env={"A=B": ""}), ValueError, "cannot be a variable"),
        (lambda box: Sandbox(packages="attrs"), TypeError, "packages must be a list"),
        (lambda box: Sandbox(seed=-1), ValueError, "at least 0"),
        (lambda box: Sandbox("missing"), forkflush.InvalidError, "missing"),
        (lambda box: Sandbox(snapshot="0" * 64), forkflush.InvalidError, "snapshot"),
        (lambda box: Sandbox(".", snapshot="a"), ValueError, "both"),
    ],
)
def test_a_wrong_argument_is_explained(act, kind, complaint):
    with pytest.raises(kind, match=complaint):
        act(Sandbox())
