"""The slips that synth catches with no lock file and no network."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from cdktf import Aspects, Fn, TerraformVariable
from cdktf_cdktf_provider_aws.eks_addon import EksAddon

from eksready_cdktf import GuardAddons
from eksready_sandbox import programs_path

APP = """
from eksready_cdktf import Cluster
from cdktf import App, TerraformStack
from cdktf_cdktf_provider_aws.provider import AwsProvider

app = App()
stack = TerraformStack(app, "slips")
AwsProvider(stack, "aws", region="us-east-1")
cluster = Cluster(stack, "eks", name="main", version="1.36")
cluster.add_node_group("main", instance_types=["m6i.lage"])
cluster.add_addon("metric-server")
app.synth()
"""


@pytest.fixture
def cluster(stack):
    cluster = stack.cluster(version="1.36")
    cluster.add_node_group("main")
    return cluster


def test_slips_are_warned_of_with_their_likely_meaning(stack, cluster):
    for name in ("metric-server", "core-dns", "aws-ebs-csi", "aws-load-balancer-controller", "vpc_cni", "CoreDNS"):
        cluster.add_addon(name)
    cluster.add_addon("kubecost_kubecost")
    cluster.add_addon("vpc-cni", configuration={"env": {"WARM_IP_TARGETS": "2"}})
    cluster.add_self_managed_group("own", instance_types=["m6i.large", "m5.lage"])
    warnings = stack.synth().warnings
    meanings = ["metrics-server?", "coredns?", "aws-ebs-csi-driver?", "Helm chart", "vpc-cni?", "m5.large?"]
    assert [each for each in (*meanings, "try WARM_IP_TARGET") if each not in "".join(warnings)] == []
    assert len(warnings) == 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"configuration": {"replicas": 3}}, "replicas: belongs at replicaCount"),
        ({"configuration": {"corefle": ""}, "version": "v1.14.3-eksbuild.3"}, "corefle: no such key; try corefile"),
    ],
)
def test_what_the_facts_prove_stops_the_synth(stack, cluster, options, message):
    cluster.add_addon("coredns", **options)
    with pytest.raises(RuntimeError, match=message):
        stack.synth()


@pytest.mark.parametrize("slip", [{}, {"corefle": ""}])
def test_tokens_raise_no_alarm_and_hide_no_slip(stack, cluster, slip):
    late = TerraformVariable(stack, "late")
    values = {
        "replicaCount": late.number_value,
        "autoScaling": {"enabled": late.boolean_value, "minReplicas": late.number_value},
        "podDisruptionBudget": {"minAvailable": f"{late.string_value}%"},
        "topologySpreadConstraints": late.list_value,
        "podAnnotations": {late.string_value: "a"},
    }
    cluster.add_addon("coredns", configuration=values | slip)
    assert ["try corefile" in each for each in stack.synth().warnings] == [True] * len(slip)


@pytest.mark.parametrize("encode", [Fn.jsonencode, Fn.yamlencode, json.dumps])
@pytest.mark.parametrize("slip", [{}, {"corefle": "a"}])
def test_the_aspect_sees_the_keys_beside_a_token(stack, encode, slip):
    late = TerraformVariable(stack, "late").string_value
    values = {"podDisruptionBudget": {"minAvailable": late}, "replicaCount": 2, "autoScaling": {"enabled": True}}
    text = encode(values | {"tolerations": [{"key": "a", "operator": "Exists"}]} | slip)
    EksAddon(stack, "dns", cluster_name="main", addon_name="coredns", configuration_values=text)
    Aspects.of(stack).add(GuardAddons())
    assert ["try corefile" in each for each in stack.synth().warnings] == [True] * len(slip)


@pytest.mark.parametrize(
    "command", [[sys.executable, "main.py"], pytest.param(["cdktf", "synth"], marks=pytest.mark.slow)]
)
def test_each_warning_reaches_the_user_once(tmp_path, command):
    (tmp_path / "main.py").write_text(APP)
    settings = json.loads((Path(__file__).parents[2] / "cdktf.json").read_text())
    (tmp_path / "cdktf.json").write_text(json.dumps(settings | {"app": f"{sys.executable} main.py"}))
    quiet = {"CHECKPOINT_DISABLE": "1", "DISABLE_VERSION_CHECK": "1", "AWS_EC2_METADATA_DISABLED": "true"}
    env = {**os.environ, **quiet, "PATH": os.pathsep.join((programs_path(), os.environ["PATH"]))}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=True)
    said = done.stdout + done.stderr
    assert (said.count("Did you mean m6i.large?"), said.count("Did you mean metrics-server?")) == (1, 1), said


def test_a_pin_that_may_already_run_does_not_stop_the_synth(stack, cluster):
    cluster.add_addon("coredns", version="v1.9.3-eksbuild.9")
    (warning,) = stack.synth().warnings
    assert "not offered for Kubernetes 1.36" in warning
