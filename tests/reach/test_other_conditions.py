"""What a node or a pod needs beside an open path and a role: the cluster's tag, STS, a CNI and free addresses."""

from datetime import timedelta

import pytest

from eksready import rules
from eksready.model.compute import HealthIssue
from eksready.model.network import Addresses, Subnet
from eksready.model.scope import WHOLE_CLUSTER
from tests.check import builders
from tests.check.builders import CLUSTER, UNKNOWN, resource
from tests.support.models import group, live, node

TAG = "kubernetes.io/cluster/main"
TEMPLATE = "aws_launch_template.nodes"
UNWIRED = "KubeletNotReady: container runtime network not ready: NetworkPluginNotReady: cni plugin not initialized"


@pytest.mark.parametrize(
    ("own", "launched", "warned"),
    [
        ([], [], True),
        ([{"key": "Name", "value": "x"}], [{"tags": {"team": "x"}}], True),
        ([{"key": TAG, "value": "owned"}], [], False),
        ([], [{"tags": {TAG: "owned"}}], False),
        (UNKNOWN, [], False),
    ],
)
def test_a_self_managed_group_needs_the_clusters_tag(own, launched, warned):
    template = resource(TEMPLATE, user_data=UNKNOWN, tag_specifications=launched, refers={"user_data": CLUSTER})
    nodes = resource(
        "aws_autoscaling_group.nodes",
        launch_template=[{"version": "$Latest"}],
        tag=own,
        min_size=2,
        refers={"launch_template": TEMPLATE},
    )
    findings = builders.report_of(builders.cluster(), template, nodes).findings
    assert any(f"its instances get no tag {TAG}" in each.evidence for each in findings) is warned


def examined(one=None, **values):
    usual = {"parts": WHOLE_CLUSTER.parts, "node_groups": (group(subnet_ids=("subnet-a",)),)}
    return rules.evaluate(live(one or node(), **usual | values)).findings


def with_free(count):
    return Addresses((Subnet("subnet-a", "eu-west-1a", "10.0.0.0/24", count),))


@pytest.mark.parametrize(
    ("fault", "twin", "rule"),
    [
        ({"issues": (HealthIssue("StsRegionalEndpointDisabled", "STS is off"),)}, {}, "cluster-unhealthy"),
        ({"one": node(ready=False, unready_for=timedelta(hours=1), unready_reason=UNWIRED)}, {}, "nodes-not-ready"),
        ({"addresses": with_free(0)}, {"addresses": with_free(200)}, "addresses-exhausted"),
    ],
)
def test_in_a_live_cluster(fault, twin, rule):
    assert rule in {each.rule for each in examined(**fault)}
    assert examined(**twin) == ()
