"""Folders of plans, for the tests of what a pipeline does with them."""

import json
import os
import zipfile
from pathlib import Path

import pytest

from tests.check.builders import TAINTS, addon, cluster, group, plan, run

EARLY, LATE = "2026-01-01T00:00:00Z", "2026-01-02T00:00:00Z"


def one_cluster(name="main", taints=(), **addon_values):
    where = {"cluster_name": name}
    return plan(cluster(name=name), group(taint=list(taints), **where), addon(**where, **addon_values))


GOOD, BAD, HASTY = one_cluster(), one_cluster(taints=TAINTS), one_cluster(timeouts={"create": "5m"})
"""With no finding, an error and a warning."""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


@pytest.fixture
def terraform(tmp_path, monkeypatch):
    """Stands in for `terraform show -json`, of what `save_binary` writes."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/terraform").write_text('#!/bin/sh\ncat "$4.tfstate"\n')
    (tmp_path / "bin/terraform").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")


def save(name, content="", at=None):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str | bytes) else json.dumps(content)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    if at is not None:
        os.utime(path, (at, at))
    return path


def save_binary(name, document, at=None):
    save(f"{name}.tfstate", document)
    with zipfile.ZipFile(name, "w") as archive:
        time = document.get("timestamp")
        archive.writestr("tfplan", b"\xaa\x01\x14" + time.encode() if time else b"")
        archive.writestr("tfstate", "{}")
    if at is not None:
        os.utime(name, (at, at))


def checked(*arguments, stdin=None):
    """The exit status and the JSON report."""
    result = run("check", *arguments, "--format", "json", stdin=stdin)
    assert result.stdout, result.stderr
    return result.exit_code, json.loads(result.stdout)


def names(report):
    return [each["name"] for each in report["plans"]]


def plans_of(entries):
    return [each.get("plan") for each in entries]
