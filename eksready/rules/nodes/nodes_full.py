import re
from collections.abc import Iterator

from eksready.analysis import installations
from eksready.analysis.full_nodes import refusals
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.rules import node_commands
from eksready.rules.rule import Concern, Result, Rule

NAME = "nodes-full"

_FIX = "add a node or use larger instances, or lower the requests of the add-on or of other pods"
# As in "0/2 nodes are available: 2 Insufficient cpu."
_INSUFFICIENT = re.compile(r"\bInsufficient ([\w./-]*\w)")


def check(cluster: Cluster) -> Iterator[Result]:
    for addon in installations.with_known_pods(cluster):
        # For a pod that no empty node would take either, addon-unschedulable says it better.
        if found := [each for each in refusals(cluster, addon, _INSUFFICIENT) if each.nodes]:
            pods = [each.pod for each in found]
            lacking = dict.fromkeys(name for pod in pods for name in _INSUFFICIENT.findall(pod.unschedulable))
            yield Finding(
                NAME,
                Severity.ERROR,
                addon.address,
                f"The nodes have too little {' and '.join(lacking)} left for {addon.name}.",
                tuple(f"{pod.name}: {pod.unschedulable}" for pod in pods),
                node_commands.make_room(cluster, _FIX, found[0]),
                cause=NAME,
            )


RULE = Rule(
    NAME,
    "Other pods have taken the CPU or memory that an add-on's pods need.",
    "Most add-ons have a priority that lets them push other pods off a full node, but some, such as CloudWatch's, do "
    'not. It is an error when the scheduler has refused a pod with "Insufficient" for a minute, and no other node is '
    "coming.",
    check,
    needs_kubernetes=True,
    concern=Concern.CAPACITY,
)
