"""What lies between a group's instances and the API server: their start-up script, routes, firewalls and access."""

from dataclasses import dataclass

from eksready.model.unknown import Maybe


@dataclass(frozen=True)
class UserData:
    """What the text that instances run at start-up mentions. It may hold secrets, so the text is not kept."""

    mentions_labels: bool = False
    mentions_taints: bool = False

    @classmethod
    def of(cls, text: str) -> "UserData":
        return cls("node-labels" in text, "taints" in text.lower())


@dataclass(frozen=True)
class LaunchTemplate:
    address: str
    names_image: bool
    has_user_data: Maybe[bool]


@dataclass(frozen=True)
class Route:
    gateway: str = ""
    """``local``, or the ID of a gateway or a VPC endpoint. Empty for another target, such as a NAT gateway."""
    blackhole: bool = False


@dataclass(frozen=True)
class IngressRule:
    """An inbound rule of a security group."""

    protocol: str
    """As EC2 gives it: a name, a number, or -1 for all."""
    ports: range
    address_ranges: tuple[str, ...] = ()
    """CIDR blocks and the IDs of prefix lists."""
    security_groups: frozenset[str] = frozenset()


@dataclass(frozen=True)
class AccessEntry:
    principal: Maybe[str]
    type: Maybe[str]
    """Such as STANDARD or EC2_LINUX."""


@dataclass(frozen=True)
class Access:
    """Whom the API server knows."""

    entries: tuple[AccessEntry, ...] = ()
    may_have_aws_auth: bool = False
    """An aws-auth ConfigMap, which is not read, may map more roles."""
