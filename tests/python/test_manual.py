"""The examples of docs/python-package.md print what their comments say."""

import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/python-package.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("number", range(PAGE.count("```python")))
def test_an_example_prints_what_its_comments_say(number, capsys):
    code = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)[number]
    exec(code, {})  # noqa: S102
    printed = [line for line in capsys.readouterr().out.splitlines() if line]
    assert printed == re.findall(r"print\(.*  # (.*)", code)
