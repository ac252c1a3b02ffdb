"""How long a user waits to be told why an add-on is stuck. Nothing of eksready's is sped up."""

import json
import re
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from bench import stack
from bench.clusters import Cluster
from bench.failures import FAILURES, GRACE, Failure
from bench.figure import Figure, amount
from bench.timing import EKSREADY, Command, require
from eksready_sandbox import Sandbox

_NAME, _MOST_SECONDS = "main", 20
_APPLY = ("apply", "-auto-approve", "-no-color")
_SHORT_TIMEOUT, _LONG_TIMEOUT = "30s", "5m"
_BEGINNING = re.compile(r"^(aws_eks_addon\.\S+|terraform_data\.\S+-pre_\w+): Creating\.\.\.")
# What EKS and the scheduler say of these failures, in their own words.
_CLUES = ("InsufficientNumberOfReplicas", "untolerated taint", "nodes are available", "no nodes available")


def measure(folder: Path) -> Iterator[Figure]:
    for failure in FAILURES:
        home = folder / failure.name
        with _scene(failure, home / "plain") as (_, env):
            baseline = _plain_terraform(failure, env, _by_hand(failure, home / "plain", _SHORT_TIMEOUT))
        with _scene(failure, home / "guarded") as (cluster, env):
            body = (
                f'Cluster.from_name(stack, "eks", name="{_NAME}").add_addon("coredns", configuration={failure.values})'
            )
            code = stack.synthesize(cluster.box, home / "guarded", body).parent
            yield _figure(failure, "the guard", baseline, _delay(cluster, failure, ["terraform", *_APPLY], env, code))
        with _scene(failure, home / "wrapped") as (cluster, env):
            code = _by_hand(failure, home / "wrapped", _LONG_TIMEOUT)
            yield _figure(
                failure, "`eksready apply`", baseline, _delay(cluster, failure, [EKSREADY, *_APPLY], env, code)
            )


@contextmanager
def _scene(failure: Failure, home: Path) -> Iterator[tuple[Cluster, dict[str, str]]]:
    home.mkdir(parents=True)
    with Sandbox() as box:
        cluster = Cluster.create(box, _NAME)
        failure.set_up(cluster)
        yield cluster, box.env | {"XDG_STATE_HOME": str(home), "EKSREADY_GRACE": str(GRACE)}


def _figure(failure: Failure, route: str, baseline: str, seconds: float) -> Figure:
    what = f"Cause of `{failure.name}` shown by {route}{', after the grace period' if failure.provable_at else ''}"
    return Figure(what, baseline, amount(seconds, "s"), "", f"at most {_MOST_SECONDS} s", seconds <= _MOST_SECONDS)


def _by_hand(failure: Failure, folder: Path, timeout: str) -> Path:
    addon = {
        "cluster_name": _NAME,
        "addon_name": "coredns",
        "configuration_values": json.dumps(failure.values),
        "timeouts": {"create": timeout},
    }
    code = {
        "terraform": {"required_providers": {"aws": {"source": "hashicorp/aws", "version": "6.25.0"}}},
        "resource": {"aws_eks_addon": {"coredns": addon}},
    }
    (folder / "main.tf.json").write_text(json.dumps(code))
    return folder


def _plain_terraform(failure: Failure, env: Mapping[str, str], folder: Path) -> str:
    Command(["terraform", "init"], env, folder).run()
    ended = Command(["terraform", *_APPLY], env, folder, statuses=(1,)).run()
    said = " ".join((ended.stdout + ended.stderr).split())
    require("timeout while waiting" in said, f"Terraform alone did not time out: {said}")
    return f"{'a cause' if any(each in said for each in (failure.cause, *_CLUES)) else 'no cause'} at the timeout"


def _delay(cluster: Cluster, failure: Failure, command: Sequence[str], env: Mapping[str, str], folder: Path) -> float:
    """From Terraform's start on the add-on or its pre step, or from the evidence if that is later, to the cause."""
    Command(["terraform", "init"], env, folder).run()
    lines: list[tuple[float, str]] = []
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, env=env, stdout=pipe, stderr=subprocess.STDOUT, text=True) as process:
        for line in process.stdout or ():
            lines.append((time.time(), line))
            if failure.cause in line:
                process.send_signal(signal.SIGINT)
                break
        process.communicate()
    require(failure.cause in lines[-1][1], f"{failure.name} was not named:\n{''.join(line for _, line in lines)}")
    began = next(moment for moment, line in lines if _BEGINNING.search(line))
    return lines[-1][0] - max(began, failure.provable_at(cluster) if failure.provable_at else 0)
