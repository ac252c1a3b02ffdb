"""Reads the manual, and notes which of its code blocks the tests cover."""

import functools
import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def lines(self):
        return self.text.splitlines()

    def is_excerpt_of(self, output):
        """A line of `...` stands for any lines."""
        parts = re.split(r"^ *\.\.\.\n", self.text, flags=re.M)
        return bool(re.search(".*".join(map(re.escape, parts)), output, re.S))


class Page:
    def __init__(self, path):
        self.path, self.name, self.text = path, path.name, path.read_text()
        tokens = MarkdownIt().enable("table").parse(self.text)
        inline = [child for token in tokens for child in token.children or ()]
        self.blocks = [
            Block(self.name, each.map[0] + 1, each.info, each.content)
            for each in tokens
            if each.type in ("fence", "code_block")
        ]
        self.code = [each.content for each in inline if each.type == "code_inline"]
        self.links = [each.attrs["href"] for each in inline if each.type == "link_open"]
        headings = [title.content for opening, title in pairwise(tokens) if opening.type == "heading_open"]
        self.anchors = {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}

    def __str__(self):
        return self.name

    def section(self, heading):
        """The text from this heading to the next."""
        found = re.search(rf"^#+ {re.escape(heading)}\n(.*?)(?=^##+ |\Z)", self.text, re.M | re.S)
        assert found, f"{self} has no section {heading}"
        return found[1]


PAGES = {path.name: Page(path) for path in (ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md")))}
BLOCKS = [block for page in PAGES.values() for block in page.blocks]
COVERED = set()


def rows(text):
    """The cells of each table row, less the headers."""
    bodies = re.findall(r"^\|[-|]+\|\n((?:\|.*\n)+)", text, re.M)
    return [[cell.strip() for cell in line[1:-1].split("|")] for body in bodies for line in body.splitlines()]


def code_in(text):
    return re.findall(r"`([^`]+)`", text)


def keys(text):
    """What the tables have as code in their first column."""
    return [each for row in rows(text) for each in code_in(row[0])]


def blocks(language, page=None):
    return [each for each in BLOCKS if each.language == language and page in (None, each.page)]


def only(name):
    """A block, named as `"PAGE: words that only that block has"`."""
    page, _, words = name.partition(": ")
    matches = [each for each in BLOCKS if each.page == page and words in each.text]
    if len(matches) != 1:
        raise LookupError(f"{len(matches)} blocks match {name!r}")
    return matches[0]


def covers(**wanted):
    """Gives a test its blocks as arguments, each named as for `only`."""
    try:
        found = {argument: only(name) for argument, name in wanted.items()}
    except LookupError as error:
        return functools.partial(_failing, str(error))
    COVERED.update(found.values())
    return pytest.mark.parametrize(tuple(found), [tuple(found.values())], ids=str)


def covers_each(chosen):
    """Runs a test once with each of these as its `block`."""
    COVERED.update(chosen)
    return pytest.mark.parametrize("block", chosen, ids=str)


def _failing(message, _test):
    # An error at import would stop the whole run.
    def fail():
        pytest.fail(message)

    return fail
