"""Small models of live clusters."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from eksready.analysis.workloads import planned_deployments
from eksready.model.addons import Addon, AddonState, Pod
from eksready.model.cluster import Cluster, Dialect
from eksready.model.compute import GroupState, Node, NodeGroup
from eksready.model.scheduling import Host, Resources, Taint

NOW = datetime(2026, 1, 1, tzinfo=UTC)
APPS = Taint("dedicated", "apps", "NoSchedule")


def node(*taints, group="apps", labels=None, accelerator=False, **fields):
    usual = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64", "eks.amazonaws.com/nodegroup": group}
    host = Host(group, usual | (labels or {}), taints, Resources(2000, 2**33, 29), accelerator=accelerator)
    return Node(group, host, **{"age": timedelta(hours=1), **fields})


def group(name="apps", **fields):
    return NodeGroup(name, f"node group {name}", **{"instance_types": ("m6i.large",), "state": GroupState(), **fields})


def live(*nodes, **fields):
    usual = {"live": True, "arn": "arn:aws:eks:eu-west-1:111122223333:cluster/main", "self_installed": ()}
    return Cluster("main", "main", Dialect.JSON, **{**usual, "nodes": nodes, **fields})


def pending(name="coredns", status="DEGRADED", **workload_fields):
    """An add-on with its default pods, which the scheduler has refused."""
    (workload,) = planned_deployments(Addon(name, name))
    pod = Pod(f"{name}-1", "uid", workload.pod, timedelta(seconds=30), unschedulable="0/1 nodes are available")
    workload = replace(workload, **{"pods": (pod,), "managed_by_eks": True, **workload_fields})
    return Addon(name, name, planned=False, state=AddonState(status, "v9.0.0", NOW, workloads=(workload,)))
