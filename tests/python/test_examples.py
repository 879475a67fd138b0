"""The programs in examples/python."""

import re
import subprocess
import sys
from pathlib import Path

import forkflush

EXAMPLES = Path(__file__).parents[2] / "examples/python"


def output_of(name):
    return subprocess.check_output([sys.executable, EXAMPLES / name], text=True)


def test_the_tree_search_finds_moves_that_work_in_the_root():
    output = output_of("tree_search.py")
    greedy, beam = map(int, re.findall(r"takes (\d+) moves", output))
    assert beam < greedy and "leave 0 cells" in output


def test_rollouts_get_their_own_rewards_and_the_best_outlasts_the_process():
    output = output_of("group_rollouts.py")
    rewards = re.findall(r"reward (\S+)", output)
    assert len(set(rewards)) > 2
    best = forkflush.Sandbox(snapshot=output.split()[-1])
    assert f"{forkflush.Task('circle-packing').score(best).score:.4f}" == max(rewards)
