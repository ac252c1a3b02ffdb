"""One cause gives one finding at the top, with the rest under it. Cordoned nodes are the first such cause."""

from dataclasses import replace
from datetime import timedelta

import pytest

from eksready.model.budgets import Budget, GuardedPod
from eksready.model.compute import HealthIssue, NodeGroupStatus, NodePool
from eksready.model.findings import Finding, Report, Severity
from eksready.model.installations import Pod
from eksready.model.scheduling import CORDON, PodSpec, Taint
from eksready.model.scope import WHOLE_CLUSTER
from eksready.model.webhooks import Webhook
from eksready.reconcile.common_causes import gathered
from eksready.reconcile.diagnosis import diagnose, for_the_cluster
from eksready.reports.fixes import render
from tests.doctor.objects import addon, daemon_set, deployment, pod
from tests.doctor.test_outages import CNI, DNS, PROXY, examined
from tests.support.models import APPS, changed, group, live, node, pending

CONTEXT = "--context arn:aws:eks:eu-west-1:111122223333:cluster/main"
HOUR = timedelta(hours=1)
KARPENTERS = Taint("karpenter.sh/disrupted")
NO_CNI = {"ready": False, "unready_for": HOUR, "unready_reason": "cni plugin not initialized"}


def named(name, *taints, **values):
    made = node(*taints, **values)
    return replace(made, name=name, host=replace(made.host, name=name))


def cordoned(name, *taints, **values):
    return named(name, CORDON, *taints, cordoned=True, **values)


def whole(*nodes, **values):
    return live(*nodes, parts=WHOLE_CLUSTER.parts, **values)


def findings(cluster):
    return for_the_cluster(cluster, diagnose(cluster)).findings


def outline(cluster):
    return [f"{'  ' * x.effect}{x.severity} {x.rule} {x.subject}" for x in findings(cluster) if x.severity != "note"]


def first_fix(cluster):
    return render(findings(cluster)[0].fix)


def budget(*on, allowed=0, required=1):
    """Of a Deployment with a pod on each of these nodes. One on no node is waiting."""
    spec = PodSpec("shop")
    pods = (Pod(f"web-{i}", str(i), spec, HOUR, bool(x), x, "" if x else "no node") for i, x in enumerate(on))
    guarded = tuple(GuardedPod(each, started=each.ready) for each in pods)
    return Budget("shop", "web", f"minAvailable {required}", allowed, sum(map(bool, on)), required, len(on), guarded)


def test_every_node_is_cordoned():
    addons = (pending(), pending("metrics-server"))
    cluster = whole(cordoned("a"), cordoned("b"), addons=addons, budgets=(budget("a", "b", allowed=1),))
    assert outline(cluster) == [
        "error nodes-cordoned main",
        "  error addon-unschedulable coredns",
        "  error addon-unschedulable metrics-server",
    ]
    assert first_fix(cluster) == (
        f"unless someone is draining them on purpose, uncordon them\nkubectl uncordon a b {CONTEXT}"
    )
    assert not [each for each in findings(cluster) if "node group" in render(each.fix)]


@pytest.mark.parametrize(
    ("other", "more", "is_found"),
    [
        ((), {}, True),
        ((named("b", ready=False, unready_for=HOUR),), {}, True),
        ((named("b"),), {}, False),
        ((named("b", ready=False),), {}, False),
        ((), {"node_pools": (NodePool("general", node().host),)}, False),
        ((), {"node_groups": (group(desired_size=2),)}, False),
        ((), {"node_groups": (group(max_size=3),)}, True),
        ((), {"node_groups": (group(max_size=3),), "has_autoscaler_status": True}, False),
    ],
)
def test_with_nothing_waiting_it_takes_a_cluster_that_no_pod_can_enter(other, more, is_found):
    assert ("error nodes-cordoned main" in outline(whole(cordoned("a"), *other, **more))) is is_found


def test_only_the_nodes_that_suit_the_pod_are_uncordoned():
    cluster = whole(cordoned("system"), cordoned("batch", APPS), named("apps", APPS), addons=(pending(),))
    assert outline(cluster) == ["error nodes-cordoned main", "  error addon-unschedulable coredns"]
    assert findings(cluster)[0].message == "Every node that suits coredns is cordoned."
    assert first_fix(cluster).endswith(f"\nkubectl uncordon system {CONTEXT}")


def test_a_cordoned_node_that_would_refuse_the_pod_anyway_is_not_the_cause():
    cluster = whole(cordoned("a", APPS), named("b", APPS), addons=(pending(),))
    assert (outline(cluster), "uncordon" in first_fix(cluster)) == (["error addon-unschedulable coredns"], False)


@pytest.mark.parametrize(
    ("leaving", "command"),
    [
        ((), "--selector 'kubernetes.io/os in (linux)'"),
        ((cordoned("x", KARPENTERS, group="old"),), "--selector 'eks.amazonaws.com/nodegroup in (apps)'"),
        ((cordoned("x", KARPENTERS),), "n0 n1 n2 n3 n4 n5 n6 n7 n8 n9"),
    ],
)
def test_a_thousand_nodes_get_a_short_command_that_spares_those_that_are_leaving(leaving, command):
    cluster = whole(*(cordoned(f"n{i}") for i in range(1000)), *leaving, addons=(pending(),))
    assert first_fix(cluster).split("\n")[1] == f"kubectl uncordon {command} {CONTEXT}"


