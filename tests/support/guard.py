"""Runs a guard step as Terraform would, without Terraform."""

import json
import subprocess

from tests.support.terraform import Result


def guard_process(cluster, state_home, step, /, *addons, env=None, **overrides):
    """Each add-on is a name, or its part of the spec."""
    spec = {
        "schema_version": 1,
        "cluster": {"name": cluster.name, "arn": cluster.describe()["arn"]},
        "wave": "test",
        "addons": [{"name": each} if isinstance(each, str) else each for each in addons],
        **overrides,
    }
    variables = {"EKSREADY_GUARD_SPEC": json.dumps(spec), "XDG_STATE_HOME": str(state_home), **(env or {})}
    # The shell stands for Terraform, so a background watcher ends with it.
    return subprocess.Popen(
        ["sh", "-c", 'eksready guard "$0"; exit $?', step],
        env=cluster.box.env | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finished(process):
    stdout, stderr = process.communicate(timeout=240)
    print(stdout, stderr)
    return Result(process.returncode, stdout, stderr)


def run_guard(*arguments, **options):
    return finished(guard_process(*arguments, **options))
