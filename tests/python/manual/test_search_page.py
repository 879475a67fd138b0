"""The examples of docs/guides/python-search.md work, in their order."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[3] / "docs/guides/python-search.md"


def test_the_pages_examples_run():
    examples = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)
    assert len(examples) == 8
    variables = {}
    for example in examples:
        exec(example, variables)  # noqa: S102
