from collections.abc import Iterator

from eksready.analysis import edits
from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.fixes import Alternatives, Fix
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "edits-overwritten"


def check(cluster: Cluster) -> Iterator[Result]:
    for addon in cluster.addons:
        if addon.edits is None or cluster.seen.looks_ahead:
            continue
        if objects := edits.at_stake(addon, addon.edits):
            operation = "creation" if creates(addon.change) else "update"
            if addon.transition.resolution == "NONE":
                message = f"The {operation} of {addon.name} may fail on fields that were edited in the cluster."
            else:
                message = f"The {operation} of {addon.name} may erase edits that were made in the cluster."
            if creates(addon.change):
                keep: Fix = "save the objects first with `kubectl get -o yaml`"
            else:
                keep = fixes.setting("let them win", addon.address, resolve_conflicts_on_update="PRESERVE")
            fix = Alternatives(("move the edits into its configuration_values", keep))
            yield Finding(NAME, Severity.WARNING, addon.address, message, tuple(map(edits.described, objects)), fix)
        if addon.edits.unread:
            yield NotChecked(NAME, addon.address, addon.edits.unread)


RULE = Rule(
    NAME,
    "The plan has EKS apply an add-on over fields that a person or another tool has set.",
    "With OVERWRITE, EKS resets every field that its manifests have, such as a Corefile edited with kubectl. With "
    "NONE, the update fails on them. A field that its manifests lack survives, and Kubernetes does not show which "
    "those are. This needs --live, and looks at the add-on's Deployments and DaemonSets, and at the ConfigMaps of "
    "CoreDNS, kube-proxy and the VPC CNI.",
    check,
    concern=Concern.CHANGE,
)
