"""The manual's sample of a fix in your own code, from a real plan to the action's annotation."""

import textwrap
from contextlib import chdir

from eksready.commands.github import annotations
from tests.check.builders import run
from tests.check.source import roots
from tests.docs.pages import covers


@covers(block="pull-requests.md: before_compute")
def test_the_sample_of_a_fix_is_real(block, sandbox, tmp_path, capsys):
    roots.write(tmp_path, {"main.tf": roots.call(roots.addons("vpc-cni = {}"), source="./eks")})
    roots.plan(sandbox(), tmp_path)
    (tmp_path / ".git").mkdir()
    with chdir(tmp_path):
        assert textwrap.indent(block.text, "  ") in run("check", "plan.json").stdout
        annotations.annotate(roots.check(tmp_path)["findings"], str(tmp_path))
    assert "::error file=main.tf,line=5," in capsys.readouterr().out
