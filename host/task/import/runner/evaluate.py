"""Calls an OpenEvolve evaluator, and prints its result as a verdict.

Usage: evaluate.py EVALUATOR PROGRAM [METRIC THAT DOES NOT COUNT]...
"""

import contextlib
import importlib.util
import json
import math
import numbers
import os
import sys
import traceback
from typing import Any

import stand_ins


def is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and not math.isnan(value)


def score_of(metrics: dict[str, Any], features: list[str]) -> float:
    if "combined_score" in metrics:
        return float(metrics["combined_score"])
    values = {name: float(value) for name, value in metrics.items() if is_number(value)}
    counted = [value for name, value in values.items() if name not in features] or list(values.values())
    return sum(counted) / len(counted) if counted else math.nan


def evaluate(evaluator_path: str, program_path: str) -> Any:
    sys.path.insert(0, os.path.dirname(evaluator_path))
    spec = importlib.util.spec_from_file_location("evaluator", evaluator_path)
    assert spec is not None and spec.loader is not None
    evaluator = sys.modules["evaluator"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(evaluator)
    return evaluator.evaluate(os.path.abspath(program_path))


def verdict_on(result: Any, features: list[str]) -> dict[str, Any]:
    metrics, artifacts = getattr(result, "metrics", result), getattr(result, "artifacts", {})
    if not isinstance(metrics, dict):
        return {"valid": False, "feedback": f"the evaluator returned {type(result).__name__}, not metrics"}
    score = score_of(metrics, features)
    lines = [
        ", ".join(f"{name} {value:.6g}" if is_number(value) else f"{name} {value}" for name, value in metrics.items())
    ]
    feedback = "\n".join(lines + [f"{name}: {value}" for name, value in artifacts.items()])
    # Evaluators give a failure the score 0, which must not beat a valid score below that.
    has_failed = score == 0 and isinstance(metrics.get("error"), str) and metrics["error"] != ""
    if has_failed or not math.isfinite(score):
        return {"valid": False, "feedback": feedback}
    return {"score": score, "feedback": feedback}


def main() -> None:
    evaluator_path, program_path, *features = sys.argv[1:]
    stand_ins.install()
    try:
        with contextlib.redirect_stdout(sys.stderr):
            verdict = verdict_on(evaluate(evaluator_path, program_path), features)
    except (Exception, SystemExit) as error:  # noqa: BLE001 - any failure is the verdict
        traceback.print_exc()
        verdict = {"valid": False, "feedback": f"{type(error).__name__}: {error}"}
    print(json.dumps(verdict))


main()
