"""Small models of live clusters."""

from dataclasses import fields, replace
from datetime import UTC, datetime, timedelta

from eksready.analysis.workloads import planned_deployments
from eksready.model.addons import Addon, AddonStatus
from eksready.model.cluster import Cluster, ClusterStatus, Dialect
from eksready.model.compute import Node, NodeGroup, NodeGroupStatus
from eksready.model.installations import Pod
from eksready.model.scheduling import Host, ResourceList, Taint

NOW = datetime(2026, 1, 1, tzinfo=UTC)
APPS = Taint("dedicated", "apps", "NoSchedule")


def node(*taints, group="apps", labels=None, accelerator=False, **values):
    usual = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64", "eks.amazonaws.com/nodegroup": group}
    host = Host(group, usual | (labels or {}), taints, ResourceList(2000, 2**33, 29), accelerator=accelerator)
    return Node(group, host, **{"age": timedelta(hours=1), **values})


def changed(thing, **values):
    """Like `replace`, but a field may also be one of the thing's spec, transition or status."""
    own = {name: values.pop(name) for name in list(values) if name in {each.name for each in fields(thing)}}
    thing = replace(thing, **own)
    for part in ("spec", "transition", "status"):
        inner = getattr(thing, part, None)
        if found := {x.name: values.pop(x.name) for x in (fields(inner) if inner else ()) if x.name in values}:
            thing = replace(thing, **{part: replace(inner, **found)})
    assert not values, f"no such field: {values}"
    return thing


def group(name="apps", **values):
    usual = {"instance_types": ("m6i.large",), "status": NodeGroupStatus()}
    return changed(NodeGroup(name, f"node group {name}"), **usual | values)


def live(*nodes, **values):
    arn = "arn:aws:eks:eu-west-1:111122223333:cluster/main"
    return changed(Cluster("main", "main", Dialect.JSON, arn, status=ClusterStatus(nodes=nodes)), **values)


def pending(name="coredns", status="DEGRADED", **workload_fields):
    """An add-on with its default pods, which the scheduler has refused."""
    (workload,) = planned_deployments(Addon(name, name))
    pod = Pod(f"{name}-1", "uid", workload.pod, timedelta(seconds=30), unschedulable="0/1 nodes are available")
    workload = replace(workload, **{"pods": (pod,), "managed_by_eks": True, **workload_fields})
    return Addon(name, name, applied=True, status=AddonStatus(status, "v9.0.0", NOW, workloads=(workload,)))
