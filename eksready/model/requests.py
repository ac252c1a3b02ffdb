"""What Terraform asks of EKS: each resource's arguments under the provider's names, and what they lead to."""

from collections.abc import Mapping
from dataclasses import field
from enum import StrEnum
from typing import NamedTuple

from eksready.frozen import frozen
from eksready.model.boot import Boot
from eksready.model.iam import Role
from eksready.model.unknown import Maybe, Unknown
from eksready.model.values import NULL, Values

MODE = "access_config.authentication_mode"

_UNSEEN = Unknown("it is not shown")


class Kind(StrEnum):
    """The types of resource that have constraints."""

    CLUSTER = "aws_eks_cluster"
    NODE_GROUP = "aws_eks_node_group"
    SCALING_GROUP = "aws_autoscaling_group"
    FARGATE_PROFILE = "aws_eks_fargate_profile"
    ADDON = "aws_eks_addon"
    ACCESS_ENTRY = "aws_eks_access_entry"
    ACCESS_POLICY = "aws_eks_access_policy_association"
    POD_IDENTITY = "aws_eks_pod_identity_association"
    IDENTITY_PROVIDER = "aws_eks_identity_provider_config"
    LOG_GROUP = "aws_cloudwatch_log_group"


class Step(StrEnum):
    """What becomes of a resource."""

    CREATE = "create"
    UPDATE = "update"
    KEEP = "keep"
    EITHER = "create or update"
    """Code that has not been planned serves a first deploy and every later one."""


class Vpc(NamedTuple):
    name: str
    """Its ID, or its address while it has none."""
    ranges: tuple[str, ...] = ()
    """Those of its IPv4 blocks that are known."""


class SecurityGroup(NamedTuple):
    address: str
    vpc: Vpc | None
    """None for the account's default VPC."""


class PlacedSubnet(NamedTuple):
    """A subnet that a request names. A text is empty where the source does not show it."""

    name: str
    """Its address, or its ID if it is not in the code."""
    zone: str = ""
    zone_id: str = ""
    vpc: Vpc | None = None
    is_public: Maybe[bool] = _UNSEEN
    """Its default route for IPv4 leads to an internet gateway."""
    gives_public_address: Maybe[bool] = _UNSEEN
    has_ipv6: Maybe[bool] = _UNSEEN
    gives_ipv6_address: Maybe[bool] = _UNSEEN
    free_addresses: Maybe[int] = _UNSEEN
    """At most."""
    exists: bool = True


class SubnetChoice(NamedTuple):
    """The subnets that a request may name. A plan shows what a list refers to, and not which items it keeps."""

    subnets: tuple[PlacedSubnet, ...] = ()
    unseen: tuple[str, ...] = ()
    """The IDs of those that the code does not describe."""
    complete: bool = False
    """It names none but these."""
    exact: bool = False
    """It names each of these."""
    names_one: bool = False
    """It names at least one of these."""


class Template(NamedTuple):
    """The version of a launch template that a group uses."""

    address: str
    values: Values
    boot: Maybe[Boot] = Boot()
    before: Values = NULL
    """The version that the group has used so far, where the source shows it."""


class Principal(NamedTuple):
    """The IAM role or user that a request names."""

    arn: str = ""
    """Empty while it is not known. It may be sensitive, so it is compared and never shown."""
    address: str = ""
    """Of the resource that makes it, if that was found."""
    is_new: bool = False
    role: Role | None = None

    @property
    def key(self) -> str:
        """Equal for two that are surely the same. Empty if it could be anyone."""
        return self.arn or self.address

    @property
    def account(self) -> str:
        return "".join(self.arn.split(":")[4:5])


NOBODY, NO_SUBNETS = Principal(), SubnetChoice()


@frozen(eq=False, repr=False)
class Request:
    """One resource. One that stays as it is has only its values and its principal, for the others to be held to."""

    kind: Kind
    address: str
    values: Values
    step: Step = Step.EITHER
    before: Values = NULL
    declared: Mapping[str, Maybe[bool]] = field(default_factory=dict)
    """Whether the code sets each argument that the provider computes otherwise."""
    in_code: Mapping[str, Values] = field(default_factory=dict)
    """As much as the code shows of some arguments that a plan has unknown as a whole."""
    principal: Principal = NOBODY
    subnets: SubnetChoice = NO_SUBNETS
    security_groups: tuple[SecurityGroup, ...] = ()
    """Those in the code that it, or its template, surely names, and whose VPC is known."""
    template: Maybe[Template] | None = None
    key: Values = NULL
    """The values of the KMS key that it names, where the code has that."""
    node_role: Principal = NOBODY
    """That of Auto Mode's built-in pools."""
    races_its_cluster: bool = False
    """It surely does not wait for its cluster, which the same plan creates."""
    may_wait_for_more: bool = False
    """It also waits for code that the source does not show."""
    waits_for: frozenset[str] = frozenset()
    """Of the requests that could make the same thing in AWS, the addresses of those that it surely follows."""
    _read: dict[str, Values] = field(default_factory=dict, init=False)

    def __getitem__(self, path: str) -> Values:
        """An argument, with a dot before each nested one. One that is left out is null, and not unknown."""
        if (found := self._read.get(path)) is None:
            is_omitted = self.step is not Step.UPDATE and self.declared.get(path.partition(".")[0]) is False
            found = self._read[path] = NULL if is_omitted else self.in_code.get(path) or self.values.at(path)
        return found

    @property
    def is_ipv6(self) -> bool:
        return self["kubernetes_network_config.ip_family"].text() == "ipv6"

    def gives(self, path: str) -> bool:
        """Whether the code surely sets it."""
        return self.declared.get(path, True) is True and self[path].is_set

    def omits(self, path: str) -> bool:
        """Whether the code surely leaves it to a default."""
        return self.declared.get(path) is False or not self[path].is_set

    def sends(self, path: str) -> bool:
        """Whether EKS is given this argument anew."""
        if self.step is not Step.UPDATE:
            return self.step is not Step.KEEP
        return (self[path].raw or None) != (self.before.at(path).raw or None) or self[path].is_unknown
