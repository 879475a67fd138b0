"""The examples of the README and of the pages on sandboxes print what their comments say."""

import re
from pathlib import Path

import pytest


def examples():
    for page in ["README.md", "docs/guides/python-package.md", "docs/reference/live.md"]:
        text = (Path(__file__).parents[3] / page).read_text(encoding="utf-8")
        for number, code in enumerate(re.findall(r"```python\n(.*?)```", text, re.DOTALL)):
            yield pytest.param(code, id=f"{page}-{number}")


@pytest.mark.parametrize("code", list(examples()))
def test_an_example_prints_what_its_comments_say(code, capsys):
    exec(code, {})  # noqa: S102
    printed = [line for line in capsys.readouterr().out.splitlines() if line]
    assert printed == re.findall(r"print\(.*  # (.*)", code)
