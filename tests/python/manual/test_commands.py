"""The commands in the manual work, and print what it shows.

A page's `sh` and `console` blocks run in their order as one bash script, in an empty folder. Commands that only prepare
for them stand in a `<!-- test setup -->` comment, where `$REPOSITORY` is the checkout. A block that cannot run here has
a `<!-- not run: REASON -->` comment before it, and only its command names and flags are checked.
"""

import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import scripted_server
from pages import PAGES, REPOSITORY, blocks_of, prose_of

# Tests in tests/e2e run these two, and also check the task that each one builds.
RUN_BY_CARGO = ["docs/guides/own-task.md", "docs/guides/submitted-code.md"]
COMMAND_LANGUAGES = ("sh", "console")
OUTPUT_BEGINS, OUTPUT_ENDS = "<<output>>", "<</output>>"
# A run's id is drawn at random, and a date is the day's.
VARIES = re.compile(r"\b[0-9a-f]{8}\b(?<!\.\d{8})|\d{4}-\d\d-\d\d \d\d:\d\d")


def runnable_blocks(page):
    return [block for block in blocks_of(page) if block.language in COMMAND_LANGUAGES and not block.reason_not_to_run]


def exchanges(console_text):
    """Each command of a `console` block, with the output that is shown for it."""
    return re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", console_text, re.MULTILINE)


def script_of(page):
    """The page's commands as a script, and the outputs that it shows, in order."""
    lines, shown_outputs = [], []
    for block in runnable_blocks(page):
        if block.language == "sh":
            lines.append(block.text)
            continue
        for command, shown in exchanges(block.text):
            lines += [f"echo '{OUTPUT_BEGINS}'", command, f"echo '{OUTPUT_ENDS}'"]
            shown_outputs.append(shown)
    return "\n".join(lines), shown_outputs


def agrees(shown, printed):
    """Whether the printed text is the shown one. A line of just `…` stands for any lines, and another `…` for any text."""
    pattern = ""
    for line in VARIES.sub("ID", shown).splitlines():
        if line.strip() == "…":
            pattern += r"(?:.*\n)*"
        else:
            pattern += ".*".join(map(re.escape, line.rstrip().split("…"))) + r" *\n"
    return re.fullmatch(pattern, VARIES.sub("ID", printed)) is not None


def sealed_environment(server):
    """It has no provider's key, and no secret, so that generated cases are the same for all."""
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
    environment["PATH"] = f"{Path(__file__).parent / 'bin'}{os.pathsep}{os.environ['PATH']}"
    environment.update(REAL_FORKFLUSH=shutil.which("forkflush"), SCRIPTED_SERVER=server)
    environment.update(REPOSITORY=str(REPOSITORY), FORKFLUSH_SECRET="none")
    for role in ("AUTHOR", "COMMITTER"):
        environment.update({f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.org"})
    return environment


@pytest.mark.parametrize("page", [page for page in PAGES if page not in RUN_BY_CARGO and runnable_blocks(page)])
def test_the_commands_of_a_page_succeed_and_print_what_it_shows(page):
    script, shown_outputs = script_of(page)
    report_failure = "trap 'echo \"this command failed: $BASH_COMMAND\"' ERR\n"
    with scripted_server.serving() as server:
        ran = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", report_failure + script],
            env=sealed_environment(server),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=1200,
            check=False,
        )
    assert ran.returncode == 0, ran.stdout[-3000:]
    printed_outputs = re.findall(f"{OUTPUT_BEGINS}\n(.*?){OUTPUT_ENDS}", ran.stdout, re.DOTALL)
    for shown, printed in zip(shown_outputs, printed_outputs, strict=True):
        assert agrees(shown, printed), f"the page shows:\n{shown}\nbut the command printed:\n{printed}"


@functools.cache
def help_of(*command):
    return subprocess.run(["forkflush", *command, "--help"], capture_output=True, encoding="utf-8", check=True).stdout


def unknown_flags(line):
    """The flags of a line such as `forkflush runtime install python --from FILE` that its command lacks."""
    words = re.split(r" -- | [|&>#]", re.sub(r"'[^']*'|\"[^\"]*\"", "TEXT", line))[0].split()[1:]
    has_subcommand = len(words) > 1 and f"\n  {words[1]} " in help_of(words[0]).partition("Commands:")[2]
    known = re.findall(r"--[\w-]+", help_of(*words[: 2 if has_subcommand else 1]))
    return [word for word in words if word.startswith("--") and word.partition("=")[0] not in known]


@pytest.mark.parametrize("page", [page for page in PAGES if page != "docs/reference/commands.md"])
def test_the_commands_that_are_not_run_exist_with_their_flags(page):
    lines = re.findall(r"`(forkflush [a-z][^`]*)`", prose_of(page))
    for block in blocks_of(page):
        if block.reason_not_to_run:
            lines += re.findall(r"(?:^|\$ |-- )(forkflush [a-z].*)", block.text.replace("\\\n", ""), re.MULTILINE)
    for line in lines:
        assert unknown_flags(line) == [], line


def test_an_output_that_differs_and_a_flag_that_is_missing_are_noticed():
    printed = "run  0badcafe, finished\nstart  1\nbest  2.5\n"
    assert agrees("run  c48243e1, …\n…\nbest  2.5\n", printed)
    assert not agrees("run  c48243e1, …\n…\nbest  2.6\n", printed)
    assert not agrees("run  c48243e1, …\nbest  2.5\n", printed)
    assert unknown_flags("forkflush runtime install python --from FILE --form FILE") == ["--form"]
