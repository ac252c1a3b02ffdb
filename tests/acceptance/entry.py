"""Runs the entry point of `make test-aws` against a sandbox."""

import re
import subprocess
import sys

from tests.support.app import ROOT
from tests.support.terraform import Result

ACCOUNT = "123456789012"
CONSENT = {"TEST_AWS_ACCOUNT": ACCOUNT}


def start(box, home, *arguments, stdin=subprocess.DEVNULL, **changes):
    """A variable that is given as None is unset. The endpoint is always the sandbox's."""
    inherited = {name: value for name, value in box.env.items() if not name.startswith("TEST_AWS_")}
    env = {name: value for name, value in (inherited | changes).items() if value is not None}
    assert (env["AWS_ENDPOINT_URL"], env["AWS_EC2_METADATA_DISABLED"]) == (box.endpoint, "true")
    process = subprocess.Popen(
        [sys.executable, "-m", "acceptance", *arguments],
        cwd=ROOT,
        env=env | {"TEST_AWS_FOLDER": str(home)},
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )
    box.adopt(process.pid)
    return process


def finish(process):
    with process:
        output = process.stdout.read()
    print(output)
    assert "Traceback" not in output
    return Result(process.returncode, output, "")


def run(box, home, *arguments, **options):
    return finish(start(box, home, *arguments, **options))


def table(result):
    return dict(re.findall(r"^(\S+) +(passed|FAILED|not run)  ", result.stdout, re.MULTILINE))


def changes(box):
    return [each.operation for each in box.requests() if not each.operation.startswith(("Describe", "Get", "List"))]


def folders(home):
    return [each for each in home.iterdir() if each.is_dir()]
