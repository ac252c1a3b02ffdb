"""Where a pod can run, and which taints it may be made to tolerate."""

from dataclasses import replace
from datetime import timedelta

import pytest

from eksready.analysis.placement import Outlook, has_compute, place
from eksready.analysis.remedies import choose_taints, tolerating
from eksready.analysis.workloads import planned_deployments
from eksready.model.addons import Addon
from eksready.model.compute import (
    COMPUTE_TYPE_LABEL,
    FargateProfile,
    FargateProfileSpec,
    FargateSelector,
    NodeGroupStatus,
    NodePool,
)
from eksready.model.node_access import Access
from eksready.model.scheduling import ResourceList, Taint
from eksready.model.unknown import Unknown
from eksready.sources.live.nodes import pool_from
from tests.support.models import APPS, NOW, group, live, node

POD = planned_deployments(Addon("metrics-server", ""))[0].pod
DATA = Taint("dedicated", "data", "NoSchedule")
UNINITIALIZED = Taint("node.cloudprovider.kubernetes.io/uninitialized", "true", "NoSchedule")
YOUNG = timedelta(minutes=1)
OUT_OF_REACH = Unknown("Kubernetes is out of reach")
NO_QUOTA = NodeGroupStatus(instance_ids=frozenset(), launch_failure="VcpuLimitExceeded")


def pool(key, *values):
    requirement = {"key": key, "operator": "In", "values": values}
    spec = {"taints": [vars(APPS)], "requirements": [requirement]}
    return pool_from({"metadata": {"name": "pool"}, "spec": {"template": {"spec": spec}}}, NOW)


def profile(namespace, **labels):
    return (FargateProfile("p", "p", spec=FargateProfileSpec(selectors=(FargateSelector(namespace, labels),))),)


@pytest.mark.parametrize(
    ("cluster", "outlook"),
    [
        (live(node()), Outlook.READY),
        (live(node(Taint("soft", "", "PreferNoSchedule"))), Outlook.READY),
        (live(node(APPS)), Outlook.NOWHERE),
        (live(node(cordoned=True)), Outlook.NOWHERE),
        (live(node(labels={"kubernetes.io/os": "windows"})), Outlook.NOWHERE),
        (live(node(UNINITIALIZED, age=YOUNG)), Outlook.COMING),
        (live(node(UNINITIALIZED)), Outlook.NOWHERE),
        (live(node(ready=False, unready_for=YOUNG)), Outlook.COMING),
        (live(node(APPS, ready=False, unready_for=YOUNG)), Outlook.NOWHERE),
        (live(node_groups=(group(),)), Outlook.COMING),
        (live(node_groups=(group(status=NO_QUOTA),)), Outlook.NOWHERE),
        (live(node_groups=(group(desired_size=0),)), Outlook.ON_DEMAND),
        (live(node_groups=(group(desired_size=0, taints=(APPS,)),)), Outlook.NOWHERE),
        (live(node(APPS), node_groups=(group(max_size=6),)), Outlook.NOWHERE),
        (live(node(APPS), node_groups=(group(max_size=6),), has_autoscaler_status=True), Outlook.ON_DEMAND),
        (live(node(APPS), node_pools=(NodePool("default", node().host),)), Outlook.ON_DEMAND),
        (live(nodes=OUT_OF_REACH, node_groups=(group(taints=(APPS,)),)), Outlook.UNKNOWN),
        (live(nodes=OUT_OF_REACH, node_groups=(group(status=NO_QUOTA),)), Outlook.NOWHERE),
        (live(fargate_profiles=profile("kube-s?st*")), Outlook.READY),
        (live(fargate_profiles=profile("kube-[s]ystem")), Outlook.NOWHERE),
        (live(fargate_profiles=profile("kube-system", team="a")), Outlook.UNKNOWN),
    ],
)
def test_outlook(cluster, outlook):
    assert place(cluster, POD).outlook is outlook
    assert has_compute(cluster)


