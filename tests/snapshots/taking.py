"""Takes snapshots as a user would, and reads them where there are no credentials and nothing answers."""

import gzip
import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

from tests.doctor import clinic
from tests.sandbox.driver import eventually

# Port 9 is closed, so a call to AWS would fail.
_NO_ACCESS = {"AWS_ENDPOINT_URL": "http://127.0.0.1:9", "AWS_EC2_METADATA_DISABLED": "true", "HOME": "/nonexistent"}


def take(cluster, path, *options, env=None):
    done = clinic.run(cluster.box, "snapshot", cluster.name, f"--output={path}", *options, env=env)
    assert done.returncode in (0, 3), done.stderr
    return done


def offline(*arguments):
    variables = {key: value for key, value in os.environ.items() if not key.startswith(("AWS_", "KUBE"))} | _NO_ACCESS
    command = [Path(sys.executable).with_name("eksready"), *map(str, arguments)]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return clinic.finish(subprocess.Popen(command, env=variables, text=True, **streams))


def examined(path, *options):
    return json.loads(offline("doctor", f"--snapshot={path}", "--format=json", *options).stdout)


def text_of(path):
    return gzip.decompress(path.read_bytes()).decode()


def verdicts(report):
    """The rules and severities, and the rules that were left open."""
    found = Counter((each["rule"], each["severity"]) for each in report["findings"])
    return found, {each["rule"] for each in report["not_checked"]}, len(report.get("proved", ()))


def agreed(cluster, folder, *options, env=None):
    """The live report, once both snapshots have given the same. They may differ only while the cluster changes."""
    plain, anonymous = folder / "plain.json.gz", folder / "anonymous.json.gz"

    def steady():
        before = clinic.doctor(cluster, *options, env=env)
        take(cluster, plain, env=env)
        take(cluster, anonymous, "--anonymize", env=env)
        return verdicts(before) == verdicts(clinic.doctor(cluster, *options, env=env)) and before

    live = eventually(steady)
    assert verdicts(examined(plain, *options)) == verdicts(live)
    assert verdicts(examined(anonymous, *options)) == verdicts(live)
    return live