@pytest.mark.parametrize(
    ("machine", "status", "who"),
    [
        (cordoned("a", KARPENTERS), {}, "Karpenter"),
        (named("a", KARPENTERS), {}, "Karpenter"),
        (cordoned("a", Taint("ToBeDeletedByClusterAutoscaler", "1")), {}, "Cluster Autoscaler"),
        (cordoned("a", Taint("aws-node-termination-handler/spot-itn")), {}, "the node termination handler"),
        (cordoned("a", deleting=True), {}, "the deletion of the node"),
        (cordoned("a"), {"phase": "UPDATING"}, "the update of node group apps"),
        (cordoned("a"), {"phase": "DELETING"}, "the deletion of node group apps"),
        (cordoned("a", instance_id="i-1"), {"instance_ids": frozenset()}, "the scaling of node group apps"),
    ],
)
def test_a_node_that_is_being_taken_away_is_not_uncordoned(machine, status, who):
    cluster = whole(machine, addons=(pending(),), node_groups=(group(status=NodeGroupStatus(**status)),))
    assert outline(cluster) == ["error addon-unschedulable coredns"]
    assert first_fix(cluster).startswith(f"its nodes are being drained by {who}, so do not uncordon them")
    assert "kubectl uncordon" not in first_fix(cluster)


BLOCKED = "drain-blocked disruption budget shop/web"


@pytest.mark.parametrize(
    ("nodes", "held", "expected"),
    [
        ((cordoned("a"),), budget("a", "a", allowed=1), ["error nodes-cordoned main"]),
        ((cordoned("a"),), budget("a", ""), ["error nodes-cordoned main", f"  error {BLOCKED}"]),
        ((cordoned("a"), named("b")), budget("a"), [f"error {BLOCKED}"]),
        ((cordoned("a"), named("b", APPS)), budget("a", ""), [f"error {BLOCKED}"]),
        ((cordoned("a"), named("b", APPS)), budget("a", "a", allowed=1), [f"warning {BLOCKED}"]),
        ((cordoned("a", KARPENTERS),), budget("a", "a", allowed=1), [f"error {BLOCKED}"]),
        ((cordoned("a"), named("b")), budget("a", "a", allowed=1), []),
    ],
)
def test_a_drain_that_a_budget_blocks_is_reported_and_a_mere_cordon_is_no_drain(nodes, held, expected):
    assert outline(whole(*nodes, budgets=(held,))) == expected


@pytest.mark.parametrize(
    ("nodes", "more", "rule"),
    [
        ((node(APPS),), {}, "addon-unschedulable"),
        ((), {"node_groups": (group(desired_size=0),)}, "addon-unschedulable"),
        ((), {}, "no-compute"),
    ],
)
def test_add_ons_that_are_stranded_alike_are_one_finding(nodes, more, rule):
    cluster = whole(*nodes, addons=(pending(), pending("metrics-server")), **more)
    assert outline(cluster) == [f"error {rule} coredns", f"  error {rule} metrics-server"]


def test_add_ons_that_are_stranded_for_different_reasons_stay_apart():
    picky = pending("metrics-server", pod=PodSpec("kube-system", node_selector={"for": "metrics"}))
    assert not any(each.startswith(" ") for each in outline(whole(node(APPS), addons=(pending(), picky))))


def test_a_dead_webhook_is_one_finding_under_the_software_that_should_serve_it():
    hook = Webhook("policy.example.com", "ValidatingWebhookConfiguration policy", service="kube-system/metrics-server")
    refused = {"pods": (), "refusal": 'failed calling webhook "policy.example.com"'}
    addons = (pending(**refused), pending("snapshot-controller", **refused))
    tops = [each for each in outline(whole(node(), addons=addons, webhooks=(hook,))) if each[0] != " "]
    assert tops == ["error webhook-blocks coredns"]

    crashing = Pod("server-1", "1", PodSpec("kube-system"), HOUR, node="apps", waiting="CrashLoopBackOff")
    cluster = whole(node(), addons=(*addons, pending("metrics-server", pods=(crashing,))), webhooks=(hook,))
    assert [each for each in outline(cluster) if each[0] != " "] == ["error addon-unhealthy metrics-server"]


def test_a_refusal_of_the_add_on_manager_is_one_finding():
    denied = (HealthIssue("AccessDenied", "forbidden"),)
    addons = tuple(changed(pending(name, ready=2, pods=()), issues=denied) for name in ("coredns", "metrics-server"))
    assert [each[0] for each in outline(whole(node(), addons=addons))] == ["e", " "]


@pytest.mark.parametrize(("machine", "waiting"), [(node(**NO_CNI), ""), (node(), "ContainerCreating")])
def test_a_crashing_cni_is_the_cause_of_its_nodes_and_their_pods(machine, waiting):
    cni, dns = daemon_set("aws-node", ready=0), deployment("coredns", ready=0)
    objects = (cni, pod(cni, "CrashLoopBackOff"), PROXY, dns, pod(dns, waiting, HOUR))
    top, *rest = (x for x in outline(examined(*objects, nodes=[machine], addons=(addon("vpc-cni"),))) if "error" in x)
    assert (top, {each[:2] for each in rest}) == ("error addon-unhealthy vpc-cni", {"  "})


def test_a_cni_that_is_well_is_not_made_the_cause_of_nodes_that_lack_it():
    conflict = (HealthIssue("ConfigurationConflict", "a field"),)
    cni = addon("vpc-cni", "UPDATE_FAILED", issues=conflict)
    assert "error nodes-not-ready main" in outline(examined(CNI, PROXY, DNS, nodes=[node(**NO_CNI)], addons=(cni,)))


def test_findings_that_name_each_other_or_a_milder_one_are_all_kept():
    a, b = (Finding("rule", Severity.ERROR, own, "", cause=other) for own, other in ("ab", "ba"))
    assert [(x.subject, x.effect) for x in gathered(Report((a, b))).findings] == [("b", False), ("a", True)]
    mild = Report((a, Finding("rule", Severity.WARNING, "b", "")))
    assert gathered(mild) == mild
