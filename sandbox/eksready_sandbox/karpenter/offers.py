"""The nodes that could answer a NodeClaim."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from moto.ec2.models.instance_types import INSTANCE_TYPES

from eksready_sandbox.addons.manifests import COMPUTE_TYPE
from eksready_sandbox.aws import iam, network
from eksready_sandbox.aws.vpcs import vpcs_of
from eksready_sandbox.controllers.context import Context
from eksready_sandbox.controllers.fitting import matches
from eksready_sandbox.controllers.node_shapes import Shape, platform_labels, resources
from eksready_sandbox.environment import ACCOUNT_ID
from eksready_sandbox.json_types import Json, dig
from eksready_sandbox.karpenter.kinds import AUTO_GROUP, KARPENTER_GROUP, is_auto
from eksready_sandbox.kube.objects import labels_of

INSTANCE_TYPE = "node.kubernetes.io/instance-type"
ZONE = "topology.kubernetes.io/zone"
CAPACITY_TYPE = "karpenter.sh/capacity-type"
# On offer unless a claim names its own. Smallest first.
_TYPES = [
    f"{family}.{size}"
    for size in ("large", "xlarge", "2xlarge", "4xlarge")
    for family in ("m6i", "c6i", "r6i", "m6g", "c6g", "t3")
] + ["g5.xlarge"]


@dataclass(frozen=True)
class Offer:
    """An instance that could be launched, and the node that it would become."""

    subnet_id: str
    shape: Shape


def offers(context: Context, claim: Json, node_class: Json | None) -> Iterator[Offer]:
    """Those that meet a claim's requirements, the smallest first."""
    spec, auto = claim.get("spec", {}), is_auto(claim)
    requirements = spec.get("requirements", [])
    # A requirement on a label of the user's own gives the node that label.
    chosen = {each["key"]: each["values"][0] for each in requirements if each["operator"] == "In" and each["values"]}
    named = [name for each in requirements if each["key"] == INSTANCE_TYPE for name in each.get("values", [])]
    types = [name for name in dict.fromkeys([*named, *_TYPES]) if name in INSTANCE_TYPES]
    usable = [subnet for subnet in subnets(context, node_class) if subnet["AvailableIpAddressCount"]]
    usable.sort(key=lambda subnet: -subnet["AvailableIpAddressCount"])
    role = _role(context, node_class)
    for name, subnet, market in itertools.product(types, usable, ("on-demand", "spot")):
        hardware = INSTANCE_TYPES[name]
        labels = chosen | labels_of(claim) | platform_labels(hardware)
        labels |= _type_labels(name, AUTO_GROUP if auto else KARPENTER_GROUP) | ({COMPUTE_TYPE: "auto"} if auto else {})
        labels |= {ZONE: subnet["AvailabilityZone"], "topology.kubernetes.io/region": context.cluster.region}
        labels[CAPACITY_TYPE] = market
        if all(matches(each, labels) for each in requirements):
            capacity, allocatable = resources(hardware, None, capped=auto)
            system = "Bottlerocket (EKS Auto)" if auto else "Amazon Linux 2023"
            taints = spec.get("taints", [])
            shape = Shape(labels, taints, capacity, allocatable, context.cluster.version, role, system)
            yield Offer(subnet["SubnetId"], shape)


def _type_labels(name: str, prefix: str) -> dict[str, str]:
    family, _, size = name.partition(".")
    category, generation = re.findall(r"([a-z]+)(\d*)", family)[0]
    traits = {
        "family": family,
        "size": size,
        "category": category,
        "generation": generation,
        "cpu": str(INSTANCE_TYPES[name]["VCpuInfo"]["DefaultVCpus"]),
        "memory": str(INSTANCE_TYPES[name]["MemoryInfo"]["SizeInMiB"]),
    }
    return {INSTANCE_TYPE: name} | {f"{prefix}/instance-{key}": value for key, value in traits.items()}


def subnets(context: Context, node_class: Json | None) -> list[Json]:
    """Those that a node class selects, or else the cluster's own."""
    account, cluster = context.world.account, context.cluster
    if not (terms := dig(node_class, "spec", "subnetSelectorTerms")):
        return network.existing_subnets(account, cluster.region, cluster.document["resourcesVpcConfig"]["subnetIds"])
    every = account.items("ec2", "describe_subnets", "Subnets", cluster.region)
    return [subnet for subnet in every if any(_selects(term, subnet, subnet["SubnetId"]) for term in terms)]


def security_groups(context: Context, node_class: Json | None) -> tuple[str, ...]:
    """Those that a node class selects, or else the cluster's own."""
    cluster = context.cluster
    if not (terms := dig(node_class, "spec", "securityGroupSelectorTerms")):
        return (cluster.document["resourcesVpcConfig"]["clusterSecurityGroupId"],)
    return tuple(
        identifier
        for identifier, group in vpcs_of(context.world.account, cluster.region).groups.items()
        if any(_selects(x, group, identifier) and x.get("name") in (None, group["GroupName"]) for x in terms)
    )


def _selects(term: Json, resource: Json, identifier: str) -> bool:
    tags = {tag["Key"]: tag["Value"] for tag in resource.get("Tags", [])}
    return term.get("id", identifier) == identifier and all(
        key in tags and value in ("*", tags[key]) for key, value in term.get("tags", {}).items()
    )


def _role(context: Context, node_class: Json | None) -> str | None:
    profile = dig(node_class, "status", "instanceProfile") or dig(node_class, "spec", "instanceProfile")
    if not profile and (name := dig(node_class, "spec", "role")):
        return f"arn:aws:iam::{ACCOUNT_ID}:role/{name}"
    return iam.profile_role(context.world.account, profile)
