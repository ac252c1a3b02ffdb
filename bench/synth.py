"""Synth of the default stack, against the smallest app that imports the AWS binding as usual, and of many clusters."""

import json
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
# The default stack's cluster, many times in one stack, with the Helm releases that make each look at the whole of it.
_MANY = """
import sys

from eksready_cdktf import Cluster, Taint

from cdktf import App, TerraformStack
from cdktf_cdktf_provider_aws.provider import AwsProvider

app = App()
stack = TerraformStack(app, f"many-{sys.argv[1]}")
AwsProvider(stack, "aws", region="us-east-1")
for number in range(int(sys.argv[1])):
    cluster = Cluster(stack, f"eks-{number}", name=f"eks-{number}", version="1.36")
    cluster.add_node_group("system", max_size=3, taints=[Taint("dedicated", "system")], system=True)
    cluster.add_node_group("apps", max_size=6, taints=[Taint("dedicated", "apps")])
    cluster.add_addon("aws-ebs-csi-driver")
    cluster.add_addon("metrics-server")
    cluster.add_load_balancer_controller()
app.synth()
"""
_FEW = 3


def measure(folder: Path) -> Iterator[Figure]:
    (folder / "stock.py").write_text(_STOCK)
    (folder / "many.py").write_text(_MANY)
    shutil.copy(ROOT / "main.py", folder)
    shutil.copytree(ROOT / "stacks", folder / "stacks")
    with Sandbox() as box:
        env = box.env | {"CDK_LIBRARY": "cdktf"}  # For its Node.js. A synth calls nothing, so the sandbox can stop.

    def app(*words: object) -> Command:
        return Command([sys.executable, *map(str, words)], env, folder)

    stock, ours = medians(app("stock.py"), app("main.py"), runs=3)
    require(len(list(folder.glob("cdktf.out/stacks/*/cdk.tf.json"))) == 2, "an app made no stack")
    yield ratio("Synth of the default stack, against a one-resource stock app", stock.seconds, ours.seconds, 0.1)

    few, many = medians(app("many.py", _FEW), app("many.py", 10 * _FEW), runs=1)
    written = json.loads((folder / f"cdktf.out/stacks/many-{10 * _FEW}/cdk.tf.json").read_text())
    require(len(written["resource"]["aws_eks_cluster"]) == 10 * _FEW, "the stack lacks clusters")
    yield ratio(f"Synth of {10 * _FEW} clusters in one stack, against {_FEW}", few.seconds, many.seconds, 10)
