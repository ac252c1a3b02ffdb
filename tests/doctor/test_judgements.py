"""Judgements that need no sandbox, on small models."""

import subprocess
import sys
import threading
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest
from botocore.exceptions import ClientError
from click.testing import CliRunner

from eksready import rules
from eksready.analysis import remedies, stuck_nodes
from eksready.analysis.budgets import Hold, blockages
from eksready.analysis.stuck_nodes import Cause
from eksready.cli import main
from eksready.clients.aws import AwsError, asking
from eksready.clock import SystemClock
from eksready.commands.doctor import fleet
from eksready.model.access import AwsAccess
from eksready.model.addons import Addon, AddonSpec, AddonStatus
from eksready.model.budgets import Budget, GuardedPod
from eksready.model.compute import (
    FargateProfile,
    FargateProfileSpec,
    FargateProfileStatus,
    HealthIssue,
    NodeGroupStatus,
    NodePool,
)
from eksready.model.findings import Finding, Report, Severity
from eksready.model.iam import Grant, Role
from eksready.model.installations import DAEMON_SET, Pod, Workload
from eksready.model.node_access import Access
from eksready.model.scheduling import PodSpec, Taint
from eksready.model.scope import WHOLE_CLUSTER
from eksready.model.start_up import UNINITIALIZED, NodeClaim, StartUps
from eksready.model.unknown import Unknown
from eksready.reconcile import node_rounds
from eksready.reconcile.diagnosis import about, is_hopeless
from eksready.repairs import replace_node
from eksready.repairs.repair import StuckNode
from eksready.reports.fixes import render as render_fix
from eksready.sources.live import redaction
from tests.support.models import APPS, NOW, changed, group, live, node, pending

STUCK = Taint(UNINITIALIZED, "true")
SOUND = Role("control", managed=("AmazonEKSClusterPolicy",), exhaustive=True)
HOUR = timedelta(hours=1)


def machine(name, *taints, age=HOUR, zone=True, **fields):
    labels = {"karpenter.sh/nodepool": "big"} | ({"topology.kubernetes.io/zone": "a"} if zone else {})
    return replace(node(*taints, labels=labels, age=age, **fields), name=name, uid=name)


def examined(*nodes, **fields):
    return live(*nodes, **{"parts": WHOLE_CLUSTER.parts, "start_ups": StartUps(), **fields})


def named(cluster):
    return [(each.rule, str(each.severity), each.effect) for each in rules.evaluate(cluster).findings]


@pytest.mark.parametrize(
    ("others", "role", "cause"),
    [
        ([machine("sibling")], None, Cause.ISOLATED),
        ([machine("sibling")], Role("control", exhaustive=True), Cause.ROLE),
        ([machine("elder", age=9 * HOUR)], SOUND, Cause.ISOLATED),
        ([machine("elder", age=9 * HOUR)], None, Cause.SYSTEMATIC),
        ([machine("elder", age=9 * HOUR), machine("second", STUCK)], SOUND, Cause.SYSTEMATIC),
        ([machine("untainted-by-hand", zone=False)], SOUND, Cause.SYSTEMATIC),
        ([machine("sibling"), machine("replacement", STUCK, age=HOUR / 6)], SOUND, Cause.SYSTEMATIC),
    ],
)
def test_a_node_is_replaced_only_when_a_new_one_would_start(others, role, cause):
    cluster = examined(machine("stuck", STUCK), *others, role=role)
    assert stuck_nodes.uninitialized(cluster).cause is cause
    assert bool(node_rounds.candidates(cluster)) == (cause is Cause.ISOLATED)


def test_a_protected_or_unclaimed_node_is_left_alone():
    stuck = machine("stuck", STUCK)
    cluster = examined(stuck, start_ups=StartUps(claims=(NodeClaim("big-1", "uid", "stuck"),)))
    assert next(replace_node.propose(StuckNode(cluster, stuck))).before == ["big-1"]
    assert "annotated" in next(replace_node.propose(StuckNode(cluster, replace(stuck, protected=True)))).reason
    assert "no NodeClaim" in next(replace_node.propose(StuckNode(examined(stuck), stuck))).reason


