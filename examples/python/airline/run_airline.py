"""Runs tasks of tau2-bench's airline domain with a model, and prints each one's reward and peak prompt.

python run_airline.py ~/tau2-bench --model openai/gpt-4.1-mini --customer openai/gpt-4.1 --context state --tasks 0 1 2
"""

import argparse
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

import forkflush
from airline_environment import Airline
from tau2_copy import Tau2, count_tokens


@dataclass(frozen=True)
class Outcome:
    reward: float | None
    """The task's reward, or None if the run stopped before the conversation had ended."""
    turns: int
    peak_tokens: int
    """The tokens of the messages in the agent's longest prompt."""
    fixed_tokens: int
    """The tokens of the system message, which has the policy and the airline's tools."""


def outcome_of(run: forkflush.Run) -> Outcome:
    rows = [row for row in run.table("turns", texts=True) if row["kind"] == "action"]
    sizes = [[count_tokens(message["content"]) for message in row["prompt"]] for row in rows]
    peak = max(sizes, key=sum, default=[0])
    last = run.table("submissions")[-1]
    has_ended = last.get("metric_steps") is not None
    return Outcome(last["score"] if has_ended else None, len(rows), sum(peak), peak[0])


def run_task(environment: Airline, args: argparse.Namespace) -> forkflush.Run:
    events: list[forkflush.Event] = []
    try:
        return forkflush.run(
            environment,
            policy="single",
            context=args.context,
            budget=args.budget,
            seed=args.seed,
            model=args.model,
            base_url=args.base_url,
            price=args.price,
            on_event=events.append,
        )
    except forkflush.NoProgressError as error:
        # No progress counts as the model's failure at this task. Any other error, such as an outage, must not.
        print(f"task {environment.task.id} is given up: {error}", file=sys.stderr)
        return forkflush.Run(next(event.run for event in events if event.run))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tau2", type=Path, help="your clone of tau2-bench")
    parser.add_argument("--tasks", nargs="+", metavar="ID", help="by default, all")
    parser.add_argument("--context", default="state", help="as for `forkflush run`; by default, state")
    parser.add_argument("--budget", action="append", help="for each task, such as 1usd; by default, 200turns")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model", required=True, help="the agent's, as PROVIDER/NAME")
    parser.add_argument("--base-url")
    parser.add_argument("--price", help="such as input=3,output=15")
    parser.add_argument("--customer", metavar="MODEL", help="the customer's; by default, the agent's")
    parser.add_argument("--customer-base-url")
    parser.add_argument("--customer-price")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    tau2 = Tau2(args.tau2)
    tasks = tau2.choose_tasks(args.tasks)
    customer_options = {"base_url": args.customer_base_url, "price": args.customer_price}
    outcomes = []
    print("task       run      reward  turns  peak prompt  of it fixed      usd")
    for task in tasks:
        run = run_task(Airline(tau2, task, args.customer, customer_options), args)
        outcome, usd = outcome_of(run), run.summary()["spent"]["usd"]
        outcomes.append(outcome)
        reward = "unfinished" if outcome.reward is None else f"{outcome.reward:g}"
        cost = "unknown" if usd is None else f"{usd:.4f}"
        sizes = f"{outcome.turns:6} {outcome.peak_tokens:12} {outcome.fixed_tokens:12}"
        print(f"{task.id:>4} {run.id:>9} {reward:>11} {sizes} {cost:>8}", flush=True)
    unfinished = sum(outcome.reward is None for outcome in outcomes)
    mean_reward = statistics.mean(outcome.reward or 0 for outcome in outcomes)
    peaks = [outcome.peak_tokens for outcome in outcomes]
    print(f"mean reward {mean_reward:.3f} on {len(tasks)} tasks, of which {unfinished} are unfinished and count as 0")
    print(f"peak prompt: mean {statistics.mean(peaks):.0f}, largest {max(peaks)} tokens of cl100k_base")


if __name__ == "__main__":
    try:
        main()
    except forkflush.Error as error:
        sys.exit(f"error: {error}")
