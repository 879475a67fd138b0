"""LLMLingua as a context: a small language model drops the most predictable parts of the history until it fits the cap.

pip install llmlingua==0.2.2 transformers==4.57.6

forkflush.run("warehouse", model=..., context=LLMLingua(), prompt_cap=1800, policy="single")
"""

import functools
from typing import Any
from unittest import mock

from forkflush.context import Message, PromptCap, Turn
from llmlingua import PromptCompressor  # type: ignore[import-not-found, import-untyped, unused-ignore]
from transformers import DynamicCache  # type: ignore[import-not-found, unused-ignore]


class Compressor(PromptCompressor):  # type: ignore[misc, unused-ignore]
    """The package's compressor, made to work with a current transformers and without OpenAI's vocabulary."""

    def __init__(self, model: str, device: str) -> None:
        # The package would download OpenAI's vocabulary only to report its savings.
        with mock.patch("tiktoken.encoding_for_model"):
            super().__init__(model, device_map=device, model_config={"trust_remote_code": False})
        self.oai_tokenizer = self.tokenizer
        # A turn's own perplexity never changes, and every later turn asks for it.
        self.get_condition_ppl = functools.cache(super().get_condition_ppl)

    def get_ppl(self, *arguments: Any, past_key_values: Any = None, **options: Any) -> Any:
        if isinstance(past_key_values, list):
            past_key_values = DynamicCache.from_legacy_cache(tuple(past_key_values))
        return super().get_ppl(*arguments, past_key_values=past_key_values, **options)


class LLMLingua:
    """Sends the whole history while it fits, and then compresses all of it anew for each turn.

    Like the bundled contexts, it leaves the system message and the view of the present as they are. The package first
    drops whole turns and then single tokens. With `drops_turns=False`, it drops only tokens.
    """

    base = "history"

    def __init__(self, model: str = "openai-community/gpt2", device: str = "cpu", drops_turns: bool = True) -> None:
        self.compressor = Compressor(model, device)
        self.drops_turns = drops_turns

    def prompt(self, turn: Turn) -> list[Message]:
        if turn.cap is None:
            raise ValueError("LLMLingua needs a size to compress to; give the run one, such as prompt_cap=1800")
        if turn.cap.tokens_left(turn.messages) >= 0:
            return turn.messages
        turns = [f"{earlier.observation}\n{earlier.reply}" for earlier in turn.history]
        compressed = self.compress(turns, turn.cap.tokens_left(with_history(turn, "")), turn.cap)
        # The package only aims at its target. What is over is taken from the oldest end.
        while compressed and turn.cap.tokens_left(with_history(turn, compressed)) < 0:
            compressed = compressed.partition(" ")[2]
        return with_history(turn, compressed)

    def compress(self, turns: list[str], room: int, cap: PromptCap) -> str:
        whole = "\n\n".join(turns)
        # `room` is in the cap's tokens, but the package's target is in the tokens of its own model.
        size = cap.room - cap.tokens_left([{"role": "user", "content": whole}])
        target = room * self.compressor.get_token_length(whole) // size
        if target <= 0:
            return ""
        result = self.compressor.compress_prompt(turns, target_token=target, use_context_level_filter=self.drops_turns)
        return str(result["compressed_prompt"])


def with_history(turn: Turn, history: str) -> list[Message]:
    system, *_, present = turn.messages
    return [
        system,
        {"role": "user", "content": f"# Your earlier turns, compressed\n\n{history}\n\n{present['content']}"},
    ]
