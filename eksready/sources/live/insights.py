"""EKS's upgrade insights, as it last worked them out. Having it do so again is no read, so that is left to the user."""

from collections.abc import Iterator
from dataclasses import replace

from eksready.clients.aws import if_allowed
from eksready.clients.connection import Connection
from eksready.model.cluster import Cluster
from eksready.model.insights import DeprecatedUse, Insight
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Unknown
from eksready.sources.live.replies import Reply


def with_insights(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    if not scope.has(Topic.INSIGHTS):
        return cluster
    return replace(cluster, status=replace(cluster.seen, insights=if_allowed(lambda: _listed(connection))))


def _listed(connection: Connection) -> tuple[Insight, ...]:
    pages = connection.aws.eks.get_paginator("list_insights").paginate(
        clusterName=connection.name, filter={"categories": ["UPGRADE_READINESS"]}
    )
    return tuple(_insight(connection, each) for page in pages for each in page.get("insights", ()))


def _insight(connection: Connection, summary: Reply) -> Insight:
    insight = Insight(
        summary.get("name", ""),
        summary.get("kubernetesVersion", ""),
        _status(summary),
        summary.get("insightStatus", {}).get("reason", ""),
        summary.get("lastRefreshTime"),
    )
    if insight.status not in ("WARNING", "ERROR"):
        return insight
    reply = if_allowed(lambda: connection.aws.eks.describe_insight(clusterName=connection.name, id=summary["id"]))
    if isinstance(reply, Unknown):
        return insight._replace(details_unread=reply.reason)
    return _with_details(insight, reply.get("insight", {}))


def _status(described: Reply) -> str:
    return str(described.get("insightStatus", {}).get("status", "UNKNOWN"))


def _with_details(insight: Insight, described: Reply) -> Insight:
    failing = (each for each in described.get("resources", ()) if _status(each) != "PASSING")
    resources = tuple(filter(None, (each.get("arn") or each.get("kubernetesResourceUri") for each in failing)))
    details = described.get("categorySpecificSummary", {})
    addons = {
        x.get("name", ""): tuple(x.get("compatibleVersions", ())) for x in details.get("addonCompatibilityDetails", ())
    }
    # An add-on's ARN ends in addon/CLUSTER/NAME/ID. The details may list sound add-ons too.
    named = [each.split("/")[2] for each in resources if ":addon/" in each and each.count("/") >= 2]
    return insight._replace(
        recommendation=described.get("recommendation", ""),
        resources=resources,
        addons=tuple((name, addons.get(name, ())) for name in named or addons),
        uses=tuple(use for each in details.get("deprecationDetails", ()) for use in _uses(each, resources)),
    )


def _uses(detail: Reply, failing: tuple[str, ...]) -> Iterator[DeprecatedUse]:
    """EKS lists every API that the version removes, whether or not it is called."""
    use, clients = DeprecatedUse(detail.get("usage", ""), detail.get("replacedWith", "")), detail.get("clientStats", ())
    for each in clients:
        yield use._replace(client=each.get("userAgent", ""), last_call=each.get("lastRequestTime"))
    if not clients and use.api in failing:
        yield use
