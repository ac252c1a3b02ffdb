"""Synthesizes a small app with the constructs."""

import sys
import textwrap
from pathlib import Path

from bench.timing import Command
from eksready_sandbox import Sandbox

_APP = """
from eksready_cdktf import Cluster

from cdktf import App, TerraformStack
from cdktf_cdktf_provider_aws.provider import AwsProvider

app = App()
stack = TerraformStack(app, "bench")
AwsProvider(stack, "aws", region="us-east-1")
{body}
app.synth()
"""


def synthesize(box: Sandbox, folder: Path, body: str) -> Path:
    """Returns the stack's ``cdk.tf.json``."""
    folder.mkdir(exist_ok=True)
    Command([sys.executable, "-c", _APP.format(body=textwrap.dedent(body))], box.env, folder).run()
    return folder / "cdktf.out/stacks/bench/cdk.tf.json"
