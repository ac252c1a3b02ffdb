"""Synth of the default stack, against the smallest app that imports the AWS binding in the usual way."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.figure import Figure, ratio
from bench.timing import ROOT, Command, medians, require
from eksready_sandbox import Sandbox

_STOCK = """
from cdktf import App, TerraformStack
from cdktf_cdktf_provider_aws.provider import AwsProvider
from cdktf_cdktf_provider_aws.sqs_queue import SqsQueue

app = App()
stack = TerraformStack(app, "stock")
AwsProvider(stack, "aws", region="us-east-1")
SqsQueue(stack, "queue")
app.synth()
"""


def measure(folder: Path) -> Iterator[Figure]:
    (folder / "stock.py").write_text(_STOCK)
    shutil.copy(ROOT / "main.py", folder)
    shutil.copytree(ROOT / "stacks", folder / "stacks")
    with Sandbox() as box:
        env = box.env  # For its Node.js. A synth calls nothing, so the sandbox need not go on running.
    stock, ours = medians(*(Command([sys.executable, app], env, folder) for app in ("stock.py", "main.py")), runs=3)
    require(len(list(folder.glob("cdktf.out/stacks/*/cdk.tf.json"))) == 2, "an app made no stack")
    yield ratio("Synth of the default stack, against a one-resource stock app", stock.seconds, ours.seconds, 0.3)