@pytest.mark.parametrize(
    ("cluster", "expected"),
    [
        (live(), False),
        (live(nodes=OUT_OF_REACH), False),
        (live(node(labels={COMPUTE_TYPE_LABEL: "fargate"})), False),
        (live(node_groups=(group(status=NodeGroupStatus("DELETING")),)), False),
        (live(node_groups=(group(status=NodeGroupStatus("DELETE_FAILED")),), access=Access()), False),
        (live(node_groups=(group(status=None, desired_size=0, max_size=0),)), True),
        (live(node_pools=(NodePool("default", node().host),)), True),
        (live(unseen_compute="no permission"), True),
    ],
)
def test_a_cluster_has_compute_when_there_is_a_place_to_consider(cluster, expected):
    assert has_compute(cluster) == bool(place(cluster, POD).options) == expected


@pytest.mark.parametrize(
    ("cluster", "taints", "refusal"),
    [
        (live(node(APPS), node(APPS, group="more")), (APPS,), ""),
        (live(node(APPS), node(group="open")), (), ""),
        (live(node(APPS), node_groups=(group("open"),)), (), ""),
        (live(node(APPS), node_groups=(group("open", desired_size=0),)), (), ""),
        (live(node(APPS), unseen_compute="no permission"), (), ""),
        (live(node(APPS), node(DATA, group="data")), (), "different taints"),
        (live(node(APPS), node(DATA, group="data", labels={"eksready/system": "true"})), (DATA,), ""),
        (live(node(APPS), node(DATA, group="win", labels={"kubernetes.io/os": "windows"})), (APPS,), ""),
        (live(node(APPS), node(DATA, group="data", labels={"eksready/system": "true"}, cordoned=True)), (), ""),
        (live(node(APPS), node(group="open", cordoned=True)), (), "different taints"),
        (live(node_pools=(NodePool("gpu", node(Taint("nvidia.com/gpu")).host),)), (), "accelerators"),
        (live(node_pools=(pool("karpenter.k8s.aws/instance-category", "g", "p"),)), (), "accelerators"),
        (live(node_pools=(pool("node.kubernetes.io/instance-type", "p4d.24xlarge"),)), (), "accelerators"),
        (live(node_pools=(pool("karpenter.k8s.aws/instance-family", "m6i", "g5"),)), (APPS,), ""),
        (live(node(APPS, accelerator=True)), (), "accelerators"),
        (live(node(UNINITIALIZED)), (), ""),
        (live(node(APPS, UNINITIALIZED, age=YOUNG)), (APPS,), ""),
        (live(node(Taint("node.kubernetes.io/disk-pressure"))), (), ""),
        (live(node(Taint("karpenter.sh/disrupted"))), (), ""),
        (live(node(Taint("karpenter.sh/disruption", "disrupting"))), (), ""),
        (live(node(Taint("karpenter.sh/controller", "true"))), (Taint("karpenter.sh/controller", "true"),), ""),
        (live(node(Taint("ebs.csi.aws.com/agent-not-ready", "", "NoExecute"))), (), ""),
    ],
)
def test_which_taints_may_be_tolerated(cluster, taints, refusal):
    choice = choose_taints(cluster, POD)
    assert choice.taints == taints
    assert refusal in choice.refusal and bool(refusal) == bool(choice.refusal)


def test_our_toleration_comes_before_a_default_that_would_end_in_eviction():
    pod = planned_deployments(Addon("aws-ebs-csi-driver", ""))[0].pod
    taint = Taint("dedicated", "apps", "NoExecute")
    first = next(each for each in tolerating((taint,), pod.tolerations) if each.tolerates(taint))
    assert first.seconds is None


@pytest.mark.parametrize(("millicpu", "outlook"), [(1900, Outlook.READY), (2000, Outlook.NOWHERE)])
def test_a_pod_cannot_have_a_whole_instance(millicpu, outlook):
    planned = live(status=None, node_groups=(group(status=None),))
    assert place(planned, replace(POD, requests=ResourceList(millicpu, pods=1))).outlook is outlook