def test_stuck_nodes_are_no_reason_to_tolerate_another_groups_taint():
    stuck, addon = machine("stuck", STUCK), pending()
    pool = NodePool("big", replace(stuck.host, taints=()))
    cluster = examined(stuck, machine("kept", APPS), addons=(addon,), node_pools=(pool,))

    assert named(cluster)[:2] == [("karpenter-uninitialized", "error", False), ("addon-unschedulable", "error", True)]
    assert remedies.choose_taints(cluster, addon.status.workloads[0].pod).taints == ()


def test_stuck_nodes_are_not_blamed_for_pods_that_they_would_refuse_anyway():
    cluster = examined(machine("stuck", STUCK, APPS), machine("sibling", APPS), addons=(pending(),))
    assert ("addon-unschedulable", "error", False) in named(cluster)


def test_an_old_pod_that_has_only_just_stopped_being_ready_is_no_error():
    def flapping(since):
        pod = Pod("coredns-1", "uid", PodSpec("kube-system"), 99 * HOUR, node="apps", changed_ago=since)
        return named(examined(node(), addons=(pending(pods=(pod,)),)))

    assert flapping(timedelta(seconds=20)) == [("addon-unhealthy", "note", False)]
    assert flapping(HOUR) == [("addon-unhealthy", "error", False)]


@pytest.mark.parametrize(
    ("reason", "ready", "expected"),
    [
        ("Kubelet stopped posting node status.", 9, [("nodes-not-ready", "warning"), ("addon-unhealthy", "note")]),
        ("Kubelet stopped posting node status.", 0, [("addon-unhealthy", "error"), ("nodes-not-ready", "warning")]),
        ("cni plugin not initialized", 9, [("nodes-not-ready", "error"), ("addon-unhealthy", "error")]),
    ],
)
def test_a_node_that_is_down_is_not_the_fault_of_a_daemon_set_that_serves(reason, ready, expected):
    pod = Pod("aws-node-1", "uid", PodSpec("kube-system"), HOUR, node="down")
    workload = Workload(DAEMON_SET, "aws-node", pod.spec, desired=10, ready=ready, pods=(pod,))
    cni = Addon("vpc-cni", "vpc-cni", applied=True, status=AddonStatus("ACTIVE", "v9.0.0", NOW, workloads=(workload,)))
    down = machine("down", ready=False, unready_for=HOUR, unready_reason=reason)
    assert [each[:2] for each in named(examined(node(), down, addons=(cni,)))] == expected


def cni_without_identity():
    pod = Pod("aws-node-1", "uid", PodSpec("kube-system"), HOUR, node="down", waiting="CrashLoopBackOff")
    state = AddonStatus("DEGRADED", "v9.0.0", NOW, workloads=(Workload(DAEMON_SET, "aws-node", pod.spec, pods=(pod,)),))
    return Addon(
        "vpc-cni", "vpc-cni", applied=True, status=state, spec=AddonSpec(grants=(Grant(Role("cni", exhaustive=True)),))
    )


UNWIRED = machine("down", ready=False, unready_for=HOUR, unready_reason="cni plugin not initialized")
STOPPED = machine("stopped", ready=False, unready_for=HOUR, unready_reason="Kubelet stopped posting node status.")


def test_nodes_without_a_cni_are_listed_under_its_missing_identity():
    assert named(examined(UNWIRED, addons=(cni_without_identity(),))) == [
        ("identity-missing", "error", False),
        ("nodes-not-ready", "error", True),
        ("addon-unhealthy", "error", True),
    ]


