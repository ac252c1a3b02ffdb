"""The AWS binding loads its submodules on demand, and a user's own imports from it go on working."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from eksready_sandbox import programs_path

OURS = "from eksready_cdktf import Cluster\n"
THEIRS = """
import cdktf_cdktf_provider_aws as aws
from cdktf_cdktf_provider_aws import sns_topic
from cdktf_cdktf_provider_aws.provider import AwsProvider
from cdktf_cdktf_provider_aws.s3_bucket import S3Bucket, S3BucketVersioning
"""
APP = """
import os
import sys
from cdktf import App, TerraformStack

app = App(outdir="out")
stack = TerraformStack(app, "main")
AwsProvider(stack, "aws", region="us-east-1")
Cluster(stack, "eks", name="main", version="1.34").add_node_group("apps")
bucket = S3Bucket(stack, "bucket", versioning=S3BucketVersioning(enabled=True))
sns_topic.SnsTopic(stack, "topic", name=bucket.versioning.enabled_input and bucket.id)
aws.ecr_repository.EcrRepository(stack, "images", name="images")
app.synth()
assert "lambda_function" in dir(aws) and not hasattr(aws, "no_such_resource")
print(sum(name.startswith(aws.__name__) for name in sys.modules), os.environ["NODE_OPTIONS"])
"""
COUNT_IN_NODE = """
process.on("exit", () => {
  const count = Object.keys(require.cache).filter((name) => name.includes("provider-aws")).length;
  if (count) require("node:fs").writeFileSync("loaded-in-node", String(count));
});
"""


def abridge_binding(folder):
    """Puts the binding there with an `__init__` that imports its first 120 submodules, not 187 MB of Python."""
    spec = importlib.util.find_spec("cdktf_cdktf_provider_aws")
    real, copy = Path(spec.origin).parent, folder / spec.name
    copy.mkdir()
    for each in real.iterdir():
        if each.name not in ("__init__.py", "__pycache__"):
            (copy / each.name).symlink_to(each)
    text = Path(spec.origin).read_text()
    rest = re.findall(r"^from \. import \w+\n", text, re.MULTILINE)[120:]
    dropped = set(rest) - {f"from . import {name}\n" for name in ("ecr_repository", "lambda_function")}
    (copy / "__init__.py").write_text("".join(x for x in text.splitlines(keepends=True) if x not in dropped))


@pytest.mark.slow
@pytest.mark.parametrize("ours_first", [True, False])
def test_a_users_imports_work_before_or_after_ours(tmp_path, ours_first):
    code = (OURS + THEIRS if ours_first else THEIRS + OURS) + APP
    env = {**os.environ, "PATH": os.pathsep.join([programs_path(), os.environ["PATH"]])}
    env["NODE_OPTIONS"] = "--require=./count.cjs"
    (tmp_path / "count.cjs").write_text(COUNT_IN_NODE)
    # Node.js is given a path inside the package, so this one needs quoting.
    shutil.copytree(Path(__file__).parents[2] / "constructs", tmp_path / 'my "é" \\ code')
    env["PYTHONPATH"] = str(tmp_path / 'my "é" \\ code')
    if not ours_first:
        abridge_binding(Path(env["PYTHONPATH"]))

    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=env, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    resources = json.loads((tmp_path / "out/stacks/main/cdk.tf.json").read_text())["resource"]
    assert resources["aws_s3_bucket"]["bucket"]["versioning"] == {"enabled": True}
    assert resources["aws_sns_topic"]["topic"]["name"] == "${aws_s3_bucket.bucket.id}"
    assert {"aws_ecr_repository", "aws_eks_cluster"} <= resources.keys()
    in_python, node_options = done.stdout.split()
    assert (int(in_python) < 120) is ours_first
    assert (int((tmp_path / "loaded-in-node").read_text()) < 100) is ours_first
    assert node_options == env["NODE_OPTIONS"]
