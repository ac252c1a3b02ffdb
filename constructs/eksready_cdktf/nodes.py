"""The options that managed and self-managed groups share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict, TypeVar

from eksready.model import compute, scheduling
from eksready.model.node_path import UserData
from eksready.model.requests import Kind
from eksready.model.unknown import Maybe, Unknown
from eksready_cdktf import arguments, iam, terraform
from eksready_cdktf.admission import admit
from eksready_cdktf.binding import TerraformResource
from eksready_cdktf.compute import Site
from eksready_cdktf.images import Image
from eksready_cdktf.taint import Taint

T = TypeVar("T")

_MOST_NODES = 10_000
_MOST_EXTRA_SECURITY_GROUPS = 4


class NodeOptions(TypedDict, total=False):
    """The keyword options of ``add_node_group`` and ``add_self_managed_group``."""

    instance_types: Sequence[str]
    """They choose the image too: Arm, NVIDIA or Neuron. Default: ``["m6i.large"]``."""
    spot: bool
    """Default: False, for On-Demand."""
    min_size: float
    """Default: 2."""
    max_size: float | None
    """Default: the desired size."""
    desired_size: float | None
    """Default: ``min_size``."""
    autoscaled: bool | None
    """Terraform sets the desired size only at creation. Default: when ``max_size`` is not ``min_size``."""
    labels: Mapping[str, str] | None
    taints: Sequence[Taint]
    system: bool
    """Run add-ons' Deployments here, unless they have a selector or an affinity of their own. Default: False."""
    os: str | None
    """``al2023`` or ``bottlerocket``. Default: ``al2023``."""
    ami_type: str | None
    """EKS's name for the image. Default: what suits ``os`` and the instance types, or x86-64 if those are tokens."""
    image_id: str | None
    """Your own AMI, built on ``os``. Default: EKS's."""
    user_data: str | Sequence[str]
    """For AL2023: shell scripts, ``#cloud-config`` or ``NodeConfig`` documents. For Bottlerocket: TOML settings."""
    max_pods: int | None
    """Default: what the instance's addresses allow, or 110 with prefix delegation or IPv6."""
    disk_size: float
    """In GiB, of encrypted gp3. Default: 50."""
    disk_key: arguments.HasArn | str | None
    """A KMS key whose policy admits Auto Scaling's service-linked role. Default: the account's key for EBS."""
    imds_hop_limit: int
    """Default: 1, which keeps the node's credentials from pods that are not on the host's network."""
    subnet_ids: Sequence[str] | None
    """Default: the VPC's private subnets."""
    security_group_ids: Sequence[str]
    """Beside the cluster's security group."""
    role: arguments.HasArn | str | None
    """Your own IAM role, to which nothing is attached. Default: the cluster's ``node_role``, or a new one."""
    max_unavailable_percent: float | None
    """How many nodes an update replaces at once. Default: one node if managed, and no rollout if self-managed."""
    tags: Mapping[str, str] | None
    """Beside the cluster's. They reach the instances and their volumes."""


