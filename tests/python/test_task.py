"""A task as a reward."""

import asyncio

import forkflush
import pytest
from scripted import write_task


def test_a_sandbox_starts_with_the_solution_and_its_forks_are_scored_apart():
    task = forkflush.Task(write_task(), bonus=10)
    assert (task.name, task.goal, task.statement) == ("number", "maximize", "Print a large number. The bonus is 10.")
    assert dict(task.inputs) == {"only.in": b"an input\n"}
    box = task.sandbox()
    better, broken = box.forks(2)
    better.run("echo 'echo 5' > solve.sh")
    broken.write("solve.sh", "echo five")

    assert [task.score(it).score for it in (box, better, broken, task.start)] == [11, 15, None, 11]
    assert task.score(better.snapshot()) == task.score(better)
    verdict = task.score(broken)
    assert not verdict.valid
    assert [(case.name, case.valid, case.feedback) for case in verdict.cases] == [("only", False, "that is no number")]


def test_an_async_sandbox_is_scored():
    task = forkflush.Task(write_task(), {"bonus": 1})

    async def rollout():
        box = forkflush.AsyncSandbox.wrap(task.sandbox())
        await box.write("solve.sh", "echo 3")
        return (await task.score_async(box)).score, task.score(box).score

    assert asyncio.run(rollout()) == (4, 4)


def test_a_scorers_fault_is_an_error_and_no_reward():
    task = forkflush.Task(write_task())
    with pytest.raises(forkflush.FailedError, match="the task's fault"):
        task.score(forkflush.Sandbox(files={"solve.sh": "echo crash"}))


def test_what_cannot_be_scored_is_refused():
    task = forkflush.Task(write_task())
    with pytest.raises(forkflush.InvalidError, match="did you mean `bonus`"):
        forkflush.Task("number", bonsu=1)
    with pytest.raises(forkflush.InvalidError, match="no held-out cases"):
        task.score(task.start, cases="held_out")
    with pytest.raises(forkflush.InvalidError, match="different stores"):
        task.score(forkflush.Sandbox(store="other"))
    with pytest.raises(forkflush.InvalidError, match="is an environment"):
        forkflush.Task("warehouse").score(task.start)
