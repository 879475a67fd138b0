"""Starting, watching, stopping and reading runs."""

import asyncio
import json
import os
import signal
import threading
from pathlib import Path

import forkflush
import pytest
from scripted import Climber, command, write_task


def tunable_task():
    folder = write_task()
    Path(folder, "start/solve.py").write_text("N = 1  # tune: 1..1000\nprint(N)\n")
    manifest = Path(folder, "task.toml")
    manifest.write_text(
        manifest.read_text().replace("sh solve.sh", "sed -n -e 's/N = \\\\([0-9]*\\\\).*/\\\\1/p' solve.py")
    )
    Path(folder, "start/solve.sh").unlink()
    return folder


def test_a_run_is_the_commands_and_can_be_read_and_extended():
    events = []
    run = forkflush.run(tunable_task(), policy="single", budget="6turns", seed=3, out="best", on_event=events.append)
    by_command = command("run", "number", "--policy=single", "--budget=6turns", "--seed=3", "--json", "--store=other")
    assert run.best.snapshot == json.loads(by_command.stdout)["best"]["snapshot"]
    assert run.best.score > 1
    assert Path("best/solve.py").read_bytes() == run.best.files["solve.py"]
    run.best.export("again")
    assert os.listdir("again") == list(run.best.files) == ["solve.py"]

    kinds = [event.kind for event in events]
    assert (kinds[0], kinds.count("turn"), kinds[-1], events[-1].finished) == ("started", 6, "end", True)
    assert [event.score for event in events if event.kind == "new_best"][-1] == run.best.score
    for of in ("submissions", "turns", "cases"):
        printed = command("table", run.id, "--of", of, "--format", "jsonl").stdout
        assert run.table(of, texts=True) == [json.loads(line) for line in printed.splitlines()]

    assert forkflush.Run("last") == run and forkflush.Run.all() == [run]
    assert forkflush.resume(run, budget="+3turns").summary()["spent"]["turns"] == 9
    assert run.replay().confirmed


def test_a_run_starts_from_a_sandbox():
    task = forkflush.Task(write_task())
    box = task.sandbox()
    box.write("solve.sh", "echo 40")
    run = forkflush.run(task, model=Climber(), policy="single", start=box, stop_at=41)
    assert (run.summary()["start"]["score"], run.summary()["spent"]["turns"]) == (40, 1)
    run = forkflush.run(task, model=Climber(), policy="single", start=box.snapshot(), stop_at=41)
    assert run.summary()["start"]["score"] == 40


def test_a_comparison_is_the_commands():
    words = ["compare", tunable_task(), "--policy=single", "--policy=sample", "--budget=12turns", "--seeds=2", "--json"]
    printed = json.loads(command(*words).stdout)
    arms = {arm: [forkflush.Run(it["run"]) for it in printed["runs"] if it["arm"] == arm] for arm in printed["arms"]}
    assert forkflush.compare(arms) == {"rows": printed["rows"], "differences": printed["differences"]}

    other = forkflush.run("number:bonus=5", policy="single", budget="1turns")
    with pytest.raises(forkflush.InvalidError, match="has no run of number:bonus=5"):
        forkflush.compare({**arms, "other": [other]})


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"stopat": 3}, "did you mean `stop_at`"),
        ({"notify": "true"}, "only the command has it"),
        ({"budget": "lots"}, "200turns"),
        ({"seed": -1}, "--seed"),
        ({"context": "everything"}, "state, history"),
    ],
)
def test_a_wrong_option_is_named_and_leaves_no_run(options, complaint):
    with pytest.raises(forkflush.InvalidError, match=complaint):
        forkflush.run(write_task(), **options)
    assert forkflush.Run.all() == []


def test_ctrl_c_stops_a_run_that_waits_on_no_object():
    def press_ctrl_c(event):
        if event.turns == 2 and event.kind == "turn":
            threading.Thread(target=os.kill, args=(os.getpid(), signal.SIGINT)).start()

    with pytest.raises(KeyboardInterrupt):
        forkflush.run(tunable_task(), policy="single", budget="1Mturns", on_event=press_ctrl_c)
    run = forkflush.Run()
    assert run.status == "stopped"
    assert forkflush.resume(run, budget=f"{run.summary()['spent']['turns'] + 2}turns").status == "finished"


def test_a_listeners_exception_stops_the_run():
    with pytest.raises(ZeroDivisionError):
        forkflush.run(tunable_task(), policy="single", budget="1Mturns", on_event=lambda event: 1 / (event.turns - 1))
    assert forkflush.Run().status == "stopped"


def test_a_run_in_the_background_is_watched_advised_and_stopped():
    class Attentive(Climber):
        has_seen_hint = False

        def reply(self, request):
            self.has_seen_hint |= "Try primes" in request.messages[-1]["content"]
            return super().reply(request)

    model = Attentive()
    with forkflush.start_run(write_task(), model=model, policy="single", budget="1Mturns") as background:
        assert background.run.status == "running"
        background.run.hint("Try primes")
        with pytest.raises(TimeoutError):
            background.wait(timeout=0)
        for _ in background:
            if model.has_seen_hint:
                background.stop()
    run = background.wait()
    assert run.status == "stopped"
    budget = f"{run.summary()['spent']['turns'] + 2}turns"
    assert forkflush.start_resume(run, model=model, budget=budget).wait().status == "finished"


def test_a_run_in_the_background_raises_where_it_is_waited_for():
    with pytest.raises(forkflush.InvalidError, match="no task"):
        forkflush.start_run("nowhere").wait()


def test_asyncio_awaits_a_run_and_cancelling_stops_it():
    async def main():
        short = forkflush.start_run(write_task(), model=Climber(), policy="single", budget="2turns")
        assert [event.kind async for event in short].count("turn") == 2
        assert (await short).status == "finished"

        long = forkflush.start_run("number", model=Climber(), policy="single", budget="1Mturns")
        async for _ in long:
            break
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(long, 0.05)
        assert long.done and long.run.status == "stopped"

    asyncio.run(main())


def test_a_budget_in_time_ends_a_run_whose_object_is_slow():
    release = threading.Event()

    class Stuck:
        thread_safe = True

        def reply(self, request):
            release.wait(60)
            return ""

    run = forkflush.run(write_task(), model=Stuck(), policy="single", budget="1s")
    assert run.status == "finished" and not release.is_set()
    release.set()
