"""`--version`, and completion in the shell."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from eksready.rules import RULES
from tests.support.app import ROOT

# Each typed line, and what Tab makes of it.
LINES = {
    "eksready tear": "eksready teardown",
    "eksready sandbox ins": "eksready sandbox install",
    "eksready sandbox run --scenario fa": "eksready sandbox run --scenario fargate-only",
    "eksready sandbox run -- sh rehe": "eksready sandbox run -- sh rehearse.sh",
    "eksready check --supp": "eksready check --suppressions",
    "eksready check --format sa": "eksready check --format sarif",
    "eksready check pl": "eksready check plan.json",
    "eksready check --lock pl": "eksready check --lock plan.json",
    "eksready lock pl": "eksready lock plan.json",
    "eksready apply -auto-approve pl": "eksready apply -auto-approve plan.json",
    "eksready export mod": "eksready export modules/",
    "eksready heal main --allow rep": "eksready heal main --allow replace-node",
    "eksready explain addon-unsch": "eksready explain addon-unschedulable",
    "eksready doctor pl": "eksready doctor pl",
}


@pytest.fixture
def run(tmp_path):
    def run(*command, text="", **variables):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        env = {"PATH": path, "HOME": str(tmp_path), "TERM": "dumb", "INPUTRC": os.devnull, **variables}
        # In a session of its own, an interactive shell cannot take the terminal.
        return subprocess.run(
            command, cwd=tmp_path, env=env, input=text, capture_output=True, text=True, start_new_session=True
        )

    return run


def test_the_version_is_the_projects(run):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]

    for command in (["eksready"], [sys.executable, "-m", "eksready"]):
        done = run(*command, "--version")
        assert (done.returncode, done.stdout) == (0, f"eksready, version {version}\n")


def test_tab_completes_in_bash(run, tmp_path):
    (tmp_path / "plan.json").touch()
    (tmp_path / "rehearse.sh").touch()
    (tmp_path / "modules").mkdir()
    setup = 'eval "$(_EKSREADY_COMPLETE=bash_source eksready)"'
    assert setup in (ROOT / "docs/commands.md").read_text()
    # Tab, then Ctrl-A and `echo`, so that the line is printed and not run.
    keys = "".join(f"{line}\t\x01echo \n" for line in LINES)

    done = run("bash", "--norc", "-i", text=f"{setup}\n{keys}")

    assert done.stdout.splitlines() == list(LINES.values()), done.stderr


@pytest.mark.parametrize(("shell", "position"), [("zsh", "2"), ("fish", "")])
def test_other_shells_get_a_script_and_every_rule(run, shell, position):
    script = run("eksready", _EKSREADY_COMPLETE=f"{shell}_source").stdout
    reply = run("eksready", _EKSREADY_COMPLETE=f"{shell}_complete", COMP_WORDS="eksready explain ", COMP_CWORD=position)

    assert f"_EKSREADY_COMPLETE={shell}_complete" in script
    assert set(RULES) <= set(reply.stdout.replace(",", " ").split())


@pytest.mark.parametrize("line", ["eksready ", "eksready explain "])
def test_completion_loads_no_heavy_library(run, line):
    request = {"_EKSREADY_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}

    done = run("eksready", **request, PYTHONPROFILEIMPORTTIME="1")

    loaded = {each.rpartition("|")[2].strip() for each in done.stderr.splitlines()}
    assert done.stdout.startswith("plain,")
    assert "click" in loaded
    assert not loaded & {"botocore", "httpx2", "jsii", "jsonschema", "moto"}
