"""Short prompts and plain replies, for a model whose tokenizer has no braces and whose every token costs CPU time.

    context   prompt                                                reply
    state     1 bolt-1234 | gear-9871 on 2 | Ship bolt-1234         2 gear-9871 | ship bolt-1234 1
    window    bolt-1234 on 1 | gear-9871 on 2 | Ship bolt-1234      ship bolt-1234 1

Under `state`, a prompt begins with the run's state record, and a reply begins with a patch to it. Nothing here knows
what is on a shelf: words are only dropped or put into another syntax.
"""

import json
import re

from forkflush.context import Turn
from forkflush.model import Message

SHELVES = 8
SEPARATOR = " | "
EMPTY = "empty"

# The text to drop: the harness's headings, its echo of the last command, an event's number and kind, and fixed phrases.
BOILERPLATE = re.compile(
    r"^# .*|^1\. act .*|^Event \d+: \w+\.|^Right:|^The warehouse is empty\."
    r"| on one of shelves .*| that is not what the event asked for\.| Nothing changed\."
)
FILLER_WORDS = {"a", "and", "has", "is", "its", "of", "shelf", "the", "was"}

SHELF = f"[1-{SHELVES}]"
PATCH_ENTRY = re.compile(rf"({SHELF}) (\S+)")
COMMAND = re.compile(rf"wait|(store|ship) \S+ {SHELF}|move \S+ {SHELF} {SHELF}")
# The command that stands for an unreadable reply. It is well formed, but no item has this name. After a malformed
# command, the warehouse would ask again, and greedy decoding would never get past the event.
ALWAYS_WRONG = "ship unreadable 1"


class ShortContext:
    """A context object: the bundled `state` or `window`, with the same words dropped from either.

    The rules are left out, since fine-tuning teaches them. A window's earlier events and replies are left out too,
    since the result of each says what it changed. Noise stays.
    """

    def __init__(self, base: str) -> None:
        self.base = base

    def prompt(self, turn: Turn) -> list[Message]:
        parts = []
        if turn.state is not None:
            entries = sorted(turn.state["shelves"].items())
            parts.append(" ".join(f"{shelf} {item}" for shelf, item in entries) or EMPTY)
            lines = turn.observation.splitlines()
        else:
            observations = [message["content"] for message in turn.messages if message["role"] == "user"]
            lines = "\n".join(observations).splitlines()
        *earlier_lines, event = lines
        parts += [shorten(line) for line in earlier_lines if not line.startswith("Event ")]
        parts.append(shorten(event))
        text = SEPARATOR.join(part for part in parts if part)
        # A prompt must have a system message. This one tells the scripted expert its context, and T5 is not given it.
        return [{"role": "system", "content": self.base}, {"role": "user", "content": text}]


def shorten(line: str) -> str:
    words = BOILERPLATE.sub("", line).replace(".", "").split()
    return " ".join(word for word in words if word not in FILLER_WORDS)


def to_json(plain: str) -> str:
    """Turns a plain reply into the JSON that a run reads. An unreadable reply patches nothing, and answers wrongly."""
    *entries, command = plain.split(SEPARATOR)
    matches = [match for entry in entries if (match := PATCH_ENTRY.fullmatch(entry))]
    if len(matches) < len(entries) or not COMMAND.fullmatch(command):
        matches, command = [], ALWAYS_WRONG
    # The journal keeps the model's own words as the reasoning, which no prompt shows.
    reply: dict[str, object] = {"reasoning": plain}
    if matches:
        reply["state_patch"] = {"shelves": {match[1]: None if match[2] == EMPTY else match[2] for match in matches}}
    reply["action"] = [{"tool": "act", "command": command}]
    return json.dumps(reply)


def from_json(reply: str) -> str:
    """The plain form of a reply in the table of turns."""
    fields = json.loads(reply)
    patch = fields.get("state_patch", {}).get("shelves", {})
    entries = [f"{shelf} {item or EMPTY}" for shelf, item in patch.items()]
    return SEPARATOR.join([*entries, fields["action"][0]["command"]])
