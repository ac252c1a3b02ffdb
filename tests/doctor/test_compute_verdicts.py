"""Verdicts on pools, groups, budgets and full nodes, from replies in the form that AWS and Kubernetes give them."""

from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from botocore.exceptions import ClientError

from eksready import rules
from eksready.clients.kubernetes import KubernetesError
from eksready.model.addons import Addon, AddonStatus
from eksready.model.compute import NodeGroupStatus, NodePool
from eksready.model.iam import Role
from eksready.model.installations import DAEMON_SET, Pod, Workload
from eksready.model.scheduling import PodSpec, Taint
from eksready.model.start_up import DEFAULT_GRACE, UNINITIALIZED, StartUps
from eksready.reconcile.observation import observe
from eksready.reports.fixes import render as render_fix
from eksready.sources.live import budgets, joining, nodes
from tests.support.models import NOW, changed, group, live, node, pending

MINUTE = timedelta(minutes=1)


def connection(**objects):
    """Kubernetes has these objects, by kind. AWS has nothing until a test says so."""
    fake = MagicMock(grace=DEFAULT_GRACE, clock=SimpleNamespace(now=lambda: NOW), arn="arn:aws:eks:r:1:cluster/main")
    fake.name, fake.description = "main", {"version": "1.34", "resourcesVpcConfig": {}}
    fake.kubernetes.read = lambda kind, convert, *_, **__: tuple(map(convert, objects.get(kind, ())))
    fake.kubernetes.get.return_value = None
    return fake


def found(cluster, rule):
    return [each for each in rules.evaluate(cluster).findings if each.rule == rule]


def verdict(cluster, rule):
    """The severity and the whole text of the rule's one finding."""
    (finding,) = found(cluster, rule)
    return str(finding.severity), "\n".join((finding.message, *finding.evidence, render_fix(finding.fix)))


def ready(status, **more):
    return {"conditions": [{"type": "Ready", "status": status, "message": "NodeClassReady=False"}], **more}


@pytest.mark.parametrize(
    ("metadata", "spec", "status", "why"),
    [
        ({}, {}, ready("True"), ""),
        ({}, {}, ready("False"), "not Ready (NodeClassReady=False)"),
        ({}, {}, {}, "not Ready"),
        ({"creationTimestamp": NOW.isoformat()}, {}, {}, ""),
        ({"deletionTimestamp": NOW.isoformat()}, {}, ready("True"), "being deleted"),
        ({}, {"replicas": 0}, ready("True"), "static"),
        ({}, {"replicas": 1}, ready("True", nodes=1), ""),
        ({}, {"limits": {"cpu": 0}}, ready("True"), "limit (cpu: 0)"),
        ({}, {"limits": {"cpu": "8", "nvidia.com/gpu": 0}}, ready("True", resources={"cpu": "4"}), ""),
    ],
)
def test_a_pool_counts_only_if_it_would_launch_a_node(metadata, spec, status, why):
    metadata = {"name": "big", "creationTimestamp": (NOW - 60 * MINUTE).isoformat(), **metadata}
    pool = {"metadata": metadata, "spec": spec, "status": status}
    cluster = nodes.with_nodes(connection(NodePool=[pool]), live(addons=(pending(),)))
    # Karpenter has a node to run on, which the add-on may not use.
    cluster = changed(cluster, node_groups=(group(),), nodes=(node(Taint("dedicated", "karpenter", "NoSchedule")),))

    severity, text = verdict(cluster, "addon-unschedulable")

    assert (severity, why in text) == ("error" if why else "note", True)


@pytest.mark.parametrize(
    ("message", "minutes", "is_error"),
    [
        ("Authentication Failure. Launching EC2 instance failed.", [0, 1], False),
        ("Authentication Failure. Launching EC2 instance failed.", [0, 3, 6], True),
        ("Invalid IAM Instance Profile name. Launching EC2 instance failed.", [0, 6], True),
        ("We currently do not have sufficient m6i.large capacity", [0, 60], False),
        ("You have requested more vCPU capacity than your current vCPU limit", [0], True),
    ],
)
def test_a_launch_that_fails_on_a_new_role_is_given_the_grace_period(message, minutes, is_error):
    failed = [{"StatusCode": "Failed", "StatusMessage": message, "StartTime": NOW - x * MINUTE} for x in minutes]
    earlier = [{"StatusCode": code, "StartTime": NOW - 999 * MINUTE} for code in ("Successful", "Failed")]
    fake = connection()
    fake.aws.autoscaling.describe_scaling_activities.return_value = {"Activities": failed + earlier}
    empty = joining.with_launches(fake, group(status=NodeGroupStatus(instance_ids=frozenset(), scaling_group="a")))
    assert bool(found(live(node_groups=(empty,)), "nodes-cannot-join")) == is_error


def guarded_pod(owner, status):
    """A ready pod on node apps, and its budget."""
    named = {"namespace": "default", "name": "db", "uid": "1", "generation": 1, "labels": {"app": "db"}}
    owners = [{"kind": owner, "name": "db", "controller": True}]
    pod = {
        "metadata": named | {"ownerReferences": owners, "resourceVersion": "1"},
        "spec": {"nodeName": "apps", "containers": []},
        "status": ready("True", phase="Running"),
    }
    spec = {"maxUnavailable": 1, "selector": {"matchLabels": {"app": "db"}}}
    return {"Pod": [pod], "PodDisruptionBudget": [{"metadata": named, "spec": spec, "status": status}]}


def test_a_budget_that_kubernetes_cannot_count_never_gives_way():
    message = "jobs.batch does not implement the scale subresource"
    condition = {"type": "DisruptionAllowed", "status": "False", "reason": "SyncFailed", "message": message}
    read = budgets.read_budgets(connection(**guarded_pod("Job", {"conditions": [condition]})))

    severity, text = verdict(live(node(cordoned=True), budgets=read), "drain-blocked")

    assert (severity, message in text) == ("error", True)


