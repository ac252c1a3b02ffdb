"""Files, pipes and limits as a shell sets them up."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from eksready.commands.export import folder
from eksready.commands.export.files import File
from eksready.reports.markdown import MARKER
from tests.check.builders import PLANS, run

# Under this limit Python would leave its bytecode cut off, for every later run to trip on.
FULL_DISK = "export PYTHONDONTWRITEBYTECODE=1; trap '' XFSZ; ulimit -f 1"


@pytest.fixture(autouse=True)
def _beside_a_plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(PLANS / "soft-taint.json", "plan.json")


def shell(line):
    """`$E` is eksready."""
    env = {**os.environ, "E": f"{sys.executable} -m eksready"}
    done = subprocess.run(["bash", "-c", line], env=env, capture_output=True, text=True, timeout=60)
    assert "Traceback" not in done.stderr
    return done


def test_a_report_is_added_to_a_log_that_a_stream_leads_to(tmp_path):
    targets = ("/dev/stdout", "out", "/dev/stderr", "/dev/fd/3", ">(cat >piped)")
    outputs = " ".join(f"--output markdown={each}" for each in targets)
    mark = "mark() { for n in 1 2 3; do echo $1 >&$n; done; }"
    shell(f"{mark}; (mark earlier; $E check plan.json {outputs}; wait $!; mark later) >>out 2>err 3>third")
    for name, reports in {"out": 2, "err": 1, "third": 1}.items():
        first, *middle, last = (tmp_path / name).read_text().splitlines()
        assert (first, middle.count(MARKER), last) == ("earlier", reports, "later")
    assert (tmp_path / "piped").read_text().startswith(MARKER)


def test_a_replaced_report_keeps_its_mode_and_its_link(tmp_path):
    (tmp_path / "private").touch(mode=0o600)
    (tmp_path / "link").symlink_to("private")
    run("check", "plan.json", "--output", "json=link")
    assert json.loads((tmp_path / "private").read_text())["findings"] == []
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600


def test_a_report_does_not_replace_its_plan(tmp_path):
    result = run("check", "plan.json", "--output", "json=./plan.json")
    assert (result.exit_code, "would replace" in result.stderr) == (2, True)
    assert (tmp_path / "plan.json").read_bytes() == (PLANS / "soft-taint.json").read_bytes()


def test_a_full_disk_loses_neither_the_old_report_nor_the_new_one(tmp_path):
    (tmp_path / "old.sarif").write_text("old")
    done = shell(f"{FULL_DISK}; $E check plan.json --output sarif=old.sarif --output json=/dev/stderr")
    assert (done.returncode, (tmp_path / "old.sarif").read_text()) == (2, "old")
    assert "old.sarif cannot be written" in done.stderr
    assert "No errors" in done.stdout
    assert "schema_version" in done.stderr
    assert sorted(each.name for each in tmp_path.iterdir()) == ["old.sarif", "plan.json"]


def test_a_full_disk_leaves_a_lock_file_as_it_was(tmp_path):
    (tmp_path / "lock").write_text("old")
    save = "import pathlib, eksready.sources.lock as x; x.save(x.Lock(), pathlib.Path('lock'))"
    done = shell(f'{FULL_DISK}; ulimit -f 0; {sys.executable} -c "{save}" 2>&1 | tail -1')
    assert "InputError: lock cannot be written" in done.stdout
    assert (tmp_path / "lock").read_text() == "old"


def test_a_full_disk_leaves_an_export_whole(tmp_path):
    def contents():
        return {each.name: each.read_bytes() for each in (tmp_path / "out").iterdir()}

    folder.write(tmp_path / "out", {"main.tf": File(b"old"), "gone.tf": File(b"old")})
    before = contents()
    done = shell(f"{FULL_DISK}; $E export --guard-module out")
    assert (done.returncode, "Cannot write the module" in done.stderr) == (2, True)
    assert contents() == before
    assert run("export", "--guard-module", "out").exit_code == 0


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("$E check - <&-", "Standard input is closed"),
        ("$E check - 0>written", "Standard input cannot be read"),
        ("$E check plan.json >&-", "closed"),
        ("ulimit -v 524288; $E check plan.json --lock /dev/zero", "64 MiB"),
    ],
)
def test_a_stream_that_cannot_be_used_is_named(line, words):
    done = shell(line)
    assert (done.returncode, words in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("link", "arguments"),
    [
        ("loop", "check loop"),
        ("loop", "check plan.json --output json=loop"),
        ("loop", "check plan.json --output json=loop/report"),
        ("loop", "check plan.json --lock loop"),
        ("loop", "check plan.json --suppressions loop"),
        ("loop", "lock --file loop"),
        ("loop", "export --guard-module loop"),
        ("loop", "export out --from loop"),
        ("eksready.lock.json", "check plan.json"),
        ("eksready.suppressions.toml", "check plan.json"),
        ("cdk.tf.json", "check ."),
    ],
)
def test_a_looping_link_is_named(tmp_path, link, arguments):
    (tmp_path / link).symlink_to(link)
    result = run(*arguments.split())
    assert (result.exit_code, link in result.stderr) == (2, True)


def test_a_small_plan_needs_little_memory():
    assert shell("ulimit -v 262144; $E check plan.json && $E check - <plan.json").returncode == 0


@pytest.mark.parametrize("source", ["tfplan", "- <tfplan", "<(cat tfplan)"])
def test_a_binary_plan_is_never_copied_to_a_file_that_could_be_left(tmp_path, source):
    for name in ("bin", "temp"):
        (tmp_path / name).mkdir()
    (tmp_path / "tfplan").write_bytes(b"PK\x03\x04secret")
    is_the_plan = '[ "$(cat "$4")" = "$(cat tfplan)" ]'
    (tmp_path / "bin/terraform").write_text(f"#!/bin/sh\nls -A temp >seen\n{is_the_plan} && cat plan.json\n")
    (tmp_path / "bin/terraform").chmod(0o755)
    done = shell(f"TMPDIR=$PWD/temp PATH=$PWD/bin:$PATH $E check {source}")
    assert (done.returncode, (tmp_path / "seen").read_text()) == (0, "")
