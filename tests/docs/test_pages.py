"""What holds for every page."""

import importlib
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import click
import pytest

from tests.docs import command_lines
from tests.docs.pages import BLOCKS, COVERED, PAGES, ROOT, blocks, covers_each

each_page = pytest.mark.parametrize("page", PAGES.values(), ids=str)

# Tests elsewhere that read these blocks from the page, by its name and their language.
ELSEWHERE = {
    ("deleting.md", "text"): "tests/teardown/test_verdicts.py",
    ("upgrades.md", "text"): "tests/upgrade/test_readiness.py",
    ("first-cluster.md", "text"): "tests/package/test_installed.py",
    ("permissions.md", "json"): "tests/doctor/test_permissions.py",
    ("permissions.md", "yaml"): "tests/doctor/test_permissions.py",
}


def test_every_block_is_covered():
    for path in Path(__file__).parent.glob("test_*.py"):
        importlib.import_module(f"tests.docs.{path.stem}")
    left = [str(each) for each in BLOCKS if each not in COVERED and (each.page, each.language) not in ELSEWHERE]
    assert left == [], "give each a test in tests/docs, with @covers"


@pytest.mark.parametrize(("page", "language"), ELSEWHERE)
def test_a_test_elsewhere_still_reads_its_page(page, language):
    assert blocks(language, page)
    assert page in (ROOT / ELSEWHERE[page, language]).read_text()


@covers_each([each for each in blocks("sh") if command_lines.is_understood(each.text)])
def test_command_lines_parse(block):
    subprocess.run(["sh", "-n"], input=block.text, text=True, check=True)
    command_lines.check(block.text)


@pytest.mark.parametrize(
    "script",
    [
        "eksready docter prod",
        "eksready heal prod --allow replace-nodes",
        "eksready apply --dry-run",
        "true && A=b eksready doctor prod --live > out",
        'eval "$(eksready sandbox up --scenario none)"',
        "eksready sandbox run -- sh -c 'eksready check'",
        "make tset",
        "pip install '.[cdk]'",
        "cdktf deploy --app 'python main.py smallest'",
        "aws eks create-access-entry --cluster-name prod",
    ],
)
def test_a_wrong_command_line_is_caught(script):
    with pytest.raises((AssertionError, click.UsageError)):
        command_lines.check(script)


@each_page
def test_commands_in_the_text_parse(page):
    for code in page.code:
        # Prose leaves out arguments, commands.md gives synopses, and one message starts like a command.
        if re.match(r"(eksready|make|pip) ", code) and not re.search(r" \[[A-Z]|STEP|^eksready is ", code):
            with suppress(click.MissingParameter):
                command_lines.check(code)


@each_page
def test_links_resolve(page):
    for link in (each for each in page.links if not re.match(r"https?://", each)):
        path, _, anchor = link.partition("#")
        target = page.path.parent / path if path else page.path
        assert target.exists(), link
        assert not anchor or anchor in PAGES[target.name].anchors, link


@each_page
def test_paths_in_the_repository_exist(page):
    folders = "eksready|constructs|sandbox|stacks|tests|demo|bench|acceptance|docs"
    named = [each for each in page.code if re.fullmatch(rf"({folders})/([\w/-]*(\.\w+|/))?", each)]
    assert [each for each in named if not (ROOT / each).exists()] == []


def test_every_page_is_linked_from_another():
    linked = {Path(link.partition("#")[0]).name for page in PAGES.values() for link in page.links}
    assert PAGES.keys() - linked <= {"README.md"}
