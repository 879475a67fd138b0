"""Fine-tunes flan-t5-small on a scripted expert's turns in the warehouse, under one context."""

import argparse
from pathlib import Path

from episodes import CONTEXTS, expert_examples
from t5 import fine_tune


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("context", choices=CONTEXTS)
    parser.add_argument("folder", type=Path, help="gets the weights, in a folder named as the context, and the runs")
    parser.add_argument("--examples", type=int, default=6400, help="how many turns to train on (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="decides their order (default: %(default)s)")
    args = parser.parse_args()
    weights = args.folder / args.context
    if args.examples < 1:
        parser.error("--examples must be at least 1")
    if weights.exists():
        parser.error(f"{weights} exists already: delete it, or name another folder")

    examples = expert_examples(args.context, args.examples, args.folder / "store")
    prompt, reply = examples[-1]
    print(f"{len(examples)} turns of the scripted expert, such as\n  prompt: {prompt}\n  reply:  {reply}")
    fine_tune(examples, weights, args.seed)


if __name__ == "__main__":
    main()
