"""Connects a strategy object to a run. `host/search/strategies/object.rs` is the other side."""

from random import Random
from typing import Any

from . import _arguments, _native, _objects
from ._files import Files
from .errors import InvalidError
from .strategy import Ask, Branch, Extend, Program, Question, Start, Stop, View


class StrategyAdapter(_objects.Adapter):
    """Builds the `View` that a strategy is shown, and checks and encodes the strategy's decisions."""

    def __init__(self, target: object, host: _native.Host) -> None:
        super().__init__(target, "policy", "next")
        self._host = host
        # The run sends only what has changed, so the programs and branches are kept between calls.
        self._programs: list[Program] = []
        self._branches: dict[int, Branch] = {}

    def policy(self) -> dict[str, object]:
        """Returns the strategy's settings, with the keys of a policy's file."""
        name = self.name
        branches = _objects.count(f"{name}.branches", self.setting("branches", 4), least=1)
        models = _arguments.items(f"{name}.models", self.setting("models", ()))
        return {
            "strategy": "python",
            "branches": branches,
            "branch_turns": _objects.optional_count(f"{name}.branch_turns", self.setting("branch_turns", 8)),
            "branch_share": _objects.finite(f"{name}.branch_share", self.setting("branch_share", 1 / branches)),
            "tell_branches": _objects.flag(f"{name}.tell_branches", self.setting("tell_branches", True)),
            "models": [_arguments.text(f"each of {name}.models", model) for model in models],
        }

    def respond(self, call: _objects.Call) -> object:
        result = self.target.next(self._updated_view(call.argument))
        decisions = _arguments.items(f"the result of {self.name}.next", result)
        return [self._encode_decision(decision) for decision in decisions]

    def _updated_view(self, update: dict[str, Any]) -> View:
        """Records the new programs and the changed branches, and returns the whole view."""
        for program in update["new_programs"]:
            files = Files(self._host, program.pop("snapshot"))
            self._programs.append(Program(index=len(self._programs), files=files, **program))
        for branch in update["changed_branches"]:
            parent = self._program_at(branch.pop("parent"))
            best = self._program_at(branch.pop("best"))
            self._branches[branch["index"]] = Branch(parent=parent, best=best, **branch)
        return View(
            programs=tuple(self._programs),
            best=self._program_at(update["best"]),
            branches=tuple(self._branches.values()),
            questions=tuple(Question(**question) for question in update["questions"]),
            under_way=update["under_way"],
            vacancies=update["vacancies"],
            budget=update["budget"],
            free_budget=update["free_budget"],
            goal=update["goal"],
            case_names=update["case_names"],
            models=update["models"],
            random=Random(update["seed"]),
        )

    def _program_at(self, index: int | None) -> Program | None:
        return None if index is None else self._programs[index]

    def _encode_decision(self, decision: object) -> dict[str, object]:
        if isinstance(decision, Start):
            return {"start": self._encode_start(decision)}
        if isinstance(decision, Extend):
            turns = _objects.optional_count("Extend.turns", decision.turns, least=1)
            return {"extend": {"branch": _branch_index("Extend.branch", decision.branch), "turns": turns}}
        if isinstance(decision, Stop):
            return {"stop": {"branch": _branch_index("Stop.branch", decision.branch)}}
        if isinstance(decision, Ask):
            question = {
                "text": _arguments.text("Ask.text", decision.text),
                "instructions": _arguments.text("Ask.instructions", decision.instructions),
                "program": self._program_index("Ask.program", decision.program),
            }
            return {"ask": question}
        raise _arguments.wrong_type(f"each decision of {self.name}.next", "a Start, Extend, Stop or Ask", decision)

    def _encode_start(self, start: Start) -> dict[str, object]:
        source = None if start.workspace_of is None else _branch_index("Start.workspace_of", start.workspace_of)
        if start.keep_context and source is None:
            raise InvalidError("Start.keep_context needs a branch whose context to keep", "give it as workspace_of")
        return {
            "parent": self._program_index("Start.parent", start.parent),
            "second_parent": self._program_index("Start.second_parent", start.second_parent),
            "workspace_of": source,
            "keep_context": _objects.flag("Start.keep_context", start.keep_context),
            "brief": None if start.brief is None else _arguments.text("Start.brief", start.brief),
            "turns": _objects.optional_count("Start.turns", start.turns, least=1),
            "model": _objects.optional_count("Start.model", start.model),
            "labels": {name: str(value) for name, value in _objects.mapping("Start.labels", start.labels).items()},
        }

    def _program_index(self, name: str, program: object) -> int | None:
        if program is None:
            return None
        if not isinstance(program, Program):
            raise _arguments.wrong_type(name, "a Program of the view, or None", program)
        if program.index >= len(self._programs) or self._programs[program.index] is not program:
            raise InvalidError(f"{name} is not one of this view's programs", "keep nothing from one call to the next")
        return program.index


def _branch_index(name: str, branch: object) -> int:
    if not isinstance(branch, Branch):
        raise _arguments.wrong_type(name, "a Branch of the view", branch)
    return branch.index
