"""The manual's links lead somewhere, and its table of contents has every page."""

import re

import pytest
from pages import PAGES, REPOSITORY, prose_of

CONTENTS = "docs/README.md"


def anchors_of(page):
    """The anchors that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """Each link into the repository, as a path from its root and an anchor."""
    links = []
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page))):
        if not target.startswith("https://"):
            path, _, anchor = target.partition("#")
            file = (REPOSITORY / page).parent / path if path else REPOSITORY / page
            links.append((file.resolve().relative_to(REPOSITORY.resolve()).as_posix(), anchor))
    return links


@pytest.mark.parametrize("page", PAGES)
def test_each_link_leads_to_a_file_and_a_heading(page):
    broken = []
    for path, anchor in links_of(page):
        if not (REPOSITORY / path).exists() or (anchor and anchor not in anchors_of(path)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_table_of_contents_has_every_page():
    listed = {path for path, _ in links_of(CONTENTS)}
    assert set(PAGES) - listed <= {"README.md", CONTENTS}
