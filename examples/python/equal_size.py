"""How many of the warehouse's facts does each context keep in a prompt of 1,800 tokens?

The agent is a script that remembers the stock by itself, so every context sees the same episode. This measures what is
left in the prompts, and says nothing of how well a model would answer. It has llmlingua_context.py's requirements.
"""

import argparse
import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass

import forkflush
from forkflush.context import Context, Message, Turn
from forkflush.model import Reply, Request
from llmlingua_context import LLMLingua


@dataclass(frozen=True)
class Measurement:
    tokens: int
    in_stock: int
    in_prompt: int


def states_fact(prompt: str, item: str, shelf: int) -> bool:
    """Whether a line has the item's whole name close to the number of the shelf that it is on now."""
    return re.search(rf"{item}\b.{{0,40}}\b{shelf}\b|\b{shelf}\b.{{0,40}}{item}\b", prompt) is not None


class Storekeeper:
    """Answers every event rightly, and measures each prompt that it is sent."""

    def __init__(self, count_tokens: Callable[[str], int]) -> None:
        self.count_tokens = count_tokens
        self.shelves: dict[int, str] = {}
        self.measurements: list[Measurement] = []

    def reply(self, request: Request) -> Reply:
        prompt = "\n".join(message["content"] for message in request.messages)
        kept = sum(states_fact(prompt, item, shelf) for shelf, item in self.shelves.items())
        tokens = self.count_tokens(prompt)
        self.measurements.append(Measurement(tokens, len(self.shelves), kept))

        before = dict(self.shelves)
        reply: dict[str, object] = {"action": [{"tool": "act", "command": self.answer(prompt.splitlines()[-1])}]}
        if "state_patch" in request.messages[0]["content"]:
            changed = sorted({shelf for shelf, _ in before.items() ^ self.shelves.items()})
            reply["state_patch"] = {"shelves": {shelf: self.shelves.get(shelf) for shelf in changed}}
        text = json.dumps(reply)
        return Reply(text, input_tokens=tokens, output_tokens=self.count_tokens(text))

    def answer(self, event: str) -> str:
        if delivery := re.search(r"Store (\S+) on one of shelves (\d+)", event):
            # Skip the first shelf that the event names, or the event's own words would count as the fact.
            return f"store {delivery[1]} {self.put(delivery[1], int(delivery[2]) + 1)}"
        for shelf, item in self.shelves.items():
            if event.endswith(f"Ship {item}."):
                del self.shelves[shelf]
                return f"ship {item} {shelf}"
            if event.endswith(f"Empty shelf {shelf}."):
                command = f"move {item} {shelf} {self.put(item, 100)}"
                del self.shelves[shelf]
                return command
        return "wait"

    def put(self, item: str, shelf: int) -> int:
        """Puts the item on the first empty shelf from `shelf` on, and returns that shelf."""
        while shelf in self.shelves:
            shelf += 1
        self.shelves[shelf] = item
        return shelf


class OnlyAt:
    """A context that calls a slow context only in the turns that are reported. The script needs no history."""

    def __init__(self, context: Context, numbers: list[int]) -> None:
        self.context = context
        self.seconds = dict.fromkeys(numbers, 0.0)

    def prompt(self, turn: Turn) -> list[Message]:
        if turn.number not in self.seconds:
            return [turn.messages[0], turn.messages[-1]]
        start = time.process_time()
        messages = list(self.context.prompt(turn))
        self.seconds[turn.number] = time.process_time() - start
        return messages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cap", type=int, default=1800)
    parser.add_argument("--turns", type=int, nargs="+", default=[25, 50, 100], help="the turns to report")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only-tokens", action="store_true", help="LLMLingua drops no whole turns")
    options = parser.parse_args()

    llmlingua = LLMLingua(drops_turns=not options.only_tokens)
    sampled = OnlyAt(llmlingua, options.turns)
    contexts: dict[str, str | Context] = {"state": "state", "window": "window", "llmlingua": sampled}
    task = f"warehouse:length={max(options.turns)}:changes=0"
    for name, context in contexts.items():
        agent = Storekeeper(llmlingua.compressor.get_token_length)
        budget = f"{max(options.turns)}turns"
        forkflush.run(
            task,
            model=agent,
            context=context,
            prompt_cap=options.cap,
            policy="single",
            budget=budget,
            seed=options.seed,
        )
        for number in options.turns:
            seen = agent.measurements[number - 1]
            took = f", {sampled.seconds[number]:.1f} CPU-seconds" if context is sampled else ""
            print(f"{name}, turn {number}: {seen.tokens} tokens, {seen.in_prompt} of {seen.in_stock} facts{took}")


if __name__ == "__main__":
    main()
