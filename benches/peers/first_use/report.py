"""A second script, which reaches other parts of the interpreter: files, text, dates, classes and exact numbers."""

import collections
import dataclasses
import datetime
import json
import pathlib
import re
import statistics


@dataclasses.dataclass(order=True)
class Trial:
    score: int
    name: str
    day: datetime.date


log = pathlib.Path("trials.log")
log.write_text("".join(f"2024-05-{day:02} method-{day % 4} score={day**3 % 97}\n" for day in range(1, 32)))
trials = [
    Trial(int(score), name, datetime.date.fromisoformat(day))
    for day, name, score in re.findall(r"^(\S+) ([\w-]+) score=(\d+)$", log.read_text(), re.MULTILINE)
]

scores = collections.defaultdict(list)
for trial in sorted(trials):
    scores[trial.name].append(trial.score)
summary = {name: [statistics.median(values), round(statistics.stdev(values), 3)] for name, values in scores.items()}
print(json.dumps(summary, sort_keys=True), max(trials).day.strftime("%A"))
