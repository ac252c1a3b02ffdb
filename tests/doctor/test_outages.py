"""Outages that EKS's status does not show, and the healthy clusters that look like them."""

from dataclasses import replace
from datetime import timedelta

import pytest

from eksready import rules
from eksready.analysis import leads
from eksready.commands.repair_options import guarded
from eksready.model.addons import Addon
from eksready.model.cluster import LEFT_ALONE, Unread
from eksready.model.compute import (
    FargateProfile,
    FargateProfileSpec,
    FargateSelector,
    HealthIssue,
    NodeGroupStatus,
    NodePool,
)
from eksready.model.events import Found
from eksready.model.scope import WHOLE_CLUSTER, Part, Scope, Topic
from eksready.model.start_up import StartUps
from eksready.model.unknown import Unknown
from eksready.reconcile.policy import Goal, Policy
from eksready.reconcile.state import Memory, Observation
from eksready.reconcile.step import step
from eksready.repairs import update_addon
from eksready.repairs.repair import ExistingAddon
from eksready.reports import markdown, terminal
from eksready.reports.fixes import render as render_fix
from eksready.rules.unread import lacks_access, said_once
from eksready.sources.live import read_more
from eksready.sources.live.workloads import with_workloads
from tests.doctor.objects import addon, daemon_set, deployment, dns_endpoints, pod, service_account, serving
from tests.support.models import APPS, NOW, changed, group, live, node

CNI, PROXY, DNS = daemon_set("aws-node"), daemon_set("kube-proxy"), deployment("coredns")
CILIUM = daemon_set("cilium", hostNetwork=True)
OWN_CNI = daemon_set("our-own-cni", volumes=[{"hostPath": {"path": "/etc/cni/net.d"}}])
POLICIES_ONLY = daemon_set("calico-node", containers=[{"env": [{"name": "FELIX_INTERFACEPREFIX", "value": "eni"}]}])
NO_DNS = deployment("coredns", ready=0)
AUTO, FARGATE = (node(labels={"eks.amazonaws.com/compute-type": each}) for each in ("auto", "fargate"))
POOL = NodePool("general", replace(node().host, labels={"karpenter.sh/nodepool": "general"}))
AT_ZERO = group(desired_size=0, max_size=3)
SHORT = (HealthIssue("InsufficientNumberOfReplicas", "too few"),)
OFF_ITS_OWN_NODES = {
    "nodeAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": {
            "nodeSelectorTerms": [{"matchExpressions": [{"key": "karpenter.sh/nodepool", "operator": "DoesNotExist"}]}]
        }
    }
}
KARPENTER = deployment("karpenter", ready=0, affinity=OFF_ITS_OWN_NODES)
SYSTEM_PROFILE = FargateProfile(
    "system", "Fargate profile system", spec=FargateProfileSpec(selectors=(FargateSelector("kube-system"),))
)


def examined(*objects, nodes=None, forbidden=(), **fields):
    connection = serving(*objects, forbidden=forbidden)
    cluster = live(*((node(),) if nodes is None else nodes), parts=WHOLE_CLUSTER.parts, start_ups=StartUps(), **fields)
    cluster = replace(cluster, addons=with_workloads(connection, cluster.addons))
    cluster = read_more(connection, cluster, Scope(parts=frozenset({Part(Topic.SYSTEM_SOFTWARE)})))
    pods = frozenset(each for each in leads.worth_reading(cluster) if each.topic is Topic.PODS)
    return read_more(connection, cluster, Scope(parts=pods))


def alarms(cluster):
    return [f"{x.severity} {x.rule}" for x in rules.evaluate(cluster).findings if x.severity != "note"]


def repairs(cluster):
    return [(x.addon, x.after) for each in cluster.addons for x in update_addon.propose(ExistingAddon(cluster, each))]


@pytest.mark.parametrize("addons", [(), (addon("coredns"),)])
@pytest.mark.parametrize("eks", [(), ("f:replicas",)])
def test_coredns_scaled_to_zero(addons, eks):
    cluster = examined(CNI, PROXY, deployment("coredns", 0, eks=eks), addons=addons)
    assert (alarms(cluster), repairs(cluster)) == (["error addon-stopped"], [])


@pytest.mark.parametrize(("eks", "expected"), [((), ["error addon-stopped"]), (("f:replicas",), [])])
def test_another_addon_may_be_configured_to_run_no_pod(eks, expected):
    idle = deployment("metrics-server", 0, eks=eks)
    assert alarms(examined(CNI, PROXY, DNS, idle, addons=(addon("metrics-server"),))) == expected


