from collections.abc import Iterator

from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.fixes import SetArguments, instruct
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


RULE = Rule(
    NAME,
    "An update takes an add-on's IRSA role away.",
    "The provider cannot unset service_account_role_arn, so the update fails on every apply. The usual cause is a move "
    "from IRSA to Pod Identity. Both can be set at once.",
    check,
    concern=Concern.REQUEST,
    holds_in_any_cluster=True,
)
