from collections.abc import Iterator

from eksready.analysis.restart import dns
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.rules import corefile_fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "corefile-without-health"


def check(cluster: Cluster) -> Iterator[Result]:
    found = dns.next_corefile(cluster)
    if found is None or not dns.is_probed(found.owner, "/health") or not dns.lacks(found, "health"):
        return
    # Then corefile-without-ready names both.
    if dns.is_probed(found.owner, "/ready") and dns.lacks(found, "ready"):
        return
    crashes = dns.crashes(found.owner)
    outcome = "keeps killing CoreDNS" if crashes else "will keep killing CoreDNS once that has reloaded or restarted"
    yield Finding(
        NAME,
        Severity.ERROR if crashes else Severity.WARNING,
        found.owner.address,
        f"The Corefile has no health plugin, so the kubelet {outcome}.",
        (f"{found.mounted or 'corefile'}: the pods' probe of /health asks that plugin",),
        corefile_fixes.adding(cluster, found, "health"),
    )


RULE = Rule(
    NAME,
    "A Corefile leaves out the health plugin, which CoreDNS's pods are probed through.",
    "The health plugin answers the pods' liveness probe, and the kubelet restarts a container whose liveness probe "
    "fails. This is a warning, and an error once the pods crash. The probes are read from the cluster, so `check` "
    "finds this only with `--live`.",
    check,
    concern=Concern.REQUEST,
)
