"""Prints one JSON object. Whatever the solution printed, a scorer should refuse it rather than crash."""

import json
import sys
from pathlib import Path


def judge(case: str, output: str) -> dict[str, object]:
    try:
        count, machines, *durations = map(int, case.split())
    except ValueError as error:
        return {"bad_case": f"it must be the numbers of jobs and of machines, and then the durations: {error}"}
    if len(durations) != count or machines < 1 or sum(durations) < 1:
        return {"bad_case": f"it needs a machine and {count} durations, not all 0; it has {len(durations)}"}
    words, names = output.split(), [str(machine) for machine in range(machines)]
    if len(words) != count:
        return {"valid": False, "feedback": f"print {count} machines, not {len(words)}"}
    loads = dict.fromkeys(names, 0)
    for word, duration in zip(words, durations, strict=True):
        if word not in loads:
            return {"valid": False, "feedback": f"`{word[:20]}` is not a machine from 0 to {machines - 1}"}
        loads[word] += duration
    most, least = max(loads.values()), min(loads.values())
    return {"score": most * machines / sum(durations), "feedback": f"loads from {least} to {most}"}


case, output = (Path(path).read_text("utf-8-sig", errors="replace") for path in sys.argv[1:3])
print(json.dumps(judge(case, output)))