@pytest.mark.parametrize(
    ("other", "effects"),
    [
        (node(), {"1 node is not Ready.": False}),
        (UNWIRED, {"1 node is not Ready.": False, "1 node is not Ready, for want of a CNI.": True}),
    ],
)
def test_a_stopped_kubelet_is_not_listed_under_the_missing_identity_of_the_cni(other, effects):
    report = rules.evaluate(examined(other, STOPPED, addons=(cni_without_identity(),)))
    assert report.findings[0].rule == "identity-missing"
    assert {each.message: each.effect for each in report.findings if each.rule == "nodes-not-ready"} == effects


def test_a_daemon_set_on_a_cluster_that_is_mostly_down_is_an_error():
    down = [machine(f"down-{x}", ready=False, unready_for=HOUR, unready_reason="Kubelet stopped") for x in range(9)]
    pods = tuple(Pod(f"kube-proxy-{x.name}", x.name, PodSpec("kube-system"), HOUR, node=x.name) for x in down)
    workload = Workload(DAEMON_SET, "kube-proxy", pods[0].spec, desired=10, ready=1, pods=pods)
    proxy = Addon("kube-proxy", "proxy", applied=True, status=AddonStatus("ACTIVE", "v9", NOW, workloads=(workload,)))
    assert ("addon-unhealthy", "error", False) in named(examined(node(), *down, addons=(proxy,)))


BLOCKED = NodeGroupStatus(instance_ids=frozenset(), launch_failure="You have requested more vCPU than your limit")
OVERDUE = NodeGroupStatus(launched_for=HOUR)


@pytest.mark.parametrize("state", [BLOCKED, OVERDUE])
@pytest.mark.parametrize(("others", "blamed"), [((), True), ((node(APPS),), True), ((node(),), False)])
def test_a_group_without_nodes_is_blamed_only_for_pods_with_nowhere_else_to_go(state, others, blamed):
    broken = (group("gpu", status=state), group("big", status=state))
    report = rules.evaluate(examined(*others, node_groups=broken, addons=(pending(),)))
    assert {each.effect for each in report.findings if each.subject == "coredns"} == {blamed}


def test_the_guard_names_a_proven_cause_although_other_compute_could_not_be_read():
    addon = pending()
    cluster = replace(live(node_groups=(group(status=BLOCKED),), addons=(addon,)), unseen_compute="Kubernetes said 403")
    report = about(rules.evaluate(cluster), [addon])
    assert [each.rule for each in report.errors] == ["nodes-cannot-join"]


@pytest.mark.parametrize(("others", "blamed"), [((), True), ((node(APPS),), False)])
def test_a_group_that_would_refuse_the_pods_is_blamed_only_if_there_is_nothing_else(others, blamed):
    gpu = changed(group("gpu", status=BLOCKED), taints=(Taint("nvidia.com/gpu"),))
    report = rules.evaluate(examined(*others, node_groups=(gpu,), addons=(pending(),)))
    (unschedulable,) = (each for each in report.findings if each.rule == "addon-unschedulable")
    assert unschedulable.effect is blamed


@pytest.mark.parametrize("reachable", [True, False])
def test_the_guard_does_not_give_up_on_a_starting_addon_for_an_unrelated_group(reachable):
    addon, nodes = pending(status="CREATING", pods=()), (node(),)
    if not reachable:
        nodes = Unknown("the endpoint is private")
        addon = replace(addon, status=replace(addon.status, workloads=nodes))
    cluster = changed(live(node_groups=(group(), group("gpu", status=BLOCKED)), addons=(addon,)), nodes=nodes)
    assert not is_hopeless(about(rules.evaluate(cluster), [addon]), overdue=False)


@pytest.mark.parametrize(("status", "expected"), [("DELETING", []), ("DELETE_FAILED", ["compute-unhealthy"])])
def test_a_group_that_is_being_deleted_is_not_expected_to_join(status, expected):
    leaving = group("old", status=NodeGroupStatus(status, launched_for=HOUR))
    assert [rule for rule, _, _ in named(examined(node(), node_groups=(leaving,), access=Access()))] == expected