@dataclass(frozen=True, kw_only=True)
class Nodes:
    """A group's checked options."""

    owner: str
    instance_types: Sequence[str]
    spot: bool
    min_size: float
    max_size: float
    desired_size: float
    autoscaled: bool
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    image: Image
    image_id: str | None
    user_data: Sequence[str]
    max_pods: int | None
    disk_size: float
    disk_key: str | None
    imds_hop_limit: int
    subnet_ids: Sequence[str]
    security_group_ids: Sequence[str]
    max_unavailable_percent: float | None
    tags: Mapping[str, str]

    @classmethod
    def checked(cls, owner: str, site: Site, options: NodeOptions) -> "Nodes":
        for key in options:
            arguments.one_of(f"{owner}: an option", key, NodeOptions.__annotations__)
        types = checked_types(owner, options.get("instance_types", ("m6i.large",)))
        least, desired, most = _checked_sizes(owner, options)
        system = arguments.flag(f"{owner}: system", options.get("system", False))
        if (autoscaled := options.get("autoscaled")) is None:
            autoscaled = most != least
        if (image_id := options.get("image_id")) is not None:
            arguments.matching(f"{owner}: image_id", image_id, r"ami-[0-9a-f]+", "an AMI's ID, such as 'ami-0abc1234'")
        if (max_pods := options.get("max_pods")) is not None:
            arguments.whole_number(f"{owner}: max_pods", max_pods, 1, 1000)
        if (percent := options.get("max_unavailable_percent")) is not None:
            arguments.number(f"{owner}: max_unavailable_percent", percent, 1, 100)
        parts, disk_key = options.get("user_data", ()), options.get("disk_key")
        groups = arguments.items(f"{owner}: security_group_ids", options.get("security_group_ids", ()), "[group.id]")
        if len(groups) > _MOST_EXTRA_SECURITY_GROUPS:
            raise ValueError(f"{owner}: an interface takes five security groups, the cluster's included. Write fewer.")
        image = Image.checked(owner, types, options.get("os"), options.get("ami_type"))
        sizes = {"min_size": least, "desired_size": desired, "max_size": most}
        # Prefix delegation asks of the instances what IPv6 does.
        shape = {"scaling_config": sizes, "instance_types": types, "ami_type": image.ami_type}
        admit(owner, Kind.NODE_GROUP, shape, ipv6=site.prefixes)
        return cls(
            owner=owner,
            instance_types=types,
            spot=arguments.flag(f"{owner}: spot", options.get("spot", False)),
            min_size=least,
            max_size=most,
            desired_size=desired,
            autoscaled=arguments.flag(f"{owner}: autoscaled", autoscaled),
            labels=arguments.node_labels(owner, options.get("labels"))
            | ({compute.SYSTEM_LABEL: "true"} if system else {}),
            taints=checked_taints(owner, options.get("taints", ())),
            image=image,
            image_id=image_id,
            user_data=arguments.strings(
                f"{owner}: user_data", [parts] if isinstance(parts, str) else parts, "[script]"
            ),
            max_pods=max_pods,
            disk_size=arguments.number(f"{owner}: disk_size", options.get("disk_size", 50), 20, 16384),
            disk_key=None if disk_key is None else arguments.key_arn(f"{owner}: disk_key", disk_key),
            imds_hop_limit=arguments.whole_number(f"{owner}: imds_hop_limit", options.get("imds_hop_limit", 1), 1, 64),
            subnet_ids=checked_subnets(owner, site, options.get("subnet_ids")),
            security_group_ids=terraform.literal(
                arguments.strings(f"{owner}: security_group_ids", groups, "[group.id]")
            ),
            max_unavailable_percent=percent,
            tags=arguments.tags(owner, {**site.account.tags, **arguments.tags(owner, options.get("tags"))}),
        )

    @property
    def capacity_type(self) -> str:
        return "SPOT" if self.spot else "ON_DEMAND"

    def model(self, name: str, resource: TerraformResource, role: iam.Role, *, managed: bool) -> compute.NodeGroup:
        own = {compute.NAME_LABEL: name} if managed else {}
        taints = tuple(scheduling.Taint(each.key, each.value, each.effect) for each in self.taints)
        return compute.NodeGroup(
            name=name,
            address=terraform.address(resource),
            managed=managed,
            spec=compute.NodeGroupSpec(
                labels=_known({**self.labels, **own}, self.labels, "labels"),
                user_data=_known(UserData.of("\n".join(self.user_data)), self.user_data, "start-up scripts"),
                capacity_type=_known(self.capacity_type, self.capacity_type, "purchase options"),
                taints=_known(taints, self.taint_texts(), "taints"),
                instance_types=_known(tuple(self.instance_types), self.instance_types, "instance types"),
                ami_type=self.image.ami_type,
                desired_size=_known(int(self.desired_size), self.desired_size, "sizes"),
                max_size=_known(int(self.max_size), self.max_size, "sizes"),
                subnet_ids=_known(tuple(self.subnet_ids), self.subnet_ids, "subnets"),
                role_arn=_known(role.arn, role.arn, "role's name and account"),
                role=role.model,
            ),
        )

    def fingerprint(self) -> list[object]:
        sizes = [self.min_size, self.desired_size, self.max_size]
        return [list(self.instance_types), *sizes, *self.label_texts(), *self.taint_texts()]

    def label_texts(self) -> list[str]:
        return [f"{key}={value}" for key, value in self.labels.items()]

    def taint_texts(self) -> list[str]:
        return [f"{each.key}={each.value}:{each.effect}" for each in self.taints]


def checked_subnets(owner: str, site: Site, subnet_ids: Sequence[str] | None) -> Sequence[str]:
    if subnet_ids is None:
        return site.subnet_ids
    return list(terraform.literal(arguments.strings(f"{owner}: subnet_ids", subnet_ids, '["subnet-a"]', 1)))


def _known(value: T, source: object, what: str) -> Maybe[T]:
    return Unknown(f"its {what} are known only to Terraform") if terraform.has_tokens(source) else value


def checked_types(owner: str, given: Sequence[str]) -> list[str]:
    types = list(dict.fromkeys(arguments.strings(f"{owner}: instance_types", given, '["m6i.large"]', 1)))
    for each in types:
        arguments.matching(f"{owner}: an instance type", each, r"[a-z][a-z0-9-]*\.[a-z0-9-]+", "one like 'm6i.large'")
    return types


def _checked_sizes(owner: str, options: NodeOptions) -> tuple[float, float, float]:
    least = arguments.number(f"{owner}: min_size", options.get("min_size", 2), 0, _MOST_NODES)
    desired, most = options.get("desired_size"), options.get("max_size")
    desired = arguments.number(f"{owner}: desired_size", least if desired is None else desired, 0, _MOST_NODES)
    return (
        least,
        desired,
        arguments.number(f"{owner}: max_size", (desired or 1) if most is None else most, 0, _MOST_NODES),
    )


def checked_taints(owner: str, taints: Sequence[Taint]) -> tuple[Taint, ...]:
    if not isinstance(taints, Sequence) or not all(isinstance(each, Taint) for each in taints):
        raise ValueError(
            f"{owner}: taints is {taints!r}. Write a list such as [Taint('dedicated', 'apps', 'NoSchedule')]."
        )
    return tuple(sorted(taints, key=lambda each: (each.key, each.effect)))
