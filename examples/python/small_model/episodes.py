"""Plays episodes of the warehouse, and turns the scripted expert's episodes into examples for training."""

from dataclasses import dataclass
from pathlib import Path

import forkflush
from forkflush.model import Model
from plain_text import SHELVES, ShortContext, from_json
from scripted_models import ScriptedExpert

CONTEXTS = ("state", "window")
TRAINED_LENGTH = 12
# Evaluation uses the seeds below this one.
FIRST_TRAINING_SEED = 1000


@dataclass(frozen=True)
class Condition:
    """How many events an episode has, and how many lines of noise come with each event."""

    length: int
    noise: int


def play(model: Model, context: str, condition: Condition, seed: int, store: Path) -> forkflush.Run:
    """Plays one episode, in which each event gets one reply. The score is the share of replies that were right."""
    task = f"warehouse:shelves={SHELVES}:length={condition.length}:noise={condition.noise}:changes=0"
    return forkflush.run(
        task,
        model=model,
        context=ShortContext(context),
        policy="single",
        budget=f"{condition.length}turns",
        seed=seed,
        store=store,
    )


def expert_examples(context: str, count: int, store: Path) -> list[tuple[str, str]]:
    """The prompts and plain replies of the expert's first `count` right answers. A third of its episodes have noise."""
    examples: list[tuple[str, str]] = []
    seed = FIRST_TRAINING_SEED
    while len(examples) < count:
        condition = Condition(TRAINED_LENGTH, noise=1 if seed % 3 == 0 else 0)
        run = play(ScriptedExpert(slips=0.15), context, condition, seed, store)
        for turn in run.table("turns", texts=True):
            if "\nRight: " in turn["observation"]:
                examples.append((turn["prompt"][-1]["content"], from_json(turn["reply"])))
        seed += 1
    return examples[:count]