@pytest.mark.parametrize(
    ("objects", "ill"),
    [
        ((CNI, PROXY), addon("coredns")),
        ((CNI, PROXY), addon("coredns", "DEGRADED", issues=SHORT)),
        ((CNI, DNS), addon("kube-proxy")),
        ((CNI, PROXY, DNS, deployment("ebs-csi-controller")), addon("aws-ebs-csi-driver")),
        ((CNI, PROXY, DNS), addon("kube-state-metrics", "DEGRADED", "metrics", issues=SHORT)),
    ],
)
def test_a_deleted_workload_is_an_error_that_an_update_repairs(objects, ill):
    cluster = examined(*objects, addons=(ill,))
    assert [(x.rule, x.severity) for x in rules.evaluate(cluster).findings] == [("addon-stopped", "error")]
    assert repairs(cluster) == [(ill.name, {})]


def test_an_unlisted_addon_that_stays_degraded_over_healthy_pods_may_have_lost_a_workload():
    unlisted = addon("vendor_product", "DEGRADED", "vendor", issues=SHORT)
    unlisted = replace(unlisted, status=replace(unlisted.status, unchanged_for=timedelta(hours=1)))
    cluster = examined(CNI, PROXY, DNS, deployment("one-of-two", namespace="vendor", eks=()), addons=(unlisted,))
    assert alarms(cluster) == ["warning addon-unhealthy"]


def test_a_deployment_is_restored_with_the_tolerations_that_it_needs():
    ((_, change),) = repairs(examined(CNI, PROXY, nodes=[node(APPS)], addons=(addon("coredns"),)))
    assert change["tolerations"][0]["key"] == "dedicated"


def test_a_cni_that_made_way_for_cilium_is_not_brought_back():
    cluster = examined(CILIUM, DNS, addons=(addon("vpc-cni"), addon("kube-proxy")))
    assert (alarms(cluster), repairs(cluster)) == (["warning addon-stopped"] * 2, [])
    assert repairs(examined(CILIUM, DNS, addons=(addon("vpc-cni"),), forbidden=["ServiceAccount"])) == []


@pytest.mark.parametrize(("other", "nodes"), [(daemon_set("cilium", 0), [FARGATE]), (OWN_CNI, None)])
def test_nor_is_it_while_no_node_runs_or_beside_a_cni_that_we_do_not_know(other, nodes):
    cluster = examined(other, PROXY, DNS, nodes=nodes, addons=(addon("vpc-cni"),), node_pools=(POOL,))
    assert (alarms(cluster), repairs(cluster)) == (["warning addon-stopped"], [])


def test_a_replacement_for_kube_proxy_is_not_taken_on_trust():
    report = rules.evaluate(examined(CNI, POLICIES_ONLY, DNS))
    assert [each.rule for each in report.not_checked if "kube-proxy does not run" in each.reason] == [
        "networking-missing"
    ]


@pytest.mark.parametrize(
    ("objects", "addons", "expected"),
    [
        ((deployment("coredns", 0), dns_endpoints(0)), (), ["error addon-stopped"]),
        ((deployment("coredns", 0), dns_endpoints(0)), (addon("coredns"),), ["error addon-stopped"]),
        ((deployment("coredns", 0), dns_endpoints(2)), (addon("coredns"),), []),
        ((dns_endpoints(2),), (addon("coredns"),), ["warning addon-stopped"]),
        ((), (addon("coredns"),), ["warning addon-stopped"]),
    ],
)
def test_the_service_shows_whether_a_second_coredns_is_the_clusters(objects, addons, expected):
    cluster = examined(CNI, PROXY, deployment("other-coredns"), *objects, addons=addons)
    assert (alarms(cluster), repairs(cluster)) == (expected, [])


def test_self_managed_pods_that_came_before_their_profile_are_not_left_to_heal():
    cluster = examined(NO_DNS, pod(NO_DNS, age=timedelta(hours=1)), nodes=[], fargate_profiles=(SYSTEM_PROFILE,))
    assert render_fix(rules.evaluate(cluster).errors[0].fix).endswith(
        f"`kubectl -n kube-system rollout restart deployment coredns --context {cluster.arn}`"
    )


def test_a_conflicting_object_keeps_its_name_though_a_variable_has_it_too():
    ours = deployment("coredns", containers=[{"env": [{"value": "coredns-custom"}, {"value": "hunter2-secret"}]}])
    conflict = HealthIssue("ConfigurationConflict", "hunter2-secret. Conflicts: ConfigMap coredns-custom - .data")
    (found,) = examined(ours, addons=(addon("coredns", "UPDATE_FAILED", issues=(conflict,)),)).addons
    assert found.status.issues[0].message == "(withheld). Conflicts: ConfigMap coredns-custom - .data"