def test_an_active_coredns_whose_pods_cannot_be_read_may_have_any_corefile():
    state = AddonStatus("ACTIVE", "v1.8.7", NOW, workloads=Unknown("the endpoint is private"))
    addon = Addon(
        "coredns",
        "coredns",
        spec=AddonSpec(configuration={"corefile": ".:53 {\n health\n}"}),
        applied=True,
        status=state,
    )
    assert named(examined(node(), addons=(addon,))) == []


def test_a_role_that_is_both_overruled_and_short_gets_both_fixes():
    document = {"Statement": {"Effect": "Allow", "Action": "ec2:Describe*"}}
    role = Role("control", (document,), exhaustive=True, overruled={"ec2:DescribeInstances": "a boundary"})
    (finding,) = rules.evaluate(examined(node(), role=role)).findings
    assert render_fix(finding.fix) == (
        "allow ec2:DescribeInstances in a boundary; "
        "give role control AmazonEKSClusterPolicy (in Terraform: an aws_iam_role_policy_attachment)\n"
        "aws iam attach-role-policy --role-name control --policy-arn arn:aws:iam::aws:policy/AmazonEKSClusterPolicy"
    )


def test_issues_of_the_cluster_and_its_compute():
    issue = (HealthIssue("Ec2SubnetNotFound", "gone"),)
    assert named(examined(node(), issues=issue)) == [("cluster-unhealthy", "warning", False)]
    assert named(examined(node(), phase="FAILED")) == [("cluster-unhealthy", "error", False)]
    degraded = group(status=NodeGroupStatus("DEGRADED", issue))
    assert named(examined(node(), node_groups=(degraded,))) == [("compute-unhealthy", "warning", False)]
    failed = FargateProfile(
        "jobs",
        "Fargate profile jobs",
        spec=FargateProfileSpec(selectors=()),
        status=FargateProfileStatus("CREATE_FAILED"),
    )
    assert named(examined(node(), fargate_profiles=(failed,))) == [("compute-unhealthy", "error", False)]
    behind = group(version="1.30")
    assert named(examined(node(), version="1.34", node_groups=(behind,))) == [
        ("upgrade-out-of-order", "warning", False)
    ]


def test_an_addon_is_redundant_only_when_every_node_is_auto_modes():
    addons, auto = (Addon("kube-proxy", "kube-proxy"),), node(labels={"eks.amazonaws.com/compute-type": "auto"})
    assert named(examined(auto, auto_mode=True, addons=addons)) == [("auto-mode-redundant", "warning", False)]
    assert named(examined(auto, node(), auto_mode=True, addons=addons)) == []


def web(name, owner="ReplicaSet", **fields):
    return GuardedPod(Pod(name, name, PodSpec("default"), HOUR, **{"ready": True, "node": "a", **fields}), owner)


def budget(*pods, **fields):
    counts = {"allowed": 0, "healthy": 1, "required": 1, "expected": 2}
    return Budget("default", "web", "maxUnavailable 1", pods=pods, **(counts | fields))


STARTING = web("second", ready=False, node="b")


@pytest.mark.parametrize(
    ("given", "drained", "holds"),
    [
        (budget(web("1"), web("2"), allowed=1, healthy=2), "a", []),
        (budget(web("1"), web("2"), allowed=1, healthy=2), "ab", [Hold.NO_ROOM]),
        (budget(web("1"), web("2"), healthy=2, required=2), "a", [Hold.NO_SLACK]),
        (budget(web("1"), web("2"), healthy=2, required=2), "b", []),
        (budget(web("1"), STARTING), "a", [Hold.RECOVERING]),
        (budget(web("1"), STARTING), "b", []),
        (budget(web("1"), web("2", ready=False, node="b", waiting="CrashLoopBackOff")), "a", [Hold.FAILING]),
        (budget(web("1", owner="DaemonSet"), expected=1), "a", []),
        (budget(web("1", owner=""), expected=0, required=0), "a", [Hold.NO_SLACK]),
    ],
)
def test_which_budgets_hold_a_drain(given, drained, holds):
    cluster = live(machine("a"), machine("b"))
    assert [each.hold for each in blockages(cluster, [given], set(drained))] == holds


