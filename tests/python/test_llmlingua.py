"""The example that compresses a history with LLMLingua, and the real GPT-2."""

import os
import re
import subprocess
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples/python/equal_size.py"


def test_a_compressed_history_fills_the_cap_and_a_record_keeps_every_fact(torch_python):
    command = [torch_python, "-B", EXAMPLE, "--cap", "1000", "--turns", "12"]
    output = subprocess.check_output(command, text=True, env={**os.environ, "OMP_NUM_THREADS": "1"})
    rows = re.findall(r"(\w+), turn 12: (\d+) tokens, (\d+) of (\d+) facts", output)
    state, window, llmlingua = ([int(number) for number in row[1:]] for row in rows)
    assert state[1] == state[2] > 0
    assert 850 < llmlingua[0] <= 1000 and 850 < window[0] <= 1000
