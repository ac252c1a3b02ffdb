"""`make demo`, against what the README shows of it."""

import subprocess
import sys

import pytest

from tests.docs.pages import ROOT, covers


@pytest.mark.sandbox
@covers(block="README.md: 1. eksready check on a plan")
def test_the_demo_prints_the_readmes_lines_in_order(block):
    done = subprocess.run([sys.executable, ROOT / "demo/run.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    printed = iter(done.stdout.splitlines())
    assert [line for line in block.lines if line.strip() != "..." and line not in printed] == [], done.stdout
