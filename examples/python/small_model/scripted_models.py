"""Model objects that are scripts and not language models: the teacher, and baselines that give a score its scale."""

import random

from forkflush.model import Request
from plain_text import EMPTY, SEPARATOR, SHELVES, to_json

ALL_SHELVES = [str(number) for number in range(1, SHELVES + 1)]
UNKNOWN_ITEM = "?"


class ScriptedExpert:
    """Answers from the short prompt alone, so it knows no more than its pupil will.

    It spoils a share `slips` of its commands, so that the turns after those show how to go on from a wrong answer.
    """

    name = "scripted-expert"

    def __init__(self, slips: float = 0.0) -> None:
        self.slips = slips

    def reply(self, request: Request) -> str:
        system, user = request.messages
        has_record = system["content"] == "state"
        *lines, event = user["content"].split(SEPARATOR)
        stock: dict[str, str] = {}
        if has_record:
            words = lines.pop(0).split()
            stock = dict(zip(words[::2], words[1::2], strict=False))
        patch = []
        for line in lines:
            changes = changes_in(line)
            stock.update(changes)
            patch += [f"{shelf} {item}" for shelf, item in changes.items()]
            if not has_record:
                note_forgotten_item(line, stock)
        command = answer(event, {shelf: item for shelf, item in stock.items() if item != EMPTY})
        rng = random.Random(request.seed)
        if rng.random() < self.slips:
            command = spoil(command, rng)
        return to_json(SEPARATOR.join([*patch, command]) if has_record else command)


class ScriptedNoMemory:
    """Stores each delivery on a random shelf, and otherwise waits. Always waiting would score 0."""

    name = "scripted-no-memory"

    def reply(self, request: Request) -> str:
        verb, subject = request.messages[-1]["content"].split(SEPARATOR)[-1].split()
        if verb == "Store":
            return to_json(f"store {subject} {random.Random(request.seed).choice(ALL_SHELVES)}")
        return to_json("wait")


def changes_in(line: str) -> dict[str, str]:
    """What a result says has changed, by shelf. Noise and wrong answers change nothing."""
    match line.split():
        case [item, "on", shelf]:
            return {shelf: item}
        case [_, "left", shelf]:
            return {shelf: EMPTY}
        case [item, "left", source, "on", target]:
            return {source: EMPTY, target: item}
    return {}


def note_forgotten_item(line: str, stock: dict[str, str]) -> None:
    """Marks a shelf as full if a wrong answer shows that it holds an item whose delivery has left the window."""
    match line.split():
        case ["Wrong:", shelf, "in", "use"] if stock.get(shelf, EMPTY) == EMPTY:
            stock[shelf] = UNKNOWN_ITEM


def answer(event: str, stock: dict[str, str]) -> str:
    verb, subject = event.split()
    free_shelf = next(shelf for shelf in ALL_SHELVES if shelf not in stock)
    if verb == "Store":
        return f"store {subject} {free_shelf}"
    for shelf, item in stock.items():
        if verb == "Ship" and item == subject:
            return f"ship {item} {shelf}"
        if verb == "Empty" and shelf == subject and item != UNKNOWN_ITEM:
            return f"move {item} {shelf} {free_shelf}"
    return "wait"


def spoil(command: str, rng: random.Random) -> str:
    if command == "wait" or rng.random() < 0.5:
        return "wait"
    return f"{command.rpartition(' ')[0]} {rng.choice(ALL_SHELVES)}"
