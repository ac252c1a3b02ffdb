from collections.abc import Iterator

from eksready.catalogue import StoredData, traits_of
from eksready.model.addons import Addon
from eksready.model.changes import Change, PlannedAction, creates
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.fixes import Alternatives, Fix, instruct
from eksready.model.unknown import Unknown
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "addon-replaced"


def check(cluster: Cluster) -> Iterator[Result]:
    for addon in cluster.addons:
        change, traits = addon.change, traits_of(addon)
        if change is None or change.action is not PlannedAction.REPLACE:
            continue
        # A new cluster has no associations.
        contested = [] if creates(cluster.change) else contested_accounts(addon)
        harmful = traits.core or bool(contested) or (traits.owns_data and not addon.transition.preserved)
        risky = (
            traits.stored_data is StoredData.UNKNOWN and not addon.transition.preserved and not creates(cluster.change)
        )
        if harmful or risky or change.tainted or traits.owns_data:
            message = f"{addon.name} {'is tainted, so it ' if change.tainted else ''}will be deleted and created again."
            severity, evidence = Severity.ERROR if harmful else Severity.WARNING, _evidence(addon, change, contested)
            yield Finding(NAME, severity, addon.address, message, tuple(evidence), _fix(addon, change, contested))


def contested_accounts(addon: Addon) -> list[str]:
    """The service accounts whose association outlives a deletion of the add-on, and that the new one asks for again."""
    wanted = [each.service_account for each in addon.spec.grants or ()]
    unsure = any(isinstance(each, Unknown) for each in wanted)
    return sorted(
        x for x in addon.transition.associated_accounts if addon.transition.preserved and (unsure or x in wanted)
    )


def _evidence(addon: Addon, change: Change, contested: list[str]) -> Iterator[str]:
    if change.tainted:
        yield "it is tainted: its creation failed, timed out or was interrupted"
    else:
        yield from (f"a change of {name} forces the replacement" for name in change.forced_by)
    if contested:
        yield (
            f"preserve keeps the Pod Identity association of {', '.join(contested)}. A new add-on cannot adopt that, "
            "so EKS will refuse to create it"
        )
    elif addon.transition.preserved:
        yield "preserve keeps its pods running, but the new add-on must take them over"
    else:
        yield "preserve is not set in the state, so its pods are deleted with it"
        if (traits := traits_of(addon)).stored_data is not StoredData.NONE and not traits.core:
            yield f"deleting it {traits.stored_data}"


def _fix(addon: Addon, change: Change, contested: list[str]) -> Fix:
    if change.tainted:
        ways = "run `eksready apply` or `eksready recover`, or get it ACTIVE and untaint it"
        return instruct(ways, fixes.untaint(addon.address))
    undo = "undo what forces the replacement"
    if contested:
        return f"{undo}, or delete the association between the deletion of the add-on and its creation"
    preserve = fixes.setting("first apply this alone", addon.address, preserve=True)
    return undo if addon.transition.preserved else Alternatives((undo, preserve))


RULE = Rule(
    NAME,
    "The plan replaces an add-on that is tainted, that may hold data, or that the cluster cannot do without.",
    "Terraform replaces an add-on by deleting it and creating it again. That is an error in three cases. Replacing "
    "CoreDNS, the VPC CNI, kube-proxy or the Pod Identity agent interrupts the whole cluster. Replacing an add-on "
    "that holds data, such as a storage driver, snapshot-controller or cert-manager, can delete that data unless "
    "`preserve` is set. And a preserved add-on leaves its Pod Identity association behind, which the new add-on "
    "cannot adopt.\n\n"
    "Any other tainted add-on gives a warning, because creating it again rarely removes the cause, and it may be "
    "healthy by now. It is also a warning to replace a preserved add-on that holds data, or to replace an add-on "
    "without `preserve` when eksready does not know whether it holds any.",
    check,
    caused_by=("cluster-replaced",),
    concern=Concern.CHANGE,
    holds_in_any_cluster=True,
)