@pytest.mark.parametrize("name", ["aws-node", "kube-proxy", "cilium", "calico-node"])
def test_networking_that_crashes_is_an_error_whoever_installed_it(name):
    ill = daemon_set(name, ready=0)
    others = (each for each in (CNI, PROXY, DNS) if each["metadata"]["name"] != name)
    (finding,) = rules.evaluate(examined(*others, ill, pod(ill, "CrashLoopBackOff"))).errors
    assert (finding.rule, finding.subject) == ("addon-unhealthy", f"DaemonSet kube-system/{name}")


def test_a_self_managed_coredns_gets_a_fix_that_it_can_take():
    (finding,) = rules.evaluate(examined(CNI, PROXY, NO_DNS, pod(NO_DNS), nodes=[node(APPS)])).errors
    assert render_fix(finding.fix).startswith(
        "add tolerations for dedicated=apps:NoSchedule to Deployment kube-system/coredns"
    )


@pytest.mark.parametrize(
    ("objects", "age", "severity"),
    [
        ((CNI, PROXY), 60, "error"),
        ((CNI, PROXY), 1, "note"),
        ((CNI, PROXY, service_account("coredns")), 1, "error"),
        ((PROXY, DNS, service_account("aws-node")), 1, "error"),
        ((CNI, DNS), 60, "error"),
        ((CNI, DNS, daemon_set("kube-proxy", 0)), 60, "error"),
        ((PROXY, DNS, OWN_CNI), 60, "warning"),
        ((PROXY, DNS, daemon_set("exporter", hostNetwork=True), service_account("aws-node")), 60, "error"),
        ((PROXY, DNS, POLICIES_ONLY, service_account("aws-node")), 60, "error"),
        ((PROXY, DNS, daemon_set("cilium", nodeSelector={"eks.amazonaws.com/compute-type": "hybrid"})), 60, "error"),
        ((CNI, PROXY, deployment("gateway-coredns"), dns_endpoints(0), service_account("coredns")), 60, "error"),
    ],
)
def test_networking_that_is_not_there(objects, age, severity):
    (finding,) = rules.evaluate(examined(*objects, nodes=[node(age=timedelta(minutes=age))])).findings
    assert (finding.rule, finding.severity) == ("networking-missing", severity)


@pytest.mark.parametrize(
    "compute",
    [
        {"node_groups": (AT_ZERO,)},
        {"node_groups": (AT_ZERO,), "has_autoscaler_status": True},
        {"node_groups": (AT_ZERO,), "fargate_profiles": (changed(SYSTEM_PROFILE, selectors=(FargateSelector("x"),)),)},
        {"node_pools": (POOL,)},
    ],
)
@pytest.mark.parametrize("addons", [(), (addon("coredns", "DEGRADED"),)])
def test_with_no_node_no_autoscaler_can_add_one(compute, addons):
    cluster = examined(NO_DNS, pod(NO_DNS), nodes=[], addons=addons, **compute)
    assert alarms(cluster) == ["error addon-unschedulable"]


def test_a_new_addon_may_wait_for_an_autoscaler_outside_the_cluster():
    new = Addon("coredns", "coredns")
    assert alarms(live(node_groups=(AT_ZERO,), addons=(new,))) == ["warning addon-unschedulable"]


def test_aws_alone_shows_that_the_only_group_is_at_zero():
    cluster = examined(nodes=[], node_groups=(AT_ZERO,), addons=(addon("coredns"),), forbidden=["Deployment"])
    (finding,) = rules.evaluate(changed(cluster, nodes=Unknown(LEFT_ALONE))).errors
    assert "--nodegroup-name apps --scaling-config minSize=1,desiredSize=1 --region eu-west-1" in render_fix(
        finding.fix
    )


@pytest.mark.parametrize(("dns", "effects"), [((DNS,), []), ((NO_DNS, pod(NO_DNS)), ["error addon-unschedulable"])])
def test_karpenter_has_only_its_own_nodes_left(dns, effects):
    own = node(APPS, labels={"karpenter.sh/nodepool": "general"})
    cluster = examined(CNI, PROXY, *dns, KARPENTER, pod(KARPENTER), nodes=[own], node_pools=(POOL,))
    assert alarms(cluster) == ["error autoscaler-down", *effects]


def test_the_guard_lets_an_update_through_in_a_cluster_that_is_already_at_zero():
    coredns = changed(addon("coredns"), applied=False)
    cluster = live(node_groups=(AT_ZERO,), addons=(coredns,))
    policy = Policy(Goal.READY_TO_CREATE, (guarded(coredns),))

    decision = step(Observation("main", (coredns,), cluster), Memory(NOW), policy, NOW)

    assert decision.ending.failure == ""
    said = [each.finding for each in decision.events if isinstance(each, Found)]
    assert [(each.rule, each.severity) for each in said] == [("addon-unschedulable", "warning")]


