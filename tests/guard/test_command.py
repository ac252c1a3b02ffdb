import shutil
import subprocess

import pytest

from eksready.commands.guard.command import ENVIRONMENT, shell_command


@pytest.mark.parametrize(("mode", "status", "advice"), [("", 1, True), ("warn", 0, True), ("off", 0, False)])
def test_on_a_runner_without_eksready(tmp_path, mode, status, advice):
    env = {"PATH": str(tmp_path), "EKSREADY_GUARD": mode, **ENVIRONMENT}
    done = subprocess.run([shutil.which("sh"), "-c", shell_command("pre")], env=env, capture_output=True, text=True)
    assert (done.returncode, "pip install" in done.stderr) == (status, advice)


def test_the_advice_covers_a_runner_where_nothing_can_be_installed(tmp_path):
    env = {"PATH": str(tmp_path), **ENVIRONMENT}
    done = subprocess.run([shutil.which("sh"), "-c", shell_command("pre")], env=env, capture_output=True, text=True)
    assert ("HCP Terraform" in done.stderr, "EKSREADY_GUARD=off" in done.stderr) == (True, True)


def test_a_runner_without_eksready_can_still_destroy(tmp_path):
    command = [shutil.which("sh"), "-c", shell_command("protect")]
    done = subprocess.run(command, env={"PATH": str(tmp_path), **ENVIRONMENT}, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (
        0,
        "eksready is not on the PATH, so deletion protection is not checked.\n",
    )


def test_a_refusal_by_the_protect_step_fails_its_node(tmp_path):
    program = tmp_path / "eksready"
    program.write_text('#!/bin/sh\necho "$@"\nexit 1\n')
    program.chmod(0o755)
    command = [shutil.which("sh"), "-c", shell_command("protect")]
    done = subprocess.run(command, env={"PATH": str(tmp_path), **ENVIRONMENT}, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "guard protect\n")
