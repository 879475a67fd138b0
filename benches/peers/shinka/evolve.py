"""Runs ShinkaEvolve for some turns, one at a time, with whole rewrites. Arguments: the model's address, and the turns.

Embeddings and the models that summarize or judge are off, so it calls nothing but that address.
"""

import sys

from shinka.core import EvolutionConfig, ShinkaEvolveRunner  # type: ignore[import-not-found]
from shinka.database import DatabaseConfig  # type: ignore[import-not-found]
from shinka.launch import LocalJobConfig  # type: ignore[import-not-found]

address, turns = sys.argv[1], int(sys.argv[2])
evolution = EvolutionConfig(
    # Generation 0 is the initial program.
    num_generations=turns + 1,
    llm_models=[f"local/scripted@{address}"],
    patch_types=["full"],
    patch_type_probs=[1.0],
    embedding_model=None,
    meta_rec_interval=None,
    init_program_path="initial.py",
    results_dir=f"out{turns}",
)
jobs = LocalJobConfig(eval_program_path="evaluate.py")
ShinkaEvolveRunner(evolution, jobs, DatabaseConfig(), verbose=False, max_evaluation_jobs=1, max_proposal_jobs=1).run()
