"""What evaluators use of the openevolve package. The rest of it drives a search, which forkflush does itself."""

from .evaluation_result import EvaluationResult

__all__ = ["EvaluationResult"]
