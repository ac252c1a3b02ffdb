from collections.abc import Iterator

from eksready.analysis import stuck_nodes
from eksready.analysis.affected_addons import affected_by
from eksready.analysis.stuck_nodes import Cause
from eksready.clock import format_duration
from eksready.model.cluster import Cluster
from eksready.model.compute import Node
from eksready.model.findings import Finding, Link, Severity
from eksready.model.fixes import instruct
from eksready.model.unknown import Unknown, known_or
from eksready.model.wording import plural, some
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "karpenter-uninitialized"


def check(cluster: Cluster) -> Iterator[Result]:
    found = stuck_nodes.uninitialized(cluster)
    pools: dict[str, list[Node]] = {}
    for node in found.stuck if found.cause is Cause.ISOLATED else ():
        if pool := stuck_nodes.pool_of(node):
            pools.setdefault(pool, []).append(node)
    for pool, stuck in pools.items():
        size = sum(stuck_nodes.pool_of(node) == pool for node in known_or(cluster.seen.nodes, ()))
        other = f"{plural(found.siblings, 'other node')} of the same age or younger started, so IAM is not the cause"
        yield Finding(
            NAME,
            Severity.ERROR,
            f"node pool {pool}",
            f"{len(stuck)} of {plural(size, 'node')} in pool {pool} never lost the uninitialized taint, "
            "and Karpenter will not replace such a node.",
            (
                f"stuck for over {format_duration(stuck_nodes.grace(cluster))}: {some(node.name for node in stuck)}",
                *_claims(cluster, stuck),
                other if found.siblings else "the cluster role allows what the cloud controller needs",
            ),
            instruct("delete their NodeClaims, a few at a time: ", fixes.heal(cluster)),
            affects=affected_by(cluster, stuck),
        )


def _claims(cluster: Cluster, stuck: list[Node]) -> Iterator[str]:
    if cluster.seen.start_ups and isinstance(cluster.seen.start_ups.claims, Unknown):
        yield f"their NodeClaims were not read: {cluster.seen.start_ups.claims.reason}"
    by_node = stuck_nodes.claims_by_node(cluster)
    claims = [by_node[node.name] for node in stuck if node.name in by_node]
    for reason in dict.fromkeys(claim.reason for claim in claims):
        yield f"NodeClaims{f' with {reason}' if reason else ''}: {some(x.name for x in claims if x.reason == reason)}"


RULE = Rule(
    NAME,
    "Some of Karpenter's nodes keep the uninitialized taint, while others start.",
    "Karpenter has no timeout for a node that has registered and is never initialized. It counts that node as "
    "capacity that is on its way, so it launches nothing for the pods that are waiting. When the cluster role is the "
    "cause, or when no new node starts at all, uninitialized-nodes reports the fault instead.",
    check,
    needs_kubernetes=True,
    link=Link.NODE_START,
    concern=Concern.NODE_START,
)
