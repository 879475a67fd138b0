"""Compares the two fine-tuned models on unseen seeds, beside the untrained one and scripts."""

import argparse
import random
import statistics
import threading
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path

import forkflush
from episodes import CONTEXTS, FIRST_TRAINING_SEED, TRAINED_LENGTH, Condition, play
from plain_text import ALWAYS_WRONG
from scripted_models import ScriptedExpert, ScriptedNoMemory
from t5 import PRETRAINED, T5Model

BOOTSTRAP_DRAWS = 10_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the one that train.py was given")
    parser.add_argument("--seeds", type=int, default=20, help="episodes for each row (default: %(default)s)")
    parser.add_argument("--length", type=int, default=TRAINED_LENGTH, help="of a short episode (default: %(default)s)")
    args = parser.parse_args()
    if not 2 <= args.seeds <= FIRST_TRAINING_SEED:
        parser.error(f"--seeds must be from 2 to {FIRST_TRAINING_SEED}, where those of training begin")
    if args.length < 1:
        parser.error("--length must be at least 1")
    for context in CONTEXTS:
        if not (args.folder / context).is_dir():
            parser.error(f"there is no model for {context}: run `train.py {context} {args.folder}` first")

    conditions = [Condition(length, noise) for length in (args.length, 4 * args.length) for noise in (0, 1)]
    for condition in conditions:
        report(condition, args.folder, range(args.seeds), with_untrained=condition == conditions[0])


def report(condition: Condition, folder: Path, seeds: range, with_untrained: bool) -> None:
    store = folder / "store"
    trained, untrained, scripted = {}, {}, {}
    for context in CONTEXTS:
        model = T5Model(f"flan-t5-small-{context}", folder / context, runs=len(seeds))
        trained[f"fine-tuned, {context}"] = play_together(model, context, condition, seeds, store)
        if with_untrained:
            model = T5Model("flan-t5-small", PRETRAINED, runs=len(seeds))
            untrained[f"untrained, {context}"] = play_together(model, context, condition, seeds, store)
        runs = [play(ScriptedExpert(), context, condition, seed, store) for seed in seeds]
        scripted[f"scripted expert, {context}"] = runs
    scripted["scripted, no memory"] = [play(ScriptedNoMemory(), "window", condition, seed, store) for seed in seeds]

    print(f"\n{condition.length} events, noise {condition.noise}, {len(seeds)} seeds: means and 95% intervals")
    print(f"{'':25}{'accuracy':25}{'input tokens a turn':25}{'output tokens a turn':25}unreadable replies")
    for name, runs in {**trained, **untrained}.items():
        print(f"{name:25}{accuracy(runs):25}{tokens(runs, 'input'):25}{tokens(runs, 'output'):25}{unreadable(runs)}")
    for name, runs in scripted.items():
        print(f"{name:25}{accuracy(runs)}")
    [difference] = forkflush.compare(trained)["differences"]
    verdict = "within noise" if difference["within_noise"] else "more than noise"
    print(f"The difference between the fine-tuned models is {verdict} (p = {difference['p']:.4f}).", flush=True)


def play_together(model: T5Model, context: str, condition: Condition, seeds: range, store: Path) -> list[forkflush.Run]:
    """Plays each seed on a thread of its own, so that the model can answer them in batches."""
    with ThreadPoolExecutor(len(seeds)) as pool:
        futures = [pool.submit(play, model, context, condition, seed, store) for seed in seeds]
        try:
            wait(futures, return_when=FIRST_EXCEPTION)
        finally:
            # After an error or Ctrl-C, the other runs would wait for their batch for ever.
            model.barrier.abort()
    for future in futures:
        error = future.exception()
        if error is not None and not isinstance(error, threading.BrokenBarrierError):
            raise error
    return [future.result() for future in futures]


def accuracy(runs: list[forkflush.Run]) -> str:
    return mean_and_interval([run.summary()["best"]["score"] for run in runs], digits=3)


def tokens(runs: list[forkflush.Run], kind: str) -> str:
    spendings = [run.summary()["spent"] for run in runs]
    return mean_and_interval([spent[f"{kind}_tokens"] / spent["turns"] for spent in spendings], digits=1)


def unreadable(runs: list[forkflush.Run]) -> str:
    commands = [turn["note"] for run in runs for turn in run.table("turns")]
    return f"{commands.count(ALWAYS_WRONG)} of {len(commands)}"


def mean_and_interval(values: list[float], digits: int) -> str:
    """Formats the mean with its 95% interval, which is a percentile bootstrap over episodes."""
    rng = random.Random(0)
    means = [statistics.fmean(rng.choices(values, k=len(values))) for _ in range(BOOTSTRAP_DRAWS)]
    low, *_, high = statistics.quantiles(means, n=40)
    return f"{statistics.fmean(values):.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


if __name__ == "__main__":
    main()
