"""Whether an approved plan holds the cure for a tainted add-on, so that it can be updated rather than replaced."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from eksready import rules
from eksready.analysis import patches
from eksready.clients.connection import Connection
from eksready.commands.check import overlay
from eksready.commands.recover.planned import PlannedAddon
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Link, Report, Severity
from eksready.model.unknown import Unknown
from eksready.reconcile.observation import observe
from eksready.rules.lifecycle import addon_replaced
from eksready.sources.terraform.clusters import PlannedCluster


def cured(connection: Connection, home: PlannedCluster, tainted: list[PlannedAddon]) -> list[Addon]:
    """Those of ``tainted`` that the plan cures, as the cluster has them. All are add-ons of ``home``."""
    declared = {each.model.address: each.model for each in tainted}
    wanted = [declared.get(each.address, each) for each in home.model.addons]
    now = observe(connection, wanted, home.model.dialect)
    addons = {each.address: each for each in now.addons}
    return [
        addons[each.model.address]
        for each in tainted
        if is_cured(now, overlay.merged(home, now), addons[each.model.address], each.updates)
    ]


def values_that_help(connection: Connection, addons: Iterable[PlannedAddon]) -> dict[str, Mapping[str, Any]]:
    """By add-on, the new values of the plan under which all of its pods have a place in the cluster as it is."""
    changed = [each.model for each in addons if "configuration_values" in each.updates]
    cluster = observe(connection, changed) if changed else None
    return {
        addon.name: addon.spec.configuration
        for addon in changed
        if cluster and not isinstance(addon.spec.configuration, Unknown) and patches.update_will_help(cluster, addon)
    }


def is_cured(now: Cluster, planned: Cluster, addon: Addon, updates: frozenset[str]) -> bool:
    """``now`` is the live cluster and ``planned`` the plan laid over it. ``updates`` are the add-on's own changes.

    Nothing may be left against the add-on, and the plan must change its values or its role, or else remove a cause
    that can be named now. A new version alone is no cure, since many plans take the newest.
    """
    state = addon.status
    # EKS refuses an update in these statuses.
    if state is None or state.phase == "DELETING" or (updates and state.phase.endswith("ING")):
        return False
    to_be = rules.evaluate(planned)
    if to_be.failed_rules or _causes(to_be, addon):
        return False
    unchanged = replace(now, addons=tuple(x.as_it_is() if x is addon else x for x in now.addons if x.status))
    return bool(updates - {"addon_version"} or _causes(rules.evaluate(unchanged), addon))


def _causes(report: Report, addon: Addon) -> list[Finding]:
    return [
        each
        for each in report.findings
        if each.subject == addon.address and each.rule != addon_replaced.NAME
        # Even as a warning, a finding about placement says that its pods may still not run.
        if each.severity is Severity.ERROR or (each.severity is Severity.WARNING and each.link is Link.PLACEMENT)
    ]
