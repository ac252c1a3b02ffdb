from collections.abc import Iterator

from eksready.catalogue import traits_of
from eksready.model.addons import Addon
from eksready.model.changes import PlannedAction
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.fixes import SetArguments, instruct
from eksready.model.installations import Identity
from eksready.model.unknown import Unknown
from eksready.rules.rule import Concern, Result, Rule

NAME = "addon-role-dropped"


def check(cluster: Cluster) -> Iterator[Result]:
    for addon in cluster.addons:
        role = addon.transition.dropped_role
        if role != "":
            code = (
                [] if isinstance(role, Unknown) else [SetArguments(addon.address, {"service_account_role_arn": role})]
            )
            yield Finding(
                NAME,
                Severity.ERROR,
                addon.address,
                f"EKS will refuse the update of {addon.name}, which drops its service_account_role_arn.",
                ("the provider sends an empty role, and EKS answers 'Cross-account pass role is not allowed'",),
                instruct("keep the role. An add-on can have it beside a Pod Identity association", *code),
            )
        elif _loses_association(addon):
            accounts = ", ".join(sorted(addon.transition.associated_accounts))
            yield Finding(
                NAME,
                Severity.WARNING,
                addon.address,
                f"The update of {addon.name} deletes its Pod Identity association, and gives it no other role.",
                (f"the association is for the service account {accounts}",),
                "if its pods call AWS, keep its pod_identity_association. With the constructs, give add_addon its "
                "role and service_account",
            )


def _loses_association(addon: Addon) -> bool:
    is_updated = addon.change is not None and addon.change.action is PlannedAction.UPDATE
    # One with a managed policy may be moving to the nodes' role, which identity-missing judges.
    has_none = addon.spec.identity is Identity.NONE and not traits_of(addon).policies
    return is_updated and has_none and bool(addon.transition.associated_accounts)


RULE = Rule(
    NAME,
    "An update takes an add-on's IAM role away.",
    "The provider cannot unset service_account_role_arn, so the update fails on every apply. The usual cause is a move "
    "from IRSA to Pod Identity. Both can be set at once.\n\n"
    "An update that deletes an add-on's own Pod Identity association is a warning, because EKS accepts it and the pods "
    "then lose their credentials. This is easy to do when you adopt a running add-on.",
    check,
    concern=Concern.REQUEST,
    holds_in_any_cluster=True,
)
