import re
from collections.abc import Iterator
from datetime import timedelta

from eksready.analysis import health, installations, stuck_nodes
from eksready.model.cluster import Cluster
from eksready.model.corefile import Corefile
from eksready.model.findings import Finding, Severity
from eksready.model.unknown import known_or
from eksready.rules.rule import Concern, Result, Rule

NAME = "corefile-without-ready"

# An import may bring the plugin in.
_READY = re.compile(r"(?m)^[^#\n]*(?<![^\s{])(ready|import)(?![^\s}])")
_PROBED_BY = timedelta(minutes=1)


def check(cluster: Cluster) -> Iterator[Result]:
    addon = installations.named(cluster, "coredns")
    if addon is None:
        return
    mounted, values = cluster.seen.corefile, known_or(addon.spec.configuration, {})
    corefile = (isinstance(mounted, Corefile) and mounted.text) or values.get("corefile")
    if not isinstance(corefile, str) or not corefile.strip() or _READY.search(corefile):
        return
    seen = addon.status if addon.applied else None
    # Older builds probe another port.
    if seen and (health.is_healthy(seen) or health.pods_are_healthy(seen)):
        return
    pods = (pod for each in health.unhealthy_workloads(seen) for pod in each.pods) if seen else ()
    patience = min(_PROBED_BY, stuck_nodes.grace(cluster))
    proven = any(x.node and not x.waiting and not x.ready and x.unchanged_for > patience for x in pods)
    yield Finding(
        NAME,
        Severity.ERROR if proven else Severity.WARNING,
        addon.address,
        f"The Corefile has no ready plugin, so CoreDNS {'runs and is not' if proven else 'may never become'} Ready.",
        ("corefile: the pods' readiness probe asks that plugin",),
        "add a line with the word ready to the Corefile's main server block",
    )


RULE = Rule(
    NAME,
    "A custom Corefile leaves out the ready plugin.",
    "Current builds of the CoreDNS add-on probe the ready plugin's port. A Corefile copied from an older cluster fits "
    "the schema, but its pods never become Ready.",
    check,
    concern=Concern.REQUEST,
)
