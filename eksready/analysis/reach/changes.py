"""The smallest change that opens a hop: a command for a part that is known by its ID, and code for one in a plan."""

from collections.abc import Mapping, Sequence
from typing import Any

from eksready.analysis import commands
from eksready.analysis.commands import runnable
from eksready.analysis.reach.matching import share
from eksready.analysis.reach.sites import Outside, Peer, Port, Site, Survey, part, remembered, sites
from eksready.model.cluster import Dialect
from eksready.model.fixes import (
    AddBlock,
    Block,
    Expression,
    Fix,
    Instruction,
    SetArguments,
    ShellCommand,
    instruct,
)
from eksready.model.iam import Policy
from eksready.model.topology import (
    Acl,
    AclRule,
    Dhcp,
    Endpoint,
    Named,
    NatGateway,
    RouteTable,
    SecurityGroup,
    Target,
    Vpc,
)
from eksready.model.unknown import Unknown, known_or

_ANYWHERE = {4: "0.0.0.0/0", 6: "::/0"}
_RANGES = {4: "cidr_blocks", 6: "ipv6_cidr_blocks"}
_PROTOCOL_NUMBERS = {"tcp": "6", "udp": "17"}
_LAST_RULE = 32766
_IN_CODE = {
    "authorize-security-group-egress": "an aws_vpc_security_group_egress_rule",
    "authorize-security-group-ingress": "an aws_vpc_security_group_ingress_rule",
    "create-dhcp-options": "domain_name of the aws_vpc_dhcp_options",
    "create-nat-gateway": "an aws_nat_gateway and an aws_route",
    "create-network-acl-entry": "an aws_network_acl_rule",
    "create-route": "an aws_route",
    "create-vpc-endpoint": "an aws_vpc_endpoint",
    "modify-subnet-attribute": "map_public_ip_on_launch of the aws_subnet",
    "modify-vpc-attribute": "that argument of the aws_vpc",
    "modify-vpc-endpoint": "the same in the aws_vpc_endpoint",
    "replace-route": "the target of the aws_route",
}


def open_group(survey: Survey, group: SecurityGroup, peer: Peer, port: Port, outbound: bool) -> Fix:
    peers = peer.attachment.groups.sure if isinstance(peer, Site) else ()
    other = known_or(part(survey.network.groups, peers[0]), None) if peers else None
    if group.inline and other and other is not group and isinstance(peer, Site) and _needs(survey, other, group):
        return _open_to_subnets(group, peer, port, outbound)
    whom, way = other.name if other else _range_of(peer), "egress" if outbound else "ingress"
    advice = f"add a rule to {group.name} that allows {port} {'to' if outbound else 'from'} {whom}"
    if _is_id(group.name) and (other is None or _is_id(other.key)):
        ranges = "IpRanges=[{CidrIp=%s}]" if peer.version == 4 else "Ipv6Ranges=[{CidrIpv6=%s}]"
        source = f"UserIdGroupPairs=[{{GroupId={other.key}}}]" if other else ranges % whom
        rule = f"IpProtocol={port.protocol},FromPort={port.number},ToPort={port.number},{source}"
        return _run(
            survey, advice, f"authorize-security-group-{way}", "--group-id", group.key, "--ip-permissions", rule
        )
    own, theirs = _id_of(group), _id_of(other) if other else whom
    if survey.dialect is not Dialect.HCL or own is None or theirs is None:
        return advice
    if group.inline:
        key = "security_groups" if other else _RANGES[peer.version]
        return instruct(
            advice, _as_block(group, port, outbound, {"self": True} if other is group else {key: (theirs,)})
        )
    ports: dict[str, Any] = {"from_port": port.number, "to_port": port.number}
    key = "referenced_security_group_id" if other else f"cidr_ipv{peer.version}"
    label = _label(group.name, way, port.protocol, str(port.number), other.name if other else "")
    arguments = {"security_group_id": own, "ip_protocol": port.protocol, **ports, key: theirs}
    return instruct(advice, AddBlock(Block(f'resource "aws_vpc_security_group_{way}_rule" "{label}"', arguments)))


def _needs(survey: Survey, later: SecurityGroup, earlier: SecurityGroup) -> bool:
    groups, seen, pending = known_or(survey.network.groups, {}), set(later.needs), list(later.needs)
    while pending and earlier.key not in seen:
        new = set(groups[key].needs) - seen if (key := pending.pop()) in groups else set()
        seen |= new
        pending += new
    return earlier.key in seen


