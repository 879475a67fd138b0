"""The package and its process: signals, `os.fork()` and the command."""

import json
import os
import signal
import socket
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import forkflush
import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="they send signals, and fork")

COMMAND = [sys.executable, "-m", "forkflush"]
# It only keeps a broken test from hanging.
PATIENCE = 300


@pytest.fixture
def ctrl_c_soon():
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    yield timer.start
    timer.cancel()
    signal.signal(signal.SIGINT, earlier)


@pytest.mark.parametrize(
    "spin",
    [
        lambda box: box.python("x = 2\nwhile True: pass"),
        lambda box: box.run("touch made; while :; do :; done"),
        lambda box: forkflush.run_all([box, *box.forks(8)], python="x = 2\nwhile True: pass"),
    ],
)
def test_ctrl_c_stops_a_call_and_leaves_the_sandbox_as_it_was(spin, ctrl_c_soon):
    box = forkflush.Sandbox(time="1h")
    box.python("x = 1")
    ctrl_c_soon()
    with pytest.raises(KeyboardInterrupt):
        spin(box)
    assert box.python("x").stdout == "1\n" and box.diff() == []


def test_ctrl_c_stops_a_first_use_that_waits_for_a_mirror(monkeypatch, ctrl_c_soon):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("npm_config_registry", f"http://127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setenv("npm_config_userconfig", "none")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("FORKFLUSH_CACHE", "empty-cache")
        monkeypatch.setenv("PATH", "none")
        box = forkflush.Sandbox()
        ctrl_c_soon()
        with pytest.raises(KeyboardInterrupt):
            box.exec(["cc", "--version"])


def test_a_handler_that_uses_the_sandbox_is_refused_and_does_not_hang(ctrl_c_soon):
    box = forkflush.Sandbox(time="1h")
    signal.signal(signal.SIGINT, lambda *_: box.snapshot())
    ctrl_c_soon()
    with pytest.raises(forkflush.InvalidError, match="signal's handler"):
        box.run("while :; do :; done")


def test_a_forked_child_is_refused_and_its_exit_does_the_parent_no_harm():
    script = """
        import os, sys, forkflush
        box = forkflush.Sandbox()
        box.python("x = list(range(100000))")
        if os.fork() == 0:
            for use in (lambda: box.python("x.clear()"), forkflush.Sandbox):
                try:
                    use()
                except forkflush.InvalidError as error:
                    print("os.fork()" in error.message)
            del box
            sys.exit()
        os.wait()
        print(forkflush.Sandbox(snapshot=box.snapshot()).python("sum(x)").stdout, end="")
    """
    output = subprocess.check_output([sys.executable, "-c", textwrap.dedent(script)], text=True, timeout=PATIENCE)
    assert output == "True\nTrue\n4999950000\n"


def test_the_compiler_imports_nothing_from_the_current_folder(monkeypatch):
    for name in ("importlib", "forkflush", "sitecustomize"):
        Path(f"{name}.py").write_text("open('imported', 'w')")
    monkeypatch.setenv("PYTHONPATH", ".")
    # A new constant makes a module that is in no cache.
    source = f"int main() {{ volatile long long new = {int.from_bytes(os.urandom(7), 'big')}; return 7; }}"
    assert forkflush.Sandbox(files={"a.c": source}).run("cc a.c && ./a.out").exit_code == 7
    assert not Path("imported").exists()


@pytest.mark.parametrize(
    ("arguments", "code"), [(["--version"], 0), (["nonesuch"], 2), (["show", "last"], 2), (["exec", "false"], 1)]
)
def test_the_command_has_the_programs_exit_codes(arguments, code):
    ran = subprocess.run(COMMAND + arguments, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False)
    assert ran.returncode == code and "Traceback" not in ran.stderr


def test_the_command_is_the_one_that_the_manual_describes():
    manual = Path(__file__).parents[2] / "docs/reference/commands.md"
    assert subprocess.check_output([*COMMAND, "reference"]) == manual.read_bytes()
    assert subprocess.check_output([*COMMAND, "--version"], text=True) == f"forkflush {forkflush.__version__}\n"


def test_the_command_opens_a_sandboxs_snapshot_in_the_same_store():
    saved = forkflush.Sandbox(files={"a": "shared"}).snapshot()
    output = subprocess.check_output([*COMMAND, "exec", "--json", "--from", saved, "cat", "a"], input=b"")
    assert json.loads(output)["stdout"] == "shared"


@pytest.mark.parametrize(
    ("stop", "code"), [(lambda it: it.send_signal(signal.SIGINT), 130), (lambda it: it.stdout.close(), 141)]
)
def test_the_command_ends_quietly_at_ctrl_c_or_when_its_reader_does(stop, code):
    spin = [*COMMAND, "exec", "--time", "1h", "--", "sh", "-c", "while :; do echo y; seq 20000 > /dev/null; done"]
    with subprocess.Popen(spin, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"y\n"
        stop(child)
        assert child.wait(PATIENCE) == code
        assert b"Traceback" not in child.stderr.read()


def test_the_first_use_may_come_from_many_threads_at_once():
    program = """
        import sys, threading
        from concurrent.futures import ThreadPoolExecutor
        import forkflush

        def first_use(_):
            together.wait()
            return forkflush.Run.all()

        together = threading.Barrier(8)
        sys.setswitchinterval(1e-6)
        assert list(ThreadPoolExecutor(8).map(first_use, range(8))) == [[]] * 8
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(program)], check=True, timeout=PATIENCE)
