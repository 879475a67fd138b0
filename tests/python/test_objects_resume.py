"""Runs with Python objects resume to the same end, and need no object to be read or replayed."""

import collections
import json
import signal
import subprocess
import sys
import traceback
from pathlib import Path

import forkflush
import pytest
import scripted
from scripted import Climber, Explorer, Forgetful, Shop, calls, command, objects_for

TROUBLES = [
    ("climb", "strategy", 4),
    ("climb", "context", 5),
    ("climb", "model", 5),
    ("shop", "environment", 4),
    ("shop", "customer", 2),
    ("shop", "served", 3),
]


def outcome(run):
    """All that a run has done, whatever the order in which its branches did it."""
    keys = ("kind", "branch_turn", "score", "snapshot", "prompt", "reply", "observation")
    rows = run.table("turns", texts=True)
    turns = sorted(json.dumps([(row["branch"] or "").partition(":")[2], *(row[key] for key in keys)]) for row in rows)
    summary = run.summary()
    return turns, summary["best"], summary["rounds"], summary["spent"]["turns"], summary["status"]


def unbroken(scenario, monkeypatch):
    """The outcome and the calls of a run that nothing disturbs."""
    with monkeypatch.context() as elsewhere:
        Path("unbroken").mkdir()
        elsewhere.chdir("unbroken")
        return outcome(scripted.start(scenario)), calls()


@pytest.mark.parametrize(("scenario", "part", "number"), TROUBLES)
def test_a_killed_run_ends_as_an_unbroken_one(scenario, part, number, monkeypatch):
    expected, expected_calls = unbroken(scenario, monkeypatch)
    killed = subprocess.run([sys.executable, scripted.__file__, scenario, part, str(number)], timeout=120, check=False)
    assert killed.returncode == -signal.SIGKILL
    before = calls()
    assert command("gc").returncode == 0

    assert outcome(forkflush.resume("last", **objects_for(scenario))) == expected
    repeated = collections.Counter(calls()) - collections.Counter(expected_calls)
    if scenario == "shop":
        # Only the step that was under way is taken again, and a question of it that has its answer is not asked again.
        last_step = max(place for place, call in enumerate(before) if call.startswith("environment"))
        assert set(repeated) == {before[last_step], before[-1]}
    else:
        # Each of the two branches may have had one call under way, and so may the strategy.
        assert before[-1] in repeated and repeated.total() <= 3


def test_a_context_is_not_asked_again_for_a_prompt_that_was_sent():
    script = (
        "import forkflush, scripted as s; model = s.Climber(('model', 2, s.kill_this_process)); "
        "forkflush.run(s.write_task(), model=model, context=s.Forgetful(), policy='single', budget='3turns')"
    )
    in_tests = f"import sys; sys.path.append({str(Path(scripted.__file__).parent)!r}); "
    killed = subprocess.run([sys.executable, "-c", in_tests + script], timeout=120, check=False)
    assert killed.returncode == -signal.SIGKILL
    forkflush.resume(model=Climber(), context=Forgetful())
    assert [call for call in calls() if "context" in call] == ["context 1.1 1", "context 1.1 2", "context 1.1 3"]


@pytest.mark.parametrize("kind", [LookupError, KeyboardInterrupt])
@pytest.mark.parametrize(("scenario", "part", "number"), TROUBLES)
def test_an_exception_reaches_the_caller_and_the_run_resumes(scenario, part, number, kind, monkeypatch):
    expected, _ = unbroken(scenario, monkeypatch)
    error = kind("out of ideas")

    def give_up():
        if kind is KeyboardInterrupt:
            signal.raise_signal(signal.SIGINT)
        raise error

    with pytest.raises(kind) as raised:
        scripted.start(scenario, (part, number, give_up))
    assert kind is KeyboardInterrupt or raised.value is error
    assert traceback.extract_tb(raised.tb)[-1].name == "give_up"
    assert forkflush.Run().status == "stopped"
    assert outcome(forkflush.resume(**objects_for(scenario))) == expected


@pytest.mark.parametrize("scenario", ["climb", "shop"])
def test_the_command_reads_replays_and_packs_a_run_without_its_objects(scenario):
    run = scripted.start(scenario)
    before = calls()
    for words in ("gc", "verify", "show last --all", "table last --of turns", "report last --out run.html"):
        done = command(*words.split())
        assert done.returncode == 0, done.stderr
    assert command("pack", "last", "--out", "run.pack").returncode == 0
    assert command("unpack", "run.pack", "--store", "received").returncode == 0
    for store in (".forkflush", "received"):
        replayed = json.loads(command("replay", "last", "--json", "--store", store).stdout)
        assert replayed["confirmed"] and replayed["turns"] > 0
        assert any("environment" in it for it in replayed["unchecked"]) == (scenario == "shop")
    assert run.replay().confirmed and calls() == before


def test_a_replay_with_the_environment_checks_its_steps_and_calls_no_model():
    class Generous(Shop):
        name = "Shop"

        def step(self, state, action):
            return super().step({**state, "served": state["served"] + 1}, action)

    run = scripted.start("shop")
    scripted.LOG.unlink()
    replay = run.replay(environment=Shop())
    assert replay.confirmed and not any("environment" in it for it in replay.unchecked)
    assert {call.split()[0] for call in calls()} == {"environment", "served"}
    assert "score" in run.replay(environment=Generous()).differences[0]["what"]


def test_resuming_without_the_objects_says_what_to_do_and_changes_nothing():
    with pytest.raises(ZeroDivisionError):
        scripted.start("climb", ("model", 2, lambda: 1 / 0))
    run = forkflush.Run()
    before = run.summary()
    call = f'forkflush.resume("{run.id}", policy=<Explorer>, context=<Forgetful>, model=<python/Climber>)'
    refused = command("resume", "last")
    assert refused.returncode == 2 and call in refused.stderr

    class Other(Explorer):
        pass

    class Rebased(Forgetful):
        name, base = "Forgetful", "state"

    for changed, complaint in [
        ({"policy": None}, "its strategy is the Python object `Explorer`"),
        ({"model": None}, "its model is the Python object `python/Climber`"),
        ({"policy": Other()}, "cannot be changed for `Other`"),
        ({"context": Rebased()}, "the base of Forgetful is 'history'"),
        ({"environment": Shop()}, "its environment is no Python object"),
    ]:
        with pytest.raises(forkflush.InvalidError, match=complaint):
            forkflush.resume(run, **{**objects_for("climb"), **changed})
    assert run.summary() == before


def test_an_environment_with_another_statement_is_refused():
    run, objects = scripted.start("shop"), objects_for("shop")
    objects["environment"].statement = "Say nothing."
    with pytest.raises(forkflush.InvalidError, match="another statement"):
        forkflush.resume(run, budget="+5turns", **objects)


@pytest.mark.parametrize("part", ["environment", "customer"])
def test_an_exception_on_another_thread_reaches_the_caller_too(part, monkeypatch):
    expected, _ = unbroken("shop", monkeypatch)
    monkeypatch.setattr(scripted.Logged, "thread_safe", True, raising=False)
    with pytest.raises(ZeroDivisionError):
        scripted.start("shop", (part, 2, lambda: 1 / 0))
    assert outcome(forkflush.resume(**objects_for("shop"))) == expected
