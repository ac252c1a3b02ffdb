from collections.abc import Iterator

from eksready.catalogue import traits_of
from eksready.model.addons import Addon
from eksready.model.changes import Action, creates
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.rules.rule import Result, Rule

NAME = "configuration-conflict"


def check(cluster: Cluster) -> Iterator[Result]:
    if cluster.bootstraps_addons is not True:
        return
    for addon in cluster.addons:
        is_new = addon.change is not None and addon.change.action is Action.CREATE
        if not is_new or not traits_of(addon.name).bootstrapped or addon.overwrites_conflicts is not False:
            continue
        # In a new cluster, the copy and the add-on start from the same defaults.
        differs = addon.declared or addon.version != Addon.version or not creates(cluster.change)
        consent = "" if creates(cluster.change) else " (this discards edits made in the cluster, so save them first)"
        yield Finding(
            NAME,
            Severity.WARNING if differs else Severity.NOTE,
            addon.address,
            f"{addon.name} takes over the copy that EKS installed, and fails if any field differs.",
            ("bootstrap_self_managed_addons is true, and conflicts are not set to be overwritten",),
            f'let the add-on\'s values win{consent}\nresolve_conflicts_on_create = "OVERWRITE"',
        )


RULE = Rule(
    NAME,
    "A new add-on may conflict with the self-managed copy in the cluster.",
    "Unless bootstrap_self_managed_addons is false, EKS installs CoreDNS, kube-proxy and the CNI itself. Creating the "
    "add-on over one of them ends in ConfigurationConflict when a field differs, and Terraform taints it.",
    check,
)
