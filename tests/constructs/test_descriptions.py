"""Traits for add-ons that the catalogue lacks."""

import json

import pytest

from eksready.analysis.workloads import planned_deployments
from eksready.sources import guard_input
from eksready_cdktf import AddonDeployment
from tests.constructs.synth import APPS, CRITICAL, toleration


def test_a_described_deployment_gets_tolerations_and_reaches_the_guard(stack):
    cluster = stack.cluster()
    cluster.add_node_group("apps", taints=[APPS])
    deployment = AddonDeployment("operator", values_path="a.b", tolerations=[CRITICAL])
    cluster.add_addon("vendor_x", namespace="vendor", deployments=[deployment], configuration={"token": "s3cret"})
    output = stack.synth()

    assert output.values("vendor_x") == {"token": "s3cret", "a": {"b": {"tolerations": [toleration(APPS), CRITICAL]}}}
    given = output.spec("after-compute-1-pre") | {"cluster": {"name": "c", "arn": "arn:aws:eks:r:1:cluster/c"}}
    (workload,) = planned_deployments(guard_input.parse(json.dumps(given)).guarded("vendor_x").addon)
    assert (str(workload), workload.pod.tolerations[0].key) == ("Deployment vendor/operator", "dedicated")
    assert "s3cret" not in json.dumps(given)


def test_its_selector_is_judged_at_synth(stack):
    cluster = stack.cluster()
    cluster.add_node_group("apps")
    cluster.add_addon("vendor_x", deployments=[AddonDeployment("x")], configuration={"nodeSelector": {"pool": "none"}})
    with pytest.raises(RuntimeError, match="nodeSelector pool=none does not match"):
        stack.synth()


def test_nodes_wait_for_one_that_goes_before_compute(stack):
    cluster = stack.cluster()
    group = cluster.add_node_group("apps")
    cluster.add_addon("vendor_agent", before_compute=True)
    output = stack.synth()
    assert output.waits(group.resource, "nodes-apps-rollout")
    assert "vendor_agent" in output.spec("nodes-apps-rollout")["node_addons"]


def test_a_description_takes_the_place_of_the_catalogues_workloads(stack):
    cluster = stack.cluster()
    group = cluster.add_node_group("apps", taints=[APPS])
    cluster.add_addon("kube-state-metrics", deployments=[AddonDeployment("mine", values_path="a")])
    cluster.add_addon("aws-guardduty-agent", before_compute=True)
    output = stack.synth()
    assert output.values("kube-state-metrics") == {"a": {"tolerations": [toleration(APPS)]}}
    assert output.waits(group.resource, "before-compute-watch")
    assert "aws-guardduty-agent" in output.spec("nodes-apps-rollout")["node_addons"]


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("coredns", {"before_compute": True}, "the catalogue knows it"),
        ("metrics-server", {"before_compute": True}, "before there are nodes"),
        ("x", {"before_compute": True, "deployments": [AddonDeployment("x")]}, "before there are nodes"),
        ("x", {"deployments": ["x"]}, "AddonDeployment"),
    ],
)
def test_wrong_traits_are_refused(stack, name, options, words):
    with pytest.raises(ValueError, match=words):
        stack.cluster().add_addon(name, **options)
