import re
from collections.abc import Iterator

from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.unknown import Unknown
from eksready.rules.rule import Result, Rule

NAME = "corefile-without-ready"

# An import may bring the plugin in.
_READY = re.compile(r"(?m)^[^#\n]*(?<![^\s{])(ready|import)(?![^\s}])")


def check(cluster: Cluster) -> Iterator[Result]:
    addon = cluster.addon("coredns")
    if addon is None or isinstance(addon.configuration, Unknown):
        return
    corefile = addon.configuration.get("corefile")
    if isinstance(corefile, str) and corefile.strip() and not _READY.search(corefile):
        yield Finding(
            NAME,
            Severity.WARNING,
            addon.address,
            "The Corefile has no ready plugin, so CoreDNS may never become Ready.",
            ("corefile: the pods' readiness probe asks that plugin",),
            "add a line with the word ready to the Corefile's main server block",
        )


RULE = Rule(
    NAME,
    "A custom Corefile leaves out the ready plugin.",
    "Current builds of the CoreDNS add-on probe the ready plugin's port. A Corefile copied from an older cluster fits "
    "the schema, but its pods never become Ready.",
    check,
)
