"""Reads the README and the pages of the manual."""

import re
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).parents[3]
PAGES = ["README.md", *sorted(path.relative_to(REPOSITORY).as_posix() for path in REPOSITORY.glob("docs/**/*.md"))]

BLOCK = re.compile(
    r"<!-- test setup\n(?P<setup>.*?)-->"
    r"|(?:<!-- not run: (?P<reason>[^\n]+) -->\n+)?^```(?P<language>[\w,]*)\n(?P<text>.*?)^```",
    re.DOTALL | re.MULTILINE,
)


@dataclass
class Block:
    """A fenced block, or the commands in a `<!-- test setup -->` comment, which count as `sh`."""

    language: str
    text: str
    # From a `<!-- not run: REASON -->` comment before the block.
    reason_not_to_run: str | None = None


def text_of(page):
    return (REPOSITORY / page).read_text(encoding="utf-8")


def blocks_of(page):
    blocks = []
    for found in BLOCK.finditer(text_of(page)):
        if found["setup"] is not None:
            blocks.append(Block("sh", found["setup"]))
        else:
            blocks.append(Block(found["language"], found["text"], found["reason"]))
    return blocks


def prose_of(page):
    """The page without its blocks."""
    return BLOCK.sub("", text_of(page))
