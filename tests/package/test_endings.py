"""However a command is cut short, it says why in a sentence and leaves no plan behind."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from eksready.cli import main
from tests.check.builders import PLANS
from tests.sandbox.driver import eventually

EKSREADY = Path(sys.executable).with_name("eksready")
# It makes a plan with one change, and applies it once it may.
TERRAFORM = f"""#!{sys.executable}
import json, pathlib, sys, time
if sys.argv[1] == "plan":
    pathlib.Path(sys.argv[2].partition("=")[2]).write_text("hunter2")
elif sys.argv[1] == "show":
    print({json.dumps({"format_version": "1.2", "applyable": True, "resource_changes": []})!r})
elif sys.argv[1] == "apply":
    pathlib.Path("started").touch()
    while not pathlib.Path("may-end").exists():
        print("working", flush=True)
        time.sleep(0.02)
    pathlib.Path("ended").touch()
"""


@pytest.fixture
def start_apply(tmp_path):
    (tmp_path / "tmp").mkdir()
    (tmp_path / "terraform").write_text(TERRAFORM)
    (tmp_path / "terraform").chmod(0o755)

    def start(*arguments, prefix=()):
        command = [*prefix, EKSREADY, "apply", f"--program={tmp_path}/terraform", *arguments]
        env = os.environ | {"TMPDIR": str(tmp_path / "tmp")}
        return subprocess.Popen(command, cwd=tmp_path, env=env, stdin=-1, stdout=-1, stderr=-1, text=True)

    yield start
    (tmp_path / "may-end").touch()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_removes_the_plan(start_apply, tmp_path, number):
    with start_apply(prefix=("env", "--default-signal")) as process:
        while "Only 'yes'" not in process.stdout.readline():
            assert process.poll() is None
        assert list(tmp_path.glob("tmp/*/plan"))
        process.send_signal(number)
        assert (process.wait(30), process.stderr.read().startswith("eksready: Interrupted.")) == (130, True)
    assert list(tmp_path.glob("tmp/*")) == []


def test_an_apply_outlives_its_reader_and_under_nohup_a_hang_up(start_apply, tmp_path):
    with start_apply("-auto-approve", prefix=("nohup",)) as process:
        assert process.stdout.readline() == "working\n"
        assert [each.name for each in tmp_path.glob("tmp/**/*") if each.is_file()] == ["plan"]
        process.stdout.close()
        process.send_signal(signal.SIGHUP)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.6)
        (tmp_path / "may-end").touch()
        assert (process.wait(30), process.stderr.readlines()[-1]) == (
            2,
            "eksready: Standard output could not be written: Broken pipe.\n",
        )
    assert eventually((tmp_path / "ended").exists)


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("check one-open-group.json >/dev/full", 2, "No space left"),
        ("check every-node-tainted.json >&-", 1, "could not be written"),
        ("check - <&-", 2, "Standard input is closed"),
    ],
)
def test_a_stream_that_fails(line, status, words):
    done = subprocess.run(["sh", "-c", f'"$0" {line}', EKSREADY], cwd=PLANS, capture_output=True, text=True)
    assert (done.returncode, words in done.stderr, done.stderr.count("\n")) == (status, True, 1)


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (MemoryError(), "not enough memory"),
        (RuntimeError("can't start new thread"), "not enough memory"),
        (ImportError("_ssl.so: failed to map segment from shared object"), "not enough memory"),
        (OSError(28, "No space left on device", "plan"), "plan: No space left on device."),
    ],
)
def test_a_machine_that_runs_out(monkeypatch, error, words):
    def fail():
        raise error

    monkeypatch.setattr("eksready.reports.reference.index", fail)
    result = CliRunner().invoke(main, ["explain"], catch_exceptions=False)
    assert (result.exit_code, words in result.stderr) == (1, True)
