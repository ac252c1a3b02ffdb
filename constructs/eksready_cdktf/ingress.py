"""Rules that let traffic into a security group."""

from eksready_cdktf import arguments, terraform
from eksready_cdktf.binding import Construct, vpc_security_group_ingress_rule

Rule = vpc_security_group_ingress_rule.VpcSecurityGroupIngressRule

_LAST_PORT = 65535


def rule(
    scope: Construct,
    id: str,
    owner: str,
    group_id: str,
    *,
    cidr: str | None = None,
    security_group: arguments.HasId | str | None = None,
    prefix_list: arguments.HasId | str | None = None,
    ports: int | tuple[int, int] = 443,
    protocol: str = "tcp",
) -> Rule:
    if sum(each is not None for each in (cidr, security_group, prefix_list)) != 1:
        raise ValueError(f"{owner}: write exactly one of cidr, security_group and prefix_list.")
    arguments.one_of(f"{owner}: protocol", protocol, ("tcp", "udp", "all"))
    first, last = ports if isinstance(ports, tuple) and len(ports) == 2 else (ports, ports)
    first = arguments.number(f"{owner}: the first port", first, 0, _LAST_PORT)
    last = arguments.number(f"{owner}: the last port", last, first, _LAST_PORT)
    ipv6 = (
        cidr is not None and not terraform.has_tokens(cidr) and arguments.network(f"{owner}: cidr", cidr).version == 6
    )
    return Rule(
        scope,
        id,
        security_group_id=group_id,
        description=id,
        ip_protocol="-1" if protocol == "all" else protocol,
        from_port=None if protocol == "all" else first,
        to_port=None if protocol == "all" else last,
        cidr_ipv4=None if ipv6 else cidr,
        cidr_ipv6=cidr if ipv6 else None,
        referenced_security_group_id=_id(f"{owner}: security_group", security_group, "sg"),
        prefix_list_id=_id(f"{owner}: prefix_list", prefix_list, "pl"),
    )


def _id(what: str, value: arguments.HasId | str | None, prefix: str) -> str | None:
    if value is None:
        return None
    expected = f"the resource, or its ID ({prefix}-...)"
    return arguments.matching(what, getattr(value, "id", value), rf"(\d{{12}}/)?{prefix}-[0-9a-f]+", expected)
