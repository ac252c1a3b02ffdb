"""Whether a cluster can take a new version of Kubernetes, for ``doctor``, ``check --live``, ``apply`` and the guard.

It is a reading and a judgement of its own, so that ill health which the cluster has already stops no upgrade.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from eksready import rules
from eksready.clients.aws import AwsError
from eksready.clients.connection import Connection
from eksready.model.addons import Addon
from eksready.model.changes import Change, PlannedAction
from eksready.model.cluster import Cluster
from eksready.model.findings import NotChecked, Report, with_effects, worst_first
from eksready.model.offers import Offer
from eksready.model.scope import Part, Scope, Topic
from eksready.model.unknown import Maybe
from eksready.rules.configuration import version_unsupported
from eksready.rules.lifecycle import extended_support, kubernetes_unavailable, upgrade_insight, upgrade_out_of_order
from eksready.rules.network import addresses_exhausted
from eksready.rules.nodes import ami_unsupported
from eksready.sources import live

_EVERY_ADDON = Part(Topic.ADDON)
_PARTS = frozenset({_EVERY_ADDON, *map(Part, (Topic.SYSTEM_SOFTWARE, Topic.ADDRESSES, Topic.INSIGHTS))})
_RULES = (
    kubernetes_unavailable.RULE,
    upgrade_out_of_order.RULE,
    upgrade_insight.RULE,
    version_unsupported.RULE,
    ami_unsupported.RULE,
    replace(addresses_exhausted.RULE, check=addresses_exhausted.before_upgrade),
    extended_support.RULE,
)


def read(connection: Connection, planned: Sequence[Addon] = ()) -> Cluster:
    """The cluster with all of its add-ons. Those that are ``planned`` keep their spec."""
    try:
        return live.read_cluster(connection, Scope(tuple(planned), _PARTS))
    except AwsError:  # A role that deploys may have no right to list add-ons, and the rest is still worth knowing.
        return live.read_cluster(connection, Scope(tuple(planned), _PARTS - {_EVERY_ADDON}))


def with_insights(connection: Connection, cluster: Cluster) -> Cluster:
    """For a cluster that has been read whole, which lacks only these."""
    return live.read_more(connection, cluster, Scope(parts=frozenset({Part(Topic.INSIGHTS)})))


def with_offers(cluster: Cluster, offer_of: Callable[[str], Maybe[Offer]]) -> Cluster:
    return replace(cluster, addons=tuple(replace(each, offer=offer_of(each.name)) for each in cluster.addons))


def moving_to(cluster: Cluster, version: str) -> Cluster:
    """A live cluster, as if a plan changed its version."""
    change = Change(PlannedAction.UPDATE, changed=frozenset({"version"}), previous_version=str(cluster.spec.version))
    return replace(cluster, spec=replace(cluster.spec, version=version), change=change)


def judge(cluster: Cluster) -> Report:
    report = rules.evaluate(cluster, _RULES)
    if cluster.status is None or _EVERY_ADDON in cluster.status.parts:
        return report
    reason = "the installed add-ons could not be read, which takes eks:ListAddons and eks:DescribeAddon"
    return replace(
        report, not_checked=(*report.not_checked, NotChecked(version_unsupported.NAME, cluster.address, reason))
    )


def joined(first: Report, second: Report) -> Report:
    """Both, worst first. What both say is said once, in the words of the first."""
    said = {(each.rule, each.subject, each.message) for each in first.findings}
    groups = with_effects(second.findings)
    rest = [x for x in groups if x[1:] or (x[0].rule, x[0].subject, x[0].message) not in said]
    return replace(
        second,
        findings=worst_first([*with_effects(first.findings), *rest]),
        not_checked=tuple(dict.fromkeys((*first.not_checked, *second.not_checked))),
        not_looked_at=tuple(dict.fromkeys((*second.not_looked_at, *first.not_looked_at))),
        proved=tuple(dict.fromkeys((*second.proved, *first.proved))),
    )
