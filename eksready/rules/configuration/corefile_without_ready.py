from collections.abc import Iterator
from datetime import timedelta

from eksready.analysis import health, stuck_nodes
from eksready.analysis.restart import dns
from eksready.analysis.restart.dns import NextCorefile
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.rules import corefile_fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "corefile-without-ready"

_PROBED_BY = timedelta(minutes=1)


def check(cluster: Cluster) -> Iterator[Result]:
    found = dns.next_corefile(cluster)
    if found is None or not dns.lacks(found, "ready"):
        return
    addon = found.owner
    seen = addon.status if addon.applied else None
    if seen and (health.is_healthy(seen) or health.pods_are_healthy(seen)):
        # Older builds probe another port.
        if cluster.seen.looks_ahead and dns.is_probed(addon, "/ready"):
            outcome = "will not be Ready once it has reloaded or restarted, and DNS will go down"
            yield _finding(cluster, found, Severity.WARNING, outcome)
        return
    pods = (pod for each in health.unhealthy_workloads(seen) for pod in each.pods) if seen else ()
    patience = min(_PROBED_BY, stuck_nodes.grace(cluster))
    if any(x.node and not x.waiting and not x.ready and x.unchanged_for > patience for x in pods):
        yield _finding(cluster, found, Severity.ERROR, "runs and is not Ready")
    else:
        yield _finding(cluster, found, Severity.WARNING, "may never become Ready")


def _finding(cluster: Cluster, found: NextCorefile, severity: Severity, outcome: str) -> Finding:
    also = ("health",) if dns.is_probed(found.owner, "/health") and dns.lacks(found, "health") else ()
    return Finding(
        NAME,
        severity,
        found.owner.address,
        f"The Corefile has no ready plugin, so CoreDNS {outcome}.",
        (
            "corefile: the pods' readiness probe asks that plugin",
            *(f"it lacks {each} too, which their liveness probe asks" for each in also),
        ),
        corefile_fixes.adding(cluster, found, "ready", *also),
    )


RULE = Rule(
    NAME,
    "A custom Corefile leaves out the ready plugin.",
    "Current builds of the CoreDNS add-on use the ready plugin for their readiness probe. A Corefile that was copied "
    "from an older cluster fits the add-on's schema, but its pods never become Ready. This is a warning, and an error "
    "once pods run and stay unready.",
    check,
    concern=Concern.REQUEST,
)
