"""The action runs in jobs that hold credentials, so it installs no version that this commit does not name."""

import os
import subprocess
import tomllib
from importlib import metadata
from pathlib import Path

import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
BACKEND = [Requirement(each) for each in PROJECT["build-system"]["requires"]]
RUNNERS = [
    {
        "python_version": version,
        "python_full_version": f"{version}.0",
        "sys_platform": system.lower(),
        "platform_system": system,
    }
    for version in (each.rpartition(" ")[2] for each in PROJECT["project"]["classifiers"] if "Python :: 3." in each)
    for system in ("Linux", "Darwin")
]


def applies(requirement, extra):
    return not requirement.marker or any(requirement.marker.evaluate({**each, "extra": extra}) for each in RUNNERS)


def test_every_package_that_the_action_installs_is_pinned():
    lines = [line for line in (ROOT / "constraints.txt").read_text().splitlines() if line and line[0] != "#"]
    pins = {canonicalize_name(name): version for name, version in (line.split("==") for line in lines)}
    pending, seen = [*map(Requirement, PROJECT["project"]["dependencies"]), *BACKEND], set()
    while pending:
        wanted = pending.pop()
        name = canonicalize_name(wanted.name)
        assert name in pins, f"constraints.txt does not pin {name}"
        assert pins[name] in wanted.specifier
        for extra in {"", *wanted.extras}:
            if (name, extra) not in seen:
                seen.add((name, extra))
                pending += [x for x in map(Requirement, metadata.requires(name) or ()) if applies(x, extra)]
    assert ("botocore", "") in seen


def test_each_install_uses_the_pins_and_no_isolated_build(tmp_path):
    python = tmp_path / "eksready-action/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text('#!/bin/sh\necho "$@"\n')
    python.chmod(0o755)
    script = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][0]["run"]
    env = {**os.environ, "RUNNER_TEMP": str(tmp_path), "GITHUB_ACTION_PATH": "/action", "INPUT_PYTHON": "true"}
    calls = subprocess.run(["bash", "-ec", script], env=env, capture_output=True, text=True, check=True).stdout
    pinned = "--only-binary :all: --constraint /action/constraints.txt "
    assert [each.partition(pinned)[2] for each in calls.splitlines()] == [
        " ".join(each.name for each in BACKEND),
        "--no-build-isolation /action",
    ]