def after_updates(updates, budget=True):
    """A whole reading of a cluster whose one group has had these updates, each a type and perhaps an error."""
    status = {"observedGeneration": 1, "currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1}
    machine = {"metadata": {"name": "apps", "labels": {"eks.amazonaws.com/nodegroup": "apps"}}, "status": ready("True")}
    fake = connection(Node=[machine], **(guarded_pod("ReplicaSet", status) if budget else {}))

    def paginator(operation):
        if operation == "list_updates" and updates is None:
            raise ClientError({"Error": {"Code": "AccessDeniedException"}}, "ListUpdates")
        page = {"nodegroups": ["apps"], "updateIds": list(reversed(range(len(updates or ()))))}
        return SimpleNamespace(paginate=lambda **_: [page])

    def describe_update(updateId, **_):
        kind, *codes = updates[updateId].split()
        errors = [{"errorCode": code, "errorMessage": "Reached max retries"} for code in codes]
        return {"update": {"type": kind, "createdAt": NOW + updateId * MINUTE, "errors": errors}}

    fake.aws.eks.get_paginator, fake.aws.eks.describe_update = paginator, describe_update
    fake.aws.eks.describe_nodegroup.return_value = {"nodegroup": {"nodegroupName": "apps", "status": "ACTIVE"}}
    return observe(fake)


@pytest.mark.parametrize(
    ("updates", "severity"),
    [
        ([], "warning"),
        (["VersionUpdate", "VersionUpdate PodEvictionFailure"], "error"),
        (["VersionUpdate PodEvictionFailure", "ConfigUpdate"], "error"),
        (["VersionUpdate PodEvictionFailure", "VersionUpdate"], "warning"),
        (["VersionUpdate NodeCreationFailure"], "warning"),
    ],
)
def test_a_budget_that_has_ended_the_last_update_is_an_error(updates, severity):
    assert verdict(after_updates(updates), "drain-blocked")[0] == severity


@pytest.mark.parametrize("budget", [True, False])
def test_updates_that_may_not_be_read_are_not_checked_where_they_matter(budget):
    report = rules.evaluate(after_updates(None, budget))
    unchecked = [each.subject for each in report.not_checked if "ListUpdates" in each.reason]
    assert (unchecked, "drain-blocked" in {x.rule for x in report.errors}) == (["node group apps"] * budget, False)


def test_budgets_that_cannot_be_read_are_not_checked():
    fake = connection()
    fake.kubernetes.read = MagicMock(side_effect=KubernetesError("it did not answer"))
    report = rules.evaluate(observe(fake))
    assert ("drain-blocked", "it did not answer") in [(each.rule, each.reason) for each in report.not_checked]


@pytest.mark.parametrize(("age", "severity"), [(MINUTE, "note"), (6 * MINUTE, "error")])
def test_the_simulators_denial_is_only_a_possible_cause(age, severity):
    denial = {"ec2:DescribeAvailabilityZones": "a service control policy"}
    role = Role("control", managed=("AmazonEKSClusterPolicy",), exhaustive=True, overruled=denial)
    cluster = live(node(Taint(UNINITIALIZED, "true"), age=age), role=role, start_ups=StartUps())

    assert verdict(cluster, "cluster-role-incomplete")[0] == "warning"
    seen, text = verdict(cluster, "uninitialized-nodes")
    assert (seen, "a service control policy denies ec2:Desc" in text) == (severity, severity == "error")


@pytest.mark.parametrize(
    ("age", "others", "is_error"),
    [
        (2 * MINUTE, {}, True),
        (2 * MINUTE, {"node_groups": (group("spare", desired_size=0, max_size=3),)}, True),
        (MINUTE / 2, {}, False),
        (2 * MINUTE, {"node_pools": (NodePool("big", node().host),)}, False),
        (2 * MINUTE, {"node_groups": (group(desired_size=2, max_size=2),)}, False),
    ],
    ids=["full", "no autoscaler for the empty group", "preempting", "a pool", "a node is coming"],
)
def test_the_scheduler_is_believed_that_the_nodes_are_full(age, others, is_error):
    message = "0/1 nodes are available: 1 Insufficient cpu, 1 Insufficient memory. preemption: no victims found."
    pod = pending().status.workloads[0].pods[0]
    addon = pending(pods=(replace(pod, age=age, unschedulable=message),))

    errors = rules.evaluate(live(node(), addons=(addon,), **others)).errors

    assert [each.message for each in errors] == [
        "The nodes have too little cpu and memory left for coredns."
    ] * is_error


@pytest.mark.parametrize(
    ("ready_for", "severity", "restart"),
    [(9 * MINUTE, "error", True), (2 * MINUTE, "error", False), (MINUTE / 6, "note", False)],
)
def test_a_driver_that_keeps_its_taint_points_to_its_log(ready_for, severity, restart):
    name, spec = "aws-efs-csi-driver", PodSpec("kube-system")
    pod = Pod("efs-csi-node-a", "1", spec, ready_for, ready=True, node="apps")
    workload = Workload(DAEMON_SET, "efs-csi-node", spec, ready=1, pods=(pod,))
    driver = Addon(name, name, applied=True, status=AddonStatus("ACTIVE", "v2", NOW, workloads=(workload,)))
    cluster = live(node(Taint("efs.csi.aws.com/agent-not-ready")), addons=(driver,), start_ups=StartUps())

    seen, text = verdict(cluster, "startup-taint-stays")

    assert (seen, "restart" in text, "kubectl -n kube-system logs efs-csi-node-a" in text) == (severity, restart, True)
