"""Finds the EKS cluster that a Helm provider points at, where the plan does not manage it."""

from dataclasses import replace

from eksready.clients.aws import Aws, asking, if_present
from eksready.errors import InputError
from eksready.model.access import AwsAccess
from eksready.sources.terraform.helm_providers import Target, mark
from eksready.sources.terraform.state import ClusterRef


def locate(target: Target, given: AwsAccess) -> ClusterRef:
    """``given`` is the user's choice of credentials. A name could be another account's too, so a mark has to match."""
    own = target.access
    if not target.marks:
        if not target.name:
            raise InputError("the plan does not show which cluster its Helm provider points at")
        return ClusterRef(target.name, own.region, target.account)
    aws = Aws(
        replace(
            own, region=own.region or given.region, profile=given.profile or own.profile, roles=given.roles or own.roles
        )
    )
    with asking():
        pages = aws.eks.get_paginator("list_clusters").paginate()
        found = _matching(aws, target, [target.name] if target.name else [])
        found = found or _matching(aws, target, [name for page in pages for name in page["clusters"]])
    if len(found) != 1:
        raise InputError(
            f"its Helm provider points at {'several' if found else 'none'} of the EKS clusters that these credentials "
            f"see in {aws.eks.meta.region_name}. For another account, give --profile or --role-arn"
        )
    return found[0]


def _matching(aws: Aws, target: Target, names: list[str]) -> list[ClusterRef]:
    found = []
    for name in names:
        if reply := if_present(lambda: aws.eks.describe_cluster(name=name)):  # noqa: B023
            cluster = reply["cluster"]
            shown = (cluster.get("endpoint"), cluster.get("certificateAuthority", {}).get("data"))
            if target.marks.intersection(map(mark, filter(None, shown))):
                found.append(ClusterRef(name, *cluster["arn"].split(":")[3:5]))
    return found
