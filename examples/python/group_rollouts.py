"""Group rollouts with rewards, as in GRPO: prepare one sandbox, fork it for each rollout, and score each fork.

There is NO MODEL here. `stand_in_policy` picks edits at random, and marks the place where your model would act. The
rewards show that the loop works, and say nothing of any model.
"""

import random
import statistics

import forkflush

GROUP_SIZE = 6
STEPS = 2

# Each rollout finds this function and this variable, though none of them ran the code.
PREPARATION = r"""
import pathlib, re

edits = []

def set_constant(name, value):
    file = pathlib.Path("solve.py")
    file.write_text(re.sub(rf"(?m)^{name} = \S+", f"{name} = {value!r}", file.read_text()))
    edits.append(f"{name}={value}")
"""

CHOICES: dict[str, list[object]] = {
    "LAYOUT": ["grid", "hex", "rings"],
    "STEPS": [20, 80, 120],
    "MOMENTUM": [0.2, 0.8, 0.9],
}


def stand_in_policy(observation: str, rng: random.Random) -> str:
    """Not a model: it ignores what it has seen, and returns the code of a random edit."""
    name = rng.choice(list(CHOICES))
    return f"set_constant({name!r}, {rng.choice(CHOICES[name])!r})"


def main() -> None:
    task = forkflush.Task("circle-packing")
    prepared = task.sandbox()
    first_observation = prepared.python(PREPARATION).stdout

    group = prepared.forks(GROUP_SIZE, seeds=range(GROUP_SIZE))
    observations = [first_observation] * GROUP_SIZE
    rng = random.Random(0)
    for _ in range(STEPS):
        actions = [stand_in_policy(observation, rng) for observation in observations]
        observations = [result.stdout + result.stderr for result in forkflush.run_all(group, python=actions)]

    verdicts = [task.score(box) for box in group]
    rewards = [verdict.score if verdict.valid and verdict.score is not None else 0.0 for verdict in verdicts]
    mean, spread = statistics.mean(rewards), statistics.pstdev(rewards)

    print("random edits, by no model")
    for box, reward in zip(group, rewards, strict=True):
        advantage = (reward - mean) / spread if spread else 0.0
        print(f"reward {reward:.4f}  advantage {advantage:+.2f}  {box.python('print(*edits)').stdout.strip()}")
    print(f"the best rollout is the snapshot {group[rewards.index(max(rewards))].snapshot()}")


if __name__ == "__main__":
    main()
