"""The loop around `terraform apply`, with a program that only counts its interrupts."""

import signal
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from eksready.cli import main
from eksready.clients.terraform.applying import applying
from eksready.clients.terraform.program import Terraform
from eksready.clock import SystemClock
from eksready.errors import StoppedError

PROGRAM = f"""#!{sys.executable}
import pathlib, signal, sys, time
signal.signal(signal.SIGINT, lambda *_: (print("interrupt", flush=True), pathlib.Path("interrupted").touch()))
pathlib.Path("started").touch()
while not pathlib.Path("may-end").exists():
    time.sleep(0.01)
print("saved")
sys.exit(1)
"""


@pytest.fixture
def terraform(tmp_path):
    (tmp_path / "terraform").write_text(PROGRAM)
    (tmp_path / "terraform").chmod(0o755)
    return Terraform(str(tmp_path / "terraform"), tmp_path)


def appears(path):
    deadline = time.monotonic() + 20
    while not path.exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    return path.exists()


def test_one_interrupt_is_passed_on_while_the_caller_is_busy(terraform, tmp_path):
    lines = []
    with pytest.raises(StoppedError), applying(terraform, Path("plan"), (), lines.append, SystemClock()) as run:
        appears(tmp_path / "started")
        signal.raise_signal(signal.SIGTERM)
        passed_on = appears(tmp_path / "interrupted")
        signal.raise_signal(signal.SIGINT)
        run.interrupt()
        (tmp_path / "may-end").touch()
        goes_on = run.goes_on()

    assert (passed_on, goes_on) == (True, False)
    assert [each for each in lines if not each.startswith("eksready")] == ["interrupt", "saved"]


def test_our_own_interrupt_is_not_the_users(terraform, tmp_path):
    lines = []
    with applying(terraform, Path("plan"), (), lines.append, SystemClock()) as run:
        appears(tmp_path / "started")
        while run.goes_on():
            run.interrupt()
            appears(tmp_path / "interrupted")
            (tmp_path / "may-end").touch()

    assert (run.status, lines) == (1, ["interrupt", "saved"])


@pytest.mark.parametrize("command", ["apply", "destroy", "recover"])
@pytest.mark.parametrize("flag", ["-h", "-help", "--help"])
def test_help_is_ours_in_each_spelling(command, flag):
    result = CliRunner().invoke(main, [command, "-chdir=nowhere", flag])
    assert (result.exit_code, "--program NAME" in result.output) == (0, True)


@pytest.mark.parametrize(
    "start",
    [
        *(
            f"{x} {y}"
            for x in ("doctor main", "heal main", "teardown main", "lock")
            for y in ("--region", "--profile", "--role-arn")
        ),
        *(f"{x} {y}" for x in ("apply", "recover", "destroy") for y in ("--profile", "--role-arn")),
    ],
)
def test_an_option_is_never_taken_for_the_way_into_aws(monkeypatch, start):
    monkeypatch.setattr("eksready.clients.aws.Aws.__init__", None)
    monkeypatch.setattr(Terraform, "find", None)
    result = CliRunner().invoke(main, f"{start} --dry-run")
    assert (result.exit_code, "--dry-run is an option" in result.output) == (2, True)


def test_when_our_own_work_fails_terraform_is_followed_to_its_end(terraform, tmp_path):
    lines = []
    with pytest.raises(MemoryError), applying(terraform, Path("plan"), (), lines.append, SystemClock()):
        (tmp_path / "may-end").touch()
        raise MemoryError

    assert (lines[0].startswith("eksready: stopped working"), lines[1:]) == (True, ["saved"])


@pytest.mark.parametrize(("command", "option"), [("apply", "--deny"), ("recover", "--deny"), ("heal", "--allow")])
def test_help_lists_a_repair_under_the_option_that_changes_it(command, option):
    shown = CliRunner().invoke(main, [command, "--help"]).output.partition("Options:")[2]
    assert shown.partition("update-addon")[0].rpartition(" REPAIR")[0].endswith(option)


def test_the_list_of_commands_cuts_no_description_short():
    listed = CliRunner().invoke(main, ["--help"]).output.partition("Commands:")[2]
    assert ("doctor" in listed, "..." in listed) == (True, False)
