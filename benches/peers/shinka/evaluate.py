"""Scores a program for ShinkaEvolve, which starts this anew each time. Its own helper would add seconds of imports."""

import runpy
import sys

options = dict(zip(sys.argv[1::2], sys.argv[2::2], strict=True))
score = float(runpy.run_path(options["--program_path"])["VALUE"])
with open(f"{options['--results_dir']}/metrics.json", "w") as metrics:
    metrics.write(f'{{"combined_score": {score}}}')
with open(f"{options['--results_dir']}/correct.json", "w") as verdict:
    verdict.write('{"correct": true}')
