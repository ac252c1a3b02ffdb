from collections.abc import Iterator

from eksready.catalogue import traits_of
from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.compute import COMPUTE_TYPE_LABEL
from eksready.model.findings import Finding, Severity
from eksready.model.unknown import Unknown, known_or
from eksready.rules import addon_commands, fixes
from eksready.rules.rule import Result, Rule

NAME = "auto-mode-redundant"


def check(cluster: Cluster) -> Iterator[Result]:
    if not cluster.spec.auto_mode or cluster.spec.hybrid or cluster.node_groups or cluster.fargate_profiles:
        return
    others = (x for x in known_or(cluster.seen.nodes, ()) if x.host.labels.get(COMPUTE_TYPE_LABEL) != "auto")
    if cluster.seen.is_whole and (cluster.unseen_compute or isinstance(cluster.seen.nodes, Unknown) or any(others)):
        return
    for addon in cluster.addons:
        at_synth = addon.change is None and not cluster.status
        if (creates(addon.change) or cluster.seen.is_whole or at_synth) and traits_of(addon).in_auto_mode:
            yield Finding(
                NAME,
                Severity.WARNING,
                addon.address,
                f"Auto Mode already does the job of {addon.name}.",
                ("no compute but Auto Mode's was found",),
                fixes.with_command(
                    cluster,
                    "remove the add-on, unless nodes from elsewhere need it",
                    addon_commands.forget(cluster, addon),
                    more=". Take it out of your code. This ends EKS's part, and leaves its objects for you to delete",
                ),
            )


RULE = Rule(
    NAME,
    "A cluster that has only Auto Mode gets an add-on that Auto Mode includes.",
    "Auto Mode has its own networking, DNS, block storage, Pod Identity and node monitoring. An add-on for one of "
    "these does nothing on Auto Mode's nodes. If it has a Deployment, it either keeps a node running or stays "
    "DEGRADED.",
    check,
)
