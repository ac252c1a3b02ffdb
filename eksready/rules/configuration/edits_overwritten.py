from collections.abc import Iterator

from eksready.analysis import commands, edits
from eksready.analysis.restart import next_update
from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.edits import EditedObject, Edits
from eksready.model.findings import Finding, NotChecked, Proved, Severity
from eksready.model.fixes import Alternatives, Fix, ShellCommand, instruct
from eksready.rules import addon_commands, fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "edits-overwritten"


def check(cluster: Cluster) -> Iterator[Result]:
    yield from _at_the_next_update(cluster) if cluster.seen.looks_ahead else _in_a_plan(cluster)


def _at_the_next_update(cluster: Cluster) -> Iterator[Result]:
    for addon in cluster.addons:
        if objects := next_update.edits_at_stake(cluster, addon):
            verb = "will" if all(each.is_in_manifest for item in objects for each in item.edits) else "may"
            message = (
                f"The next update of {addon.name} {verb} erase edits that were made in the cluster (with OVERWRITE), "
                "or fail on them (with NONE)."
            )
            # To erase them is the very harm that is foretold, so that is not among the lines to paste.
            fix = instruct(
                'move what you need into its configuration_values, or set resolve_conflicts_on_update = "PRESERVE". '
                f"If they are not needed, `{addon_commands.overwrite(cluster, addon)}` erases them now. See them first",
                *(_shown(cluster, each) for each in objects),
            )
            yield Finding(NAME, Severity.WARNING, addon.address, message, tuple(map(edits.described, objects)), fix)
        if addon.edits and addon.edits.unread:
            yield NotChecked(NAME, addon.address, addon.edits.unread)
    if cluster.addons and all(each.edits == Edits() for each in cluster.addons):
        yield Proved(NAME, "No add-on's workload or main ConfigMap has an edit that an update would erase.")


def _shown(cluster: Cluster, item: EditedObject) -> ShellCommand:
    return commands.kubectl(cluster, "get", item.kind.lower(), item.name, "-o", "yaml", namespace=item.namespace)


def _in_a_plan(cluster: Cluster) -> Iterator[Result]:
    for addon in cluster.addons:
        if addon.edits is None:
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
    "EKS will apply an add-on over fields that a person or another tool has set.",
    "When EKS applies an add-on with OVERWRITE, it resets every field that its manifests have, such as a Corefile "
    "that someone has edited in the cluster. With NONE, the update fails on those fields. An edit to a field that the "
    "manifests lack survives, but Kubernetes does not show which fields those are, so this is a warning.\n\n"
    "The rule looks at the add-on's Deployments and DaemonSets, and at the ConfigMaps of CoreDNS, kube-proxy and the "
    "VPC CNI. `check --live` reports the add-ons that the plan creates or updates, and `doctor` reports every healthy "
    "one. `doctor` leaves out an edit that has already survived the add-on's last change, unless EKS's manifests are "
    "known to have that field.",
    check,
    concern=Concern.CHANGE,
)
