"""Loads the user's own copy of tau2-bench, whose code and data this example uses and does not contain."""

import hashlib
import importlib
import os
import sys
from pathlib import Path
from typing import Any

REQUIRED = ("src/tau2/__init__.py", "data/tau2/domains/airline/db.json", "data/tau2/domains/airline/tasks.json")


class Tau2:
    """The modules of one copy. A process can load only one."""

    def __init__(self, folder: Path) -> None:
        folder = folder.resolve()
        for name in REQUIRED:
            if not (folder / name).is_file():
                sys.exit(f"{folder / name} is missing: give a whole clone of github.com/sierra-research/tau2-bench")
        # tau2 imports litellm, which would otherwise download its price list. No call goes through litellm.
        os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
        os.environ["TAU2_DATA_DIR"] = str(folder / "data")
        sys.path.insert(0, str(folder / "src"))
        try:
            # tau2 would log each message, with the whole conversation.
            module("loguru").logger.disable("tau2")
            self.config = module("tau2.config")
            self.airline = module("tau2.domains.airline.environment")
            self.messages = module("tau2.data_model.message")
            self.simulation = module("tau2.data_model.simulation")
            self.orchestrator = module("tau2.orchestrator.orchestrator")
            self.evaluator = module("tau2.evaluator.evaluator")
            self.build = module("tau2.runner.build")
        except ImportError as error:
            sys.exit(f"{error}: with Python 3.12 or 3.13, run `pip install -e {folder}`. This example needs tau2 1.0")
        self.tasks: dict[str, Any] = {task.id: task for task in self.airline.get_tasks()}
        self.database_hash = hashlib.sha256((folder / REQUIRED[1]).read_bytes()).hexdigest()
        # This environment supplies the policy and the tools' descriptions. Nothing may write to its database.
        self.pristine = self.airline.get_environment()

    def choose_tasks(self, ids: list[str] | None) -> list[Any]:
        """The tasks with these ids, or else all."""
        for task_id in ids or []:
            if task_id not in self.tasks:
                sys.exit(f"there is no task {task_id!r}; the ids are {', '.join(self.tasks)}")
        return [self.tasks[task_id] for task_id in ids or self.tasks]


def module(name: str) -> Any:
    return importlib.import_module(name)


def count_tokens(text: str) -> int:
    """Counts with cl100k_base, the tokenizer of GPT-4. It comes with litellm, so nothing is downloaded."""
    encoding = module("litellm.litellm_core_utils.default_encoding").encoding
    return len(encoding.encode(text, disallowed_special=()))