def _open_to_subnets(group: SecurityGroup, peer: Site, port: Port, outbound: bool) -> Fix:
    """A block that named the peer's group would be a cycle in Terraform."""
    ranges = [each.range for each in sites(peer.title, peer.survey, peer.attachment, peer.version)]
    advice = f"add a rule to {group.name} that allows {port} {'to' if outbound else 'from'} the subnets of {peer.title}"
    if (
        peer.survey.dialect is not Dialect.HCL
        or not _in_root(group.name)
        or any(isinstance(x, Unknown) for x in ranges)
    ):
        return advice
    return instruct(advice, _as_block(group, port, outbound, {_RANGES[peer.version]: tuple(map(str, ranges))}))


def _as_block(group: SecurityGroup, port: Port, outbound: bool, whom: Mapping[str, Any]) -> AddBlock:
    arguments = {"protocol": port.protocol, "from_port": port.number, "to_port": port.number, **whom}
    return AddBlock(Block("egress" if outbound else "ingress", arguments), group.name)


def open_acl(
    survey: Survey, acl: Acl, peer: Peer, protocol: str, ports: range, outbound: bool, denying: AclRule | None
) -> Fix:
    """The new rule goes as late as it can, so that the other rules that deny keep their effect."""
    numbers = {known_or(each.number, 0) for each in acl.rules if each.outbound is outbound}
    latest = known_or(denying.number, 1) - 1 if denying else min(max(numbers, default=0) + 10, _LAST_RULE)
    number = next((each for each in range(latest, 0, -1) if each not in numbers), None)
    where, span = _range_of(peer), f"{ports[0]} to {ports[-1]}" if ports[1:] else ports[0]
    advice = f"allow {protocol.upper()} {span} {'to' if outbound else 'from'} {where} in {acl.name}"
    advice += f", before rule {denying.number}" if denying else ""
    if number is None or not _is_id(acl.name):
        return advice
    return _run(
        survey,
        advice,
        *("create-network-acl-entry", "--network-acl-id", acl.key, "--egress" if outbound else "--ingress"),
        *("--rule-number", str(number), "--rule-action", "allow", "--protocol", _PROTOCOL_NUMBERS[protocol]),
        *("--port-range", f"From={ports[0]},To={ports[-1]}"),
        *("--cidr-block" if peer.version == 4 else "--ipv6-cidr-block", where),
    )


def route_out(site: Site, table: RouteTable, replaces: bool) -> Fix:
    for each in known_or(site.network.nat_gateways, {}).values():
        homes = (known_or(part(site.network.subnets, key), None) for key in each.subnet.sure)
        if each.state == "available" and each.is_public is True and any(x and table.key in x.table.sure for x in homes):
            if gateway := _only_gateway(site, table):
                return _route(site.survey, table, "gateway-id", gateway, gateway, replaces)
            return f"route 0.0.0.0/0 of {table.name} to an internet gateway, which {each.name} needs too"
    nat = _nat_beside(site)
    if nat is None and (vpc := _live_vpc(site)):
        advice = f"add a NAT gateway, and route 0.0.0.0/0 of {table.name} to it: the next run gives that command"
        return _add_regional_nat(site, vpc, advice)
    if nat is None:
        return f"add a NAT gateway in a public subnet, and route 0.0.0.0/0 of {table.name} to it"
    return _route(site.survey, table, "nat-gateway-id", nat.key, nat.name, replaces)


def publish_nat(site: Site, table: RouteTable, nat: NatGateway) -> Fix:
    gateway = _only_gateway(site, table)
    default = [each.target for each in table.routes if str(each.destination) == _ANYWHERE[4]]
    if not gateway or default not in ([], [Target.BLACKHOLE]):
        advice = f"put {nat.name} in a subnet whose default route leads to an internet gateway"
        if not (vpc := _live_vpc(site)):
            return advice
        return _add_regional_nat(site, vpc, f"{advice}, or route through a regional one, which needs no subnet")
    return _route(site.survey, table, "gateway-id", gateway, gateway, replaces=bool(default))


def replace_nat(site: Site) -> Fix:
    """For a private one."""
    advice, vpc = "route through a public NAT gateway", _live_vpc(site)
    return _add_regional_nat(site, vpc, f"{advice}, such as this new one") if vpc else advice


def _add_regional_nat(site: Site, vpc: str, advice: str) -> Fix:
    """It needs no subnet and no address, so one command makes it."""
    return _run(site.survey, advice, "create-nat-gateway", "--vpc-id", vpc, "--availability-mode", "regional")


