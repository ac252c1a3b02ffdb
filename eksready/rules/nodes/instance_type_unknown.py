from collections.abc import Iterator

from eksready.analysis import slips
from eksready.catalogue import instances
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeGroup
from eksready.model.findings import Finding, Severity
from eksready.model.unknown import known_or
from eksready.rules.rule import Concern, Result, Rule

NAME = "instance-type-unknown"


def check(cluster: Cluster) -> Iterator[Result]:
    accepted = {name for group in cluster.node_groups for name in _accepted(group)}
    for group in cluster.node_groups:
        for name in dict.fromkeys(known_or(group.spec.instance_types, ())):
            if name in accepted or instances.describe(name).listed:
                continue
            meant = slips.instance_type(name)
            yield Finding(
                NAME,
                Severity.WARNING,
                group.address,
                f"Node group {group.name} asks for the instance type {name}, which EC2 may not have."
                + (f" Did you mean {meant}?" if meant else ""),
                (f"it is not among the types that EC2 had on {instances.listed_on()}",),
                f"use {meant or 'a type that EC2 has'}, unless this one is newer than that",
            )


def _accepted(group: NodeGroup) -> tuple[str, ...]:
    exists_as_it_is = group.status is not None and group.change is None
    return known_or(group.spec.instance_types, ()) if exists_as_it_is else group.previous_types


RULE = Rule(
    NAME,
    "A node group or its launch template names an instance type that eksready has not heard of.",
    "EKS and Auto Scaling refuse an instance type that does not exist, and by then the control plane has been "
    "created. The list of types ships with eksready and ages, so this is a warning. A type that a node group already "
    "uses is not reported.",
    check,
    concern=Concern.REQUEST,
    holds_in_any_cluster=True,
)
