"""What a plan may add to a cluster by means that are not read, such as a chart of the user's own or a provisioner.

A cluster that the plan creates has nothing else, so only these stand between "not in the plan" and "not there".
"""

import re
from functools import cached_property

from eksready.catalogue import CATALOGUE, charts
from eksready.catalogue.system_software import KARPENTER
from eksready.model.changes import CRD, ENI_CONFIG
from eksready.model.marks import GUARD_NODE, is_guard_input
from eksready.model.unknown import Unknown
from eksready.model.values import mapping
from eksready.sources.terraform import software
from eksready.sources.terraform.configuration import Configuration
from eksready.sources.terraform.resources import PlannedResources, Resource

_LAUNCHERS = ("aws_ec2_fleet", "aws_spot_fleet_request", "castai_", "spotinst_", "awscc_eks_")
_STACK = "aws_cloudformation_stack"
_IN_A_STACK = re.compile(r"\b(?:\w+::\w+::\w+|Custom::\w+|Transform)\b")
_LAUNCHES_NOTHING = re.compile(r"AWS::(?:CloudFormation::WaitCondition.*|(?:IAM|SQS|SNS|Events|Logs|S3|KMS)::.*)")
_APPLY_ANYTHING = ("flux_", "argocd_", "kustomization_", "k8s_", "kubernetes_job", "aws_eks_capability")
_CREDENTIALS = ("kubernetes_service_account", "kubernetes_annotations", "kubernetes_secret")
_GITOPS_GROUPS = ("argoproj.io", "fluxcd.io")
_POOLS = re.compile(r"(?i)karpenter|node[-_]?pool")


class OtherInstallers:
    def __init__(self, resources: PlannedResources, configuration: Configuration) -> None:
        self._resources, self._configuration = resources, configuration

    @cached_property
    def of_nodes(self) -> str:
        """Why there may be other nodes, or nothing."""
        kinds = [each for each in self._resources.types() if each.startswith((*_LAUNCHERS, f"{_STACK}_"))]
        kinds += [each.type for each in self._resources.staying(_STACK) if _may_launch(each)]
        return f"the plan's {kinds[0]} resources may launch nodes" if kinds else ""

    @cached_property
    def of_software(self) -> tuple[Resource, ...]:
        """Those that may bring a CNI, the Pod Identity agent or an add-on's credentials."""
        found = (*self._of_anything, *(x for x, _, kind in self._manifests if kind in ("DaemonSet", "Deployment")))
        kinds = (each for each in self._resources.types() if each.startswith(_CREDENTIALS))
        return (*found, *filter(_lends_credentials, self._resources.staying(*kinds)))

    @cached_property
    def of_kinds(self) -> dict[Resource, str]:
        """The manifests of the kinds that a rule looks for."""
        return {each: kind for each, _, kind in self._manifests if kind in (ENI_CONFIG, CRD)}

    @cached_property
    def may_add_pools(self) -> bool:
        """For Karpenter or Auto Mode."""
        return bool(self._of_anything or self.of_pools)

    @cached_property
    def of_pools(self) -> frozenset[Resource]:
        """Those that are seen to make one."""
        manifests = (each for each, _, kind in self._manifests if kind in ("NodePool", "Provisioner"))
        releases = filter(_may_hold_pools, self._resources.staying("helm_release"))
        return frozenset((*manifests, *releases, *(x for x in self._namesakes if software.of_release(x) == KARPENTER)))

    @cached_property
    def _namesakes(self) -> list[Resource]:
        return software.namesakes(self._resources)

    @cached_property
    def _of_anything(self) -> list[Resource]:
        resources, block = self._resources, self._configuration.block
        found = [each for each, group, kind in self._manifests if not kind or group.endswith(_GITOPS_GROUPS)]
        found += [x for x in resources.staying("helm_release") if not charts.is_self_contained(x.identifier("chart"))]
        found += self._namesakes
        found += resources.staying(*(each for each in resources.types() if each.startswith(_APPLY_ANYTHING)))
        scripts = resources.staying("null_resource", "terraform_data", "aws_eks_cluster")
        return found + [x for x in scripts if block(x).provisioners and not is_guard_step(x)]

    @cached_property
    def _manifests(self) -> list[tuple[Resource, str, str]]:
        """Each with its API group and its kind, which are empty if they are not known."""
        manifests = software.manifests(self._resources)
        found = [(each, x.api_version.partition("/")[0], x.kind) for each, x in manifests.items()]
        daemon_sets = (each for each in self._resources.types() if each.startswith("kubernetes_daemon"))
        return found + [(each, "apps", "DaemonSet") for each in self._resources.staying(*daemon_sets)]


def _may_launch(stack: Resource) -> bool:
    template = stack["template_body"].unmarked().text()
    if isinstance(template, Unknown) or not template:
        return True
    return not all(map(_LAUNCHES_NOTHING.fullmatch, _IN_A_STACK.findall(template)))


def _may_hold_pools(release: Resource) -> bool:
    """Karpenter's own charts have no pool, but many others take whole objects among their values."""
    chart = release.identifier("chart")
    if charts.name_of(chart) in ("karpenter", "karpenter-crd"):
        return False
    return bool(_POOLS.search(charts.name_of(chart))) or "NodePool" in str(release["values"].raw)


def is_guard_step(resource: Resource) -> bool:
    given = resource["input"].with_marks()
    return given[0] == GUARD_NODE or is_guard_input({**mapping(given[0]), **mapping(given[1])})


def _lends_credentials(resource: Resource) -> bool:
    """An annotation on an add-on's service account, or the Secret that the EBS driver reads keys from."""
    name = resource["metadata"]["name"].unmarked().text()
    return (
        isinstance(name, Unknown) or name == "aws-secret" or any(name == x.service_account for x in CATALOGUE.values())
    )