def _only_gateway(site: Site, table: RouteTable) -> str:
    """The VPC's internet gateway, as a live table shows it or else as EC2 lists it."""
    tables = known_or(site.network.tables, {}).values() if _is_id(table.name) else ()
    gateways = {key for x in tables for y in x.routes if y.target is Target.INTERNET_GATEWAY for key in y.via.sure}
    vpc = site.vpc
    gateways = gateways or set(() if isinstance(vpc, Unknown) else vpc.gateways)
    return min(gateways) if len(gateways) == 1 else ""


def _route(survey: Survey, table: RouteTable, option: str, key: str, name: str, replaces: bool) -> Fix:
    advice = f"route 0.0.0.0/0 of {table.name} to {name}"
    if _is_id(table.name) and _is_id(key):
        route = ("--route-table-id", table.key, "--destination-cidr-block", _ANYWHERE[4], f"--{option}", key)
        return _run(survey, advice, "replace-route" if replaces else "create-route", *route)
    # Terraform removes a route that is added beside those that a table declares itself.
    has_inline = any(not each.owner and each.target is not Target.LOCAL for each in table.routes)
    if survey.dialect is not Dialect.HCL or replaces or has_inline or not (_in_root(table.name) and _in_root(name)):
        return advice
    arguments = {
        "route_table_id": Expression(f"{table.name}.id"),
        "destination_cidr_block": _ANYWHERE[4],
        option.replace("-", "_"): Expression(f"{name}.id"),
    }
    return instruct(advice, AddBlock(Block(f'resource "aws_route" "{_label(table.name, "default")}"', arguments)))


@remembered
def _nat_beside(site: Site) -> NatGateway | None:
    """One that no route uses comes first: where each zone has its own, that is the one whose route has gone."""
    used = {key for table in known_or(site.network.tables, {}).values() for x in table.routes for key in x.via.keys}
    for nat in sorted(known_or(site.network.nat_gateways, {}).values(), key=lambda each: each.key in used):
        subnets = (part(site.network.subnets, key) for key in nat.subnet.keys)
        # A regional one has no subnet, and a live source shows only those of this VPC.
        is_beside = nat.subnet == Named() and _is_id(nat.name)
        is_beside = is_beside or any(
            not isinstance(x, Unknown) and share(x.vpc, site.subnet.vpc) is True for x in subnets
        )
        if is_beside and nat.state == "available" and nat.is_public is True:
            return nat
    return None


def give_public_address(site: Site) -> Fix:
    otherwise = "use subnets that route through a NAT gateway"
    if site.attachment.public_address is not None:
        return otherwise
    advice = f"{otherwise}, or have {site.subnet.name} give public addresses"
    if _is_id(site.subnet.name):
        subnet = ("--subnet-id", site.subnet.key)
        return _run(site.survey, advice, "modify-subnet-attribute", *subnet, "--map-public-ip-on-launch")
    return _set(site.survey, advice, site.subnet.name, map_public_ip_on_launch=True)


def turn_on(survey: Survey, vpc: Vpc, attribute: str) -> Fix:
    advice = f"turn on {attribute} for {vpc.name}"
    if _is_id(vpc.name):
        option = f"--{attribute.replace('_', '-')}"
        return _run(survey, advice, "modify-vpc-attribute", "--vpc-id", vpc.key, option, '{"Value":true}')
    return _set(survey, advice, vpc.name, **{attribute: True})


def use_endpoint(site: Site, endpoint: Endpoint) -> Fix:
    modify = ("modify-vpc-endpoint", "--vpc-endpoint-id", endpoint.key)
    if endpoint.state.lower() != "available":
        is_live = _is_id(endpoint.name) and isinstance(endpoint.service, str)
        return add_endpoints(site, [str(endpoint.service)]) if is_live else f"create {endpoint.name} again"
    if endpoint.is_gateway is not True:
        advice = f"turn on private DNS for {endpoint.name}"
        if _is_id(endpoint.name):
            return _run(site.survey, advice, *modify, "--private-dns-enabled")
        return _set(site.survey, advice, endpoint.name, private_dns_enabled=True)
    keys = site.subnet.table.keys
    names = (each.name for key in keys if not isinstance(each := part(site.network.tables, key), Unknown))
    advice = f"add {', '.join(names)} to the route tables of {endpoint.name}"
    return _run(site.survey, advice, *modify, "--add-route-table-ids", *keys) if _is_id(endpoint.name) else advice


