from collections.abc import Iterator

from eksready.catalogue import traits_of
from eksready.model.changes import PlannedAction, creates
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.fixes import instruct
from eksready.rules import fixes, health_codes
from eksready.rules.rule import Concern, Result, Rule

NAME = "configuration-conflict"


def check(cluster: Cluster) -> Iterator[Result]:
    yield from _reported(cluster)
    if cluster.spec.bootstraps_addons is not True:
        return
    for addon in cluster.addons:
        is_new = addon.change is not None and addon.change.action is PlannedAction.CREATE
        if not is_new or not traits_of(addon).bootstrapped or addon.spec.overwrites_conflicts is not False:
            continue
        # In a new cluster, the copy and the add-on start from the same defaults.
        differs = addon.spec.declared is True or isinstance(addon.spec.version, str) or not creates(cluster.change)
        consent = "" if creates(cluster.change) else " (this discards edits made in the cluster, so save them first)"
        yield Finding(
            NAME,
            Severity.WARNING if differs else Severity.NOTE,
            addon.address,
            f"{addon.name} takes over the copy that EKS installed, and fails if any field differs.",
            ("bootstrap_self_managed_addons is true, and conflicts are not set to be overwritten",),
            fixes.setting(
                f"let the add-on's values win{consent}", addon.address, resolve_conflicts_on_create="OVERWRITE"
            ),
        )


def _reported(cluster: Cluster) -> Iterator[Finding]:
    for addon in cluster.addons:
        status = addon.status
        if status is None or not addon.applied or status.phase == "DELETING":
            continue
        if issues := [each for each in status.issues if each.code == health_codes.CONFLICT]:
            yield Finding(
                NAME,
                health_codes.severity_of(status),
                addon.address,
                f"EKS will not apply {addon.name} over fields that someone else has set.",
                tuple(line for each in issues for line in f"EKS: {each}".splitlines() if line.strip()),
                instruct(
                    "put the values that you need into its configuration, then let EKS overwrite the fields. ",
                    fixes.heal(cluster),
                    " saves the objects first",
                ),
            )


RULE = Rule(
    NAME,
    "An add-on conflicts, or may conflict, with fields that someone else has set.",
    "Unless `bootstrap_self_managed_addons` is false, EKS installs its own copies of CoreDNS, kube-proxy and the VPC "
    "CNI. Creating an add-on over one of those ends in ConfigurationConflict if any field differs, and Terraform then "
    "taints the add-on. In a plan, the rule reports such an add-on unless it is set to overwrite conflicts. In a live "
    "cluster, it shows the fields that EKS names.",
    check,
    concern=Concern.CHANGE,
)
