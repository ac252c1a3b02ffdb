"""The live source reads the scope that it is given, and only analysis widens that."""

from datetime import timedelta

import pytest

from eksready.analysis.leads import worth_reading
from eksready.clients.kubernetes import KubernetesError
from eksready.model.addons import Addon
from eksready.model.scope import PATHS, Part, Scope, Topic
from eksready.model.unknown import Unknown
from eksready.sources.live import read_more
from eksready.sources.live.workloads import with_workloads
from tests.doctor.objects import addon, deployment, pod, serving
from tests.support.models import changed, group, live, node

PODS = Part(Topic.PODS, "Deployment kube-system/coredns")


def coredns(ready):
    workload = deployment("coredns", ready=ready)
    connection = serving(workload, pod(workload, "CrashLoopBackOff"))
    return connection, live(node(), node_groups=(group(),), addons=with_workloads(connection, [addon("coredns")]))


@pytest.mark.parametrize("ready", [0, 2])
@pytest.mark.parametrize("parts", [(), (PODS,), (Part(Topic.PODS),)])
def test_pods_are_read_if_the_scope_has_them_whatever_their_health(ready, parts):
    cluster = read_more(*coredns(ready), Scope(parts=frozenset(parts)))
    assert (len(cluster.addons[0].status.workloads[0].pods), cluster.status.parts) == (len(parts), set(parts))


def test_a_healthy_cluster_gives_no_lead():
    assert worth_reading(coredns(2)[1]) == set()


def test_each_lead_is_given_once_and_may_give_another():
    connection, cluster = coredns(0)
    assert worth_reading(cluster) == {PODS}
    cluster = read_more(connection, cluster, Scope(parts=frozenset({PODS})))
    assert worth_reading(cluster) == {Part(Topic.POD_IDENTITIES), Part(Topic.NODE_TRUST, "apps"), *PATHS}


def test_a_group_with_no_node_is_a_lead():
    cluster = live(node(), node_groups=(group(), group("big"), group("spare", desired_size=0)))
    roles = {Part(Topic.NODE_TRUST, each.name) for each in cluster.node_groups}
    assert worth_reading(cluster) == {Part(Topic.NODE_PATH, "big"), *PATHS, *roles}


def test_a_group_with_fewer_nodes_than_instances_is_a_lead():
    cluster = live(node(instance_id="i-1"), node_groups=(group(instance_ids=frozenset({"i-1", "i-2"})),))
    assert worth_reading(cluster) >= {Part(Topic.STRAGGLERS, "apps"), *PATHS}


@pytest.mark.parametrize(
    ("phase", "seconds", "is_read"),
    [("ACTIVE", 99, False), ("CREATING", 9, False), ("CREATING", 40, True), ("DEGRADED", 0, True), (None, 0, True)],
)
def test_a_loop_reads_the_network_for_an_add_on_that_is_new_or_held_up(phase, seconds, is_read):
    found = changed(addon("coredns", phase), unchanged_for=timedelta(seconds=seconds))
    cluster = live(node(), node_groups=(group(),), addons=(found if phase else Addon("coredns", "coredns"),))
    assert (worth_reading(cluster) >= PATHS) == is_read


@pytest.mark.parametrize(
    ("may_list_all", "expected"), [(True, [None, None]), (False, [None, "kube-system", "kube-system"])]
)
def test_add_ons_share_the_list_of_the_whole_cluster_unless_it_is_refused(monkeypatch, may_list_all, expected):
    connection, listed = serving(deployment("coredns")), []
    read = connection.kubernetes.read

    def counted(kind, convert, namespace=None, **selectors):
        listed.extend([namespace] if kind in ("Deployment", "DaemonSet") else [])
        if not namespace and not may_list_all:
            raise KubernetesError("Kubernetes answered 403", 403)
        return read(kind, convert, namespace, **selectors)

    connection.kubernetes.read = counted
    monkeypatch.setattr("eksready.sources.live.addons.with_status", lambda _, each: each)
    cluster = read_more(connection, live(node()), Scope((addon("coredns"),), frozenset({Part(Topic.SYSTEM_SOFTWARE)})))
    assert listed == expected
    assert [each.name for each in cluster.addons[0].status.workloads] == ["coredns"]
    assert isinstance(cluster.status.system, Unknown) != may_list_all


@pytest.mark.parametrize("parts", [(), (Part(Topic.SYSTEM_SOFTWARE),)])
def test_an_add_on_of_no_known_namespace_is_looked_for_in_all(monkeypatch, parts):
    connection = serving(deployment("agent", namespace="acme", eks=("f:replicas",)))
    monkeypatch.setattr("eksready.sources.live.addons.with_status", lambda _, each: each)
    cluster = read_more(connection, live(node()), Scope((addon("acme_agent"),), frozenset(parts)))
    assert [str(each) for each in cluster.addons[0].status.workloads] == ["Deployment acme/agent"]