def add_endpoints(site: Site, services: Sequence[str]) -> Fix:
    interfaces = ", ".join(each for each in services if each != "s3")
    kinds = [f"interface endpoints for {interfaces}, with private DNS and port 443 open to the nodes"] * bool(
        interfaces
    )
    advice = f"add {', and '.join(kinds + ['a gateway endpoint for s3'] * ('s3' in services))}"
    vpc, tables, groups = _live_vpc(site), site.subnet.table.sure, site.attachment.groups.sure
    if not (vpc and tables and groups and site.survey.region):
        return advice
    region = site.survey.region
    # One subnet serves the whole VPC, and the same one is named for each of a group's.
    subnet = min(site.attachment.subnets.sure, default=site.subnet.key)
    interface = ("Interface", "--subnet-ids", subnet, "--security-group-ids", *groups, "--private-dns-enabled")

    def create(service: str) -> ShellCommand:
        name = f"{'cn.' * (region.startswith('cn-') and service != 's3')}com.amazonaws.{region}.{service}"
        kind = ("Gateway", "--route-table-ids", *tables) if service == "s3" else interface
        words = ("create-vpc-endpoint", "--vpc-id", vpc, "--service-name", name, "--vpc-endpoint-type", *kind)
        return commands.aws(region, "ec2", *words)

    caution = ". Private DNS sends the whole VPC there, so open that port to its other clients too" * bool(interfaces)
    return runnable(advice, _IN_CODE["create-vpc-endpoint"], *map(create, services), caution=caution)


def place_endpoint(site: Site, endpoint: Endpoint) -> Fix:
    advice = "give it a subnet in each zone"
    words = ("modify-vpc-endpoint", "--vpc-endpoint-id", endpoint.key, "--add-subnet-ids", site.subnet.key)
    return _run(site.survey, advice, *words) if _is_id(endpoint.name) and _is_id(site.subnet.name) else advice


def allow_through(survey: Survey, endpoint: Endpoint, advice: str, policy: Policy | None) -> Fix:
    """``policy`` is the endpoint's with the change. None if no statement that is added would do."""
    if not _is_id(endpoint.name):
        return advice
    if policy is None:
        show = commands.aws(survey.region, "ec2", "describe-vpc-endpoints", "--vpc-endpoint-ids", endpoint.key)
        return runnable(f"{advice}, which has a Deny for it", "policy of the aws_vpc_endpoint", show)
    words = ("modify-vpc-endpoint", "--vpc-endpoint-id", endpoint.key, "--policy-document", commands.as_json(policy))
    return _run(survey, advice, *words)


def name_domain(survey: Survey, dhcp: Dhcp) -> Fix:
    """A set of DHCP options cannot be changed."""
    if not (_is_id(dhcp.name) and survey.region):
        return "give them the domain name REGION.compute.internal, or ec2.internal in us-east-1"
    domain = "ec2.internal" if survey.region == "us-east-1" else f"{survey.region}.compute.internal"
    options = (f"Key=domain-name,Values={domain}", "Key=domain-name-servers,Values=AmazonProvidedDNS")
    advice = f"create options with the domain name {domain}, and associate them with the VPC"
    return _run(survey, advice, "create-dhcp-options", "--dhcp-configurations", *options)


def _live_vpc(site: Site) -> str:
    """Its ID, if it was read from EC2."""
    vpc = site.vpc
    return vpc.key if not isinstance(vpc, Unknown) and _is_id(vpc.name) else ""


def _run(survey: Survey, advice: str, operation: str, *arguments: str) -> Instruction:
    return runnable(advice, _IN_CODE[operation], commands.aws(survey.region, "ec2", operation, *arguments))


def _set(survey: Survey, advice: str, address: str, **arguments: Any) -> Fix:
    return instruct(advice, SetArguments(address, arguments)) if survey.dialect is Dialect.HCL else advice


def _range_of(peer: Peer) -> str:
    anywhere = _ANYWHERE[peer.version]
    if isinstance(peer, Outside):
        return anywhere
    return f"the range of {peer.subnet.name}" if isinstance(peer.range, Unknown) else str(peer.range)


def _is_id(name: str) -> bool:
    return name.replace("-", "", 1).isalnum()


def _in_root(address: str) -> bool:
    return address.startswith("aws_") and " " not in address


def _id_of(group: SecurityGroup) -> Expression | str | None:
    """As the root module names it. None if it cannot."""
    if _is_id(group.name):
        return group.name
    written = group.reference or f"{group.name}.id"
    return Expression(written) if _in_root(written) else None


def _label(*names: str) -> str:
    words = (each.partition(".")[2] or each for each in names if each)
    return "_".join("".join(x if x.isascii() and x.isalnum() else "_" for x in each).strip("_") for each in words)