def test_a_failed_update_is_listed_under_its_budget():
    failed = group(status=NodeGroupStatus("DEGRADED", (HealthIssue("PodEvictionFailure", "Reached max retries"),)))
    cluster = examined(machine("a"), node_groups=(failed,), budgets=(budget(web("1"), expected=1),))
    assert named(cluster) == [("drain-blocked", "error", False), ("compute-unhealthy", "warning", True)]

    elsewhere = replace(cluster, node_groups=(replace(failed, name="other"),))
    assert named(elsewhere) == [("drain-blocked", "warning", False), ("compute-unhealthy", "warning", False)]


def test_a_quoted_refusal_loses_its_secrets_and_keeps_its_names():
    values = {
        "env": [{"name": "DATABASE_URL", "value": "postgres://me:pw@db"}],
        "apiKey": "0123456789",
        "a": "policies",
    }
    message = 'policies: DATABASE_URL="postgres://me:pw@db" and 0123456789 are refused'
    expected = 'policies: DATABASE_URL="(withheld)" and (withheld) are refused'
    assert redaction.without(redaction.secrets_in(values), message) == expected


def test_a_complaint_about_a_signature_does_not_repeat_the_session_token():
    message = "No match.\n\nThe Canonical String for this request should have been\n'x-amz-security-token:IQoJ'"
    with pytest.raises(AwsError, match=r"No match\.$"), asking():
        raise ClientError({"Error": {"Code": "InvalidSignatureException", "Message": message}}, "DescribeCluster")


def test_a_fleet_is_examined_at_once_and_outlives_its_bad_clusters(monkeypatch):
    names, tries = ["broken", "denied", "ill", "throttled"], []
    together = threading.Barrier(len(names), timeout=20)

    def examine(connection, *_):
        name = connection.name
        tries.append(name)
        if tries.count(name) == 1:
            together.wait()
        if name == "broken":
            raise KeyError("status")
        if name == "denied" or (name == "throttled" and tries.count(name) == 1):
            raise AwsError(name, transient=name == "throttled")
        connection._description = {"arn": name}
        return SimpleNamespace(report=Report((Finding("no-compute", Severity.ERROR, "coredns", "Nowhere."),)))

    offers = SimpleNamespace(calendar=lambda: None)
    monkeypatch.setattr(fleet, "_targets", lambda _: [fleet._Target(None, offers, name, name) for name in names])
    monkeypatch.setattr(fleet, "examine", examine)
    survey = fleet.survey([AwsAccess()], SystemClock(), HOUR)

    assert [each.subject for each in survey.report.findings] == ["ill: coredns", "throttled: coredns"]
    assert [each.subject for each in survey.report.not_checked] == ["broken", "denied"]
    assert (survey.examined, survey.missed, tries.count("denied")) == (2, 2, 1)


@pytest.mark.parametrize("arguments", [[], ["a", "--all"], ["a", "--region=x", "--region=y"], ["a", "--grace=0"]])
def test_bad_usage(arguments):
    assert CliRunner().invoke(main, ["doctor", *arguments]).exit_code == 2


def test_help_does_not_import_botocore():
    code = "import sys, eksready.cli.doctor, eksready.cli.heal; sys.exit('botocore' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("name", ["repair-reverted", "repair-exhausted", "addon-still-tainted", "addon-not-in-state"])
def test_the_guards_own_findings_are_explained(name):
    result = CliRunner().invoke(main, ["explain", name])
    assert (result.exit_code, result.output.startswith(name)) == (0, True)
