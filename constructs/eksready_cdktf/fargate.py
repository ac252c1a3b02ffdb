"""Fargate profiles, and the role that runs their pods."""

from collections.abc import Mapping, Sequence

from eksready.model import compute
from eksready.model.requests import Kind
from eksready.model.unknown import Unknown
from eksready_cdktf import arguments, iam, terraform
from eksready_cdktf.admission import admit
from eksready_cdktf.binding import Construct, eks_fargate_profile
from eksready_cdktf.compute import ComputeResource, Site


def checked_selectors(
    owner: str, name: str, namespaces: Sequence[str], labels: Mapping[str, str] | None
) -> tuple[compute.FargateSelector, ...]:
    arguments.items(f"{owner}: namespaces", namespaces, '["jobs"]')
    names = sorted(set(arguments.strings(f"{owner}: namespaces", namespaces, '["jobs"]', 1)))
    labels = arguments.mapping(f"{owner}: labels", labels, "{'k8s-app': 'kube-dns'}")
    for text in (*names, *labels, *labels.values()):
        arguments.matching(f"{owner}: part of a selector", text, r"[^$%]+", "a name, with * and ? as wildcards")
    selectors = [{"namespace": each, "labels": labels} for each in names]
    admit(owner, Kind.FARGATE_PROFILE, {"fargate_profile_name": name, "selector": selectors})
    return tuple(compute.FargateSelector(each, dict(sorted(labels.items()))) for each in names)


def execution_role(scope: Construct, site: Site) -> iam.Role:
    # Without the condition, any account's profile could name this role.
    profiles = site.account.arn("eks", f"fargateprofile/{site.name}/*")
    trust = iam.service_trust("eks-fargate-pods", condition={"ArnLike": {"aws:SourceArn": profiles}})
    grants = iam.Grants(managed=("AmazonEKSFargatePodExecutionRolePolicy",))
    return iam.new_role(scope, "role-for-fargate", site.account, f"{site.name}-fargate", trust, grants)


class FargateProfile(Construct):
    """A Fargate profile. Made by ``Cluster.add_fargate_profile``.

    ``resource`` is the ``aws_eks_fargate_profile``.
    """

    def __init__(
        self,
        scope: Construct,
        name: str,
        *,
        site: Site,
        selectors: tuple[compute.FargateSelector, ...],
        role: iam.Role,
        subnet_ids: Sequence[str],
    ) -> None:
        super().__init__(scope, f"fargate-{name}")
        self.resource = eks_fargate_profile.EksFargateProfile(
            self,
            "this",
            cluster_name=site.resource.name,
            fargate_profile_name=name,
            pod_execution_role_arn=role.arn,
            subnet_ids=list(subnet_ids),
            selector=[
                eks_fargate_profile.EksFargateProfileSelector(
                    namespace=each.namespace, labels=dict(each.labels) or None
                )
                for each in selectors
            ],
            depends_on=[*role.needs, *site.routes],
        )
        known = not any(terraform.has_tokens([each.namespace, each.labels]) for each in selectors)
        model = compute.FargateProfile(
            name,
            terraform.address(self.resource),
            spec=compute.FargateProfileSpec(selectors=selectors if known else Unknown("its selectors hold tokens")),
        )
        # A profile cannot be changed, only replaced, and its ARN changes with that.
        self._compute = ComputeResource(self.resource, model, [self.resource.arn])