NEW_DNS = deployment("coredns", ready=0, has_run=False)
ROLLING = daemon_set("aws-node", 3, 2)
CLOUDWATCH = addon("amazon-cloudwatch-observability", values={"containerLogs": {"enabled": False}})
HEALTHY = {
    "self-managed": examined(CNI, PROXY, DNS),
    "auto mode": examined(nodes=[AUTO], auto_mode=True, node_pools=(POOL,)),
    "auto mode with old dns": examined(deployment("coredns", 0), nodes=[AUTO], auto_mode=True, node_pools=(POOL,)),
    "auto mode at zero": examined(
        (metrics := deployment("metrics-server", ready=0)),
        pod(metrics),
        nodes=[],
        auto_mode=True,
        node_pools=(POOL,),
        addons=(addon("metrics-server", "CREATING"),),
    ),
    "fargate": examined(DNS, nodes=[FARGATE], fargate_profiles=(SYSTEM_PROFILE,)),
    "karpenter adding a node": examined(
        CNI, PROXY, NO_DNS, pod(NO_DNS), deployment("karpenter", 2, 1), nodes=[node(APPS)], node_pools=(POOL,)
    ),
    "karpenter starting on fargate": examined(
        KARPENTER, NEW_DNS, nodes=[], node_pools=(POOL,), fargate_profiles=(SYSTEM_PROFILE,)
    ),
    "retired autoscaler": examined(CNI, PROXY, DNS, deployment("cluster-autoscaler", 0), node_groups=(AT_ZERO,)),
    "cilium": examined(CILIUM, DNS, service_account("aws-node"), service_account("kube-proxy")),
    "cilium beside an idle aws-node": examined(CILIUM, DNS, daemon_set("aws-node", 0), addons=(addon("vpc-cni"),)),
    "windows and fargate": examined(
        DNS,
        daemon_set("aws-node", 0),
        daemon_set("kube-proxy", 0),
        nodes=[FARGATE, node(labels={"kubernetes.io/os": "windows"})],
    ),
    "renamed": examined(CNI, PROXY, DNS, addons=(addon("eks-pod-identity-agent", values={"nameOverride": "id"}),)),
    "coredns from helm": examined(CNI, PROXY, deployment("dns-coredns")),
    "rollout": examined(ROLLING, pod(ROLLING, "ContainerCreating"), PROXY, DNS),
    "no nodes yet": examined(NEW_DNS, pod(NEW_DNS, age=timedelta(minutes=8)), nodes=[]),
    "first nodes on their way": examined(
        NEW_DNS,
        pod(NEW_DNS, age=timedelta(minutes=8)),
        nodes=[],
        node_groups=(group(status=NodeGroupStatus("CREATING")),),
    ),
    "add-on being created": examined(CNI, PROXY, addons=(addon("coredns", "CREATING"),)),
    "workloads switched off": examined(
        CNI,
        PROXY,
        DNS,
        deployment("amazon-cloudwatch-observability-controller-manager", namespace="amazon-cloudwatch"),
        addons=(CLOUDWATCH,),
    ),
    "old version": examined(
        CNI, PROXY, DNS, daemon_set("s3-csi-node"), addons=(addon("aws-mountpoint-s3-csi-driver", version="v1.9.0"),)
    ),
    "longer name": examined(
        CNI, PROXY, DNS, deployment("metrics-server-v2", eks=()), addons=(addon("metrics-server"),)
    ),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_cluster_raises_no_alarm(name):
    assert (alarms(HEALTHY[name]), repairs(HEALTHY[name])) == ([], [])


@pytest.mark.parametrize("kind", ["Pod", "Deployment", "DaemonSet"])
def test_a_refused_read_is_said_once_and_is_no_all_clear(kind):
    addons = (addon("coredns"), addon("vpc-cni"))
    cluster = examined(CNI, PROXY, NO_DNS, addons=addons, forbidden=[kind])
    report = said_once(cluster, rules.evaluate(cluster))

    text = terminal.render(report)
    assert (lacks_access(report), text.count("403"), "eksready-read" in text) == (True, 1, True)
    assert text.endswith("live workloads were not looked at.")
    assert "white_check_mark" not in markdown.render(report)


@pytest.mark.parametrize(("status", "reason"), [("CREATING", "it has no endpoint"), ("ACTIVE", LEFT_ALONE)])
def test_kubernetes_that_was_not_meant_to_answer_is_no_failure(status, reason):
    cluster = changed(
        live(parts=WHOLE_CLUSTER.parts, phase=status), nodes=Unknown(reason), unread=(Unread("nodes", reason),)
    )
    report = said_once(cluster, rules.evaluate(cluster))
    assert (lacks_access(report), len(report.not_checked), report.not_looked_at) == (False, 1, ("live nodes",))
