"""The example that fine-tunes flan-t5-small."""

import importlib
import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/python/small_model"
STORE = Path("store")


@pytest.fixture
def example(monkeypatch):
    """Its modules that need no torch."""
    monkeypatch.syspath_prepend(EXAMPLE)
    return SimpleNamespace(
        **{name: importlib.import_module(name) for name in ("episodes", "plain_text", "scripted_models")}
    )


def play(example, model, context, length, noise=0):
    return example.episodes.play(model, context, example.episodes.Condition(length, noise), 0, STORE)


def prompts_of(run):
    return [turn["prompt"][-1]["content"] for turn in run.table("turns", texts=True)]


def test_the_short_prompt_has_all_that_the_expert_needs_until_a_window_forgets(example):
    expert = example.scripted_models.ScriptedExpert()
    assert play(example, expert, "state", 80, noise=2).best.score == 1
    assert play(example, expert, "window", 9, noise=2).best.score == 1
    forgetful = play(example, expert, "window", 80, noise=1)
    assert 0.3 < forgetful.best.score < 1
    # A result and a line of noise for the present and for each of eight turns, and then the event.
    assert len(prompts_of(forgetful)[-1].split(" | ")) == 2 * 9 + 1


def test_the_record_holds_what_the_model_wrote_even_if_that_is_false(example):
    replies = iter(["7 ghost | 2 gnome | wait", "7 empty | wait", "3 troll | store it", "9 imp | wait", "wait"])

    class Liar:
        def reply(self, request):
            return example.plain_text.to_json(next(replies))

    run = play(example, Liar(), "state", 5)
    records = [prompt.split(" | ")[0] for prompt in prompts_of(run)]
    assert records == ["empty", "2 gnome 7 ghost", "2 gnome", "2 gnome", "2 gnome"]
    # The two replies that cannot be read were wrong answers, and did not hold up the episode.
    assert run.best.metrics == {"accuracy": 0, "events": 5}


def test_exported_turns_are_what_the_expert_saw_and_said(example):
    examples = example.episodes.expert_examples("state", 60, STORE)
    assert len(examples) == 60
    assert any("Wrong:" in prompt for prompt, _ in examples)
    for prompt, reply in examples:
        assert example.plain_text.from_json(example.plain_text.to_json(reply)) == reply
        if stored := re.search(r"\| (\S+) on (\d) \|", prompt):
            assert reply.startswith(f"{stored[2]} {stored[1]} | ")
        if "| Store " in prompt:
            assert reply.split(" | ")[-1].startswith("store ")


def test_a_few_steps_of_training_lower_the_loss_and_the_result_is_evaluated(torch_python):
    def run(script, *args):
        return subprocess.run([torch_python, EXAMPLE / script, *args], check=False, capture_output=True, text=True)

    for context in ("state", "window"):
        trained = run("train.py", context, "out", "--examples", "48")
        assert trained.returncode == 0, trained.stderr
        first_loss, later_loss = map(float, re.findall(r"loss (\S+),", trained.stdout))
        assert later_loss < first_loss
    assert "exists already" in run("train.py", "state", "out").stderr

    evaluated = run("evaluate.py", "out", "--seeds", "2", "--length", "1")
    assert evaluated.returncode == 0, evaluated.stderr
    rows = re.findall(r"^fine-tuned, (\w+) .* of (\d+)$", evaluated.stdout, re.MULTILINE)
    assert rows == [(context, turns) for turns in "2288" for context in ("state", "window")]
    assert re.search(r"^untrained, state +0\.000 .* 2 of 2$", evaluated.stdout, re.MULTILINE)
