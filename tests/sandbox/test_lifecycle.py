"""The commands, and that nothing is left behind however they end."""

import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner

import eksready_sandbox
from eksready_sandbox import programs
from eksready_sandbox.cli import sandbox as cli
from tests.sandbox.driver import descendants_of, eventually

SANDBOX = [sys.executable, "-m", "eksready_sandbox"]
# Waits for an interrupt, then reports how many it got and whether the sandbox still answers.
PATIENT = """
import signal, sys, time, boto3
interrupts = []
signal.signal(signal.SIGINT, lambda *_: interrupts.append(1))
print("waiting", flush=True)
while not interrupts:
    time.sleep(0.02)
time.sleep(0.5)
print("interrupts", len(interrupts), boto3.client("eks").list_clusters()["clusters"], flush=True)
sys.exit(7)
"""


def family(pid):
    """The descendants of `sandbox run`, once the first control plane is starting."""
    eventually(lambda: "kube-apiserver" in descendants_of(pid, "name").values())
    return list(descendants_of(pid, "name"))


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def waiting(tmp_path):
    """`sandbox run` with a command that has started, and its descendants."""
    env = {**os.environ, "TMPDIR": str(tmp_path)}
    command = [*SANDBOX, "run", "--", "python", "-c", PATIENT]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True, start_new_session=True) as run:
        try:
            assert run.stdout.readline() == "waiting\n"
            yield run, family(run.pid)
        finally:
            run.kill()


@pytest.mark.sandbox
def test_run_replaces_credentials_and_returns_the_status():
    real = {"AWS_PROFILE": "production", "AWS_SESSION_TOKEN": "real", "AWS_ENDPOINT_URL_EKS": "http://127.0.0.1:1"}
    script = "import json, os, sys; print(json.dumps(dict(os.environ))); sys.exit(42)"
    done = subprocess.run(
        [*SANDBOX, "run", "python", "-c", script],
        env={**os.environ, **real, "AWS_ACCESS_KEY_ID": "real"},
        capture_output=True,
        check=False,
    )
    env = json.loads(done.stdout)
    assert done.returncode == 42
    assert not real.keys() & env.keys()
    assert env["AWS_ACCESS_KEY_ID"] != "real"
    assert env["AWS_ENDPOINT_URL"].startswith("http://127.0.0.1:")
    assert not Path(env["KUBECONFIG"]).parent.exists()


@pytest.mark.sandbox
def test_an_interrupt_is_passed_on_once_and_awaited(waiting, tmp_path):
    run, descendants = waiting
    sockets = (each for held in descendants_of(run.pid, "net_connections").values() for each in held)
    addresses = {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}
    assert addresses == {"127.0.0.1"}
    os.killpg(run.pid, signal.SIGINT)
    assert run.stdout.readline() == "interrupts 1 []\n"
    assert run.wait() == 7
    assert all(map(is_gone, descendants))
    assert not list(tmp_path.iterdir())


@pytest.mark.sandbox
def test_ctrl_c_at_a_terminal_arrives_once():
    keyboard, terminal = pty.openpty()
    take_terminal = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    command = [sys.executable, "-c", take_terminal, *SANDBOX, "run", "--", "python", "-c", PATIENT]
    with subprocess.Popen(command, stdin=terminal) as run, os.fdopen(keyboard, "r") as screen:
        os.close(terminal)
        assert screen.readline() == "waiting\n"
        os.write(keyboard, b"\x03")
        assert screen.readline().endswith("interrupts 1 []\n")
        assert run.wait() == 7


@pytest.mark.sandbox
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_run(waiting, tmp_path, number):
    run, descendants = waiting
    run.send_signal(number)
    eventually(lambda: all(map(is_gone, descendants)))
    assert not list(tmp_path.iterdir())


@pytest.mark.sandbox
def test_nothing_outlives_a_killed_server(sandbox):
    box = sandbox()
    (server,) = [
        each
        for each, words in descendants_of(os.getpid(), "cmdline").items()
        if "eksready_sandbox.server" in words and str(box.folder) in words[-1]
    ]
    descendants = family(server.pid)
    server.kill()
    eventually(lambda: all(map(is_gone, descendants)))


@pytest.mark.sandbox
def test_up_and_down(tmp_path):
    # A cache of its own, so as not to stop a sandbox that the developer has up.
    (tmp_path / "eksready").mkdir()
    for folder in programs.cache_folder().glob("programs-*"):
        (tmp_path / "eksready" / folder.name).symlink_to(folder)
    script = """
        trap '"$@" down' EXIT
        eval "$("$@" up)"
        echo "${AWS_PROFILE-no profile} $KUBECONFIG"
        python -c 'import boto3; print(boto3.client("sts").get_caller_identity()["Arn"])'
    """
    env = {**os.environ, "XDG_CACHE_HOME": str(tmp_path), "AWS_PROFILE": "production"}
    done = subprocess.run(["sh", "-ec", script, "sh", *SANDBOX], env=env, capture_output=True, text=True, check=True)
    exported, caller = done.stdout.splitlines()
    assert caller == "arn:aws:iam::123456789012:user/sandbox"
    assert exported.startswith("no profile /")
    assert not Path(exported.removeprefix("no profile ")).exists()


def test_the_public_names_are_pinned():
    exported = "READY_MADE SCENARIOS Request Sandbox SandboxError Settings install is_installed programs_path"
    members = """
        adopt client configure endpoint env folder kubeconfig leftovers requests restart_api_server settings start stop
    """
    assert eksready_sandbox.__all__ == exported.split()
    assert [each for each in dir(eksready_sandbox.Sandbox()) if not each.startswith("_")] == members.split()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["run"], "Missing argument"),
        (["run", "--scenario", "nonesuch", "true"], "tainted-nodes"),
        (["run", "--set", "health_lag", "true"], "KEY=VALUE"),
        (["run", "--set", "helth_lag=1", "true"], "There is no setting 'helth_lag'"),
        (["run", "--set", "health_lag=-1", "true"], "health_lag takes a number"),
        (["up", "--set", "taint_on_addon_create=coredns", "--set", "autoscaler=true"], "dedicated=apps:NoSchedule"),
    ],
)
def test_bad_usage(arguments, expected):
    result = CliRunner().invoke(cli, arguments)
    assert result.exit_code == 2
    assert expected in result.output
