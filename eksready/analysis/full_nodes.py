"""An add-on's pods that the scheduler refuses because the nodes are full.

The model does not hold what other pods use, so here the scheduler's own message is the evidence.
"""

import re
from collections.abc import Iterator
from datetime import timedelta

from eksready.analysis import groups, health, stuck_nodes
from eksready.analysis.placement import Option, Outlook, place
from eksready.frozen import frozen
from eksready.model.cluster import Cluster
from eksready.model.installations import DAEMON_SET, Installation, Pod

_PREEMPTION = timedelta(minutes=1)


@frozen
class Refusal:
    """A pod that the scheduler has refused for want of room."""

    pod: Pod
    nodes: tuple[Option, ...]
    """The nodes that would take it if they were empty."""
    is_daemon: bool = False
    """It is for one node, so another would not help it."""


def refusals(cluster: Cluster, addon: Installation, words: re.Pattern[str]) -> Iterator[Refusal]:
    """One pod of each workload that is refused in these words, after time to preempt, with no other node to come."""
    patience = min(_PREEMPTION, stuck_nodes.grace(cluster))
    for workload in health.unhealthy_workloads(addon.status) if addon.status and addon.applied else ():
        pod = next((x for x in workload.pods if words.search(x.unschedulable) and x.age > patience), None)
        if pod is None:
            continue
        options = [each for each in place(cluster, pod.spec).options if not each.fit.obstacles]
        if workload.kind == DAEMON_SET or not any(_may_add_room(cluster, each) for each in options):
            yield Refusal(pod, tuple(each for each in options if each.is_node), workload.kind == DAEMON_SET)


def _may_add_room(cluster: Cluster, option: Option) -> bool:
    if option.offers is Outlook.ON_DEMAND:
        return option.is_pool or groups.has_autoscaler(cluster)
    return option.offers is not Outlook.READY
