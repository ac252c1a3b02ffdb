"""The order in which a plan creates a cluster's add-ons and compute, as a Mermaid graph."""

import re
from collections import defaultdict
from datetime import timedelta
from itertools import pairwise
from typing import NamedTuple

from eksready.clock import format_duration
from eksready.model.changes import Change, PlannedAction
from eksready.model.cluster import Cluster
from eksready.model.unknown import Maybe, Unknown
from eksready.model.wording import printable

# The AWS provider's own, in minutes.
_DEFAULT_TIMEOUTS = {
    "add-on": {"create": 20, "update": 20},
    "node group": {"create": 60, "update": 60},
    "Fargate profile": {"create": 10},
}
_LONGEST_NAME = 80


class Graph(NamedTuple):
    """A cluster's graph, which a report of many plans keeps in place of the cluster."""

    cluster: str
    text: str
    plan: str = ""


def graph(cluster: Cluster, failing: frozenset[str] = frozenset()) -> str:
    """A wave is as late as the longest chain of dependencies before it. Empty if nothing in the cluster is planned."""
    items = [
        *(("add-on", x.name, x.address, x.change) for x in cluster.addons),
        *(
            ("node group" if x.managed else "Auto Scaling group", x.name, x.address, x.change)
            for x in cluster.node_groups
        ),
        *(("Fargate profile", x.name, x.address, x.change) for x in cluster.fargate_profiles),
    ]
    planned = [(kind, name, address, change) for kind, name, address, change in items if change]
    depth: dict[str, int] = {}
    waves = defaultdict(list)
    # Each waits for all that its predecessors do, so the count of them is a topological order.
    for number, (kind, name, address, change) in enumerate(sorted(planned, key=lambda x: len(x[3].waits_for))):
        depth[address] = 1 + max((depth.get(each, 0) for each in change.waits_for), default=0)
        label = f"{_text(name)}<br/>{kind}, {_timing(kind, change)}"
        waves[depth[address]].append(f'    n{number}["{label}"]{":::failing" if address in failing else ""}')
    if not waves:
        return ""
    lines = ["flowchart LR"]
    for level in sorted(waves):
        lines += [f'  subgraph wave{level}["wave {level}"]', *waves[level], "  end"]
    lines += [f"  wave{first} --> wave{second}" for first, second in pairwise(sorted(waves))]
    return "\n".join([*lines, "  classDef failing stroke:#d1242f,stroke-width:3px"])


def _timing(kind: str, change: Change) -> str:
    if change.action is PlannedAction.KEEP:
        return "unchanged"
    operation = "update" if change.action is PlannedAction.UPDATE else "create"
    minutes = _DEFAULT_TIMEOUTS.get(kind, {}).get(operation)
    timeout: Maybe[timedelta] | None = change.timeouts.get(operation, timedelta(minutes=minutes) if minutes else None)
    if timeout is None or isinstance(timeout, Unknown):
        return str(change.action)
    return f"{change.action}, timeout {format_duration(timeout)}"


def _text(name: str) -> str:
    """Anything but a plain character becomes one of Mermaid's numeric entities."""
    return re.sub(r"[^A-Za-z0-9 .-]", lambda match: f"#{ord(match[0])};", printable(name)[:_LONGEST_NAME])
