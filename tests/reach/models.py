"""A sound network as a model, and ways to change one part of it."""

from dataclasses import replace
from ipaddress import ip_network as net

from eksready import rules
from eksready.model.addons import Addon
from eksready.model.changes import Change, PlannedAction
from eksready.model.cluster import Cluster, ClusterSpec, Dialect
from eksready.model.topology import (
    Acl,
    AclRule,
    ApiEndpoint,
    Attachment,
    Endpoint,
    GroupRule,
    Named,
    NatGateway,
    Network,
    Route,
    RouteTable,
    SecurityGroup,
    Subnet,
    Target,
    Vpc,
)
from tests.support.models import group

ANYWHERE, NEW = net("0.0.0.0/0"), Change(PlannedAction.CREATE)
NAMES = ("nodes-cannot-join", "nodes-may-not-join", "port-closed", "dns-blocked", "aws-unreachable")
KINDS = {
    Vpc: "vpcs",
    Subnet: "subnets",
    RouteTable: "tables",
    NatGateway: "nat_gateways",
    Endpoint: "endpoints",
    SecurityGroup: "groups",
    Acl: "acls",
}


def named(*keys):
    return Named(keys)


def subnet(key, cidr, table="rtb-private", acl="acl-open", **values):
    return Subnet(key, key, named("vpc-1"), named(table), named(acl), net(cidr), **values)


def table(key, *routes, **values):
    return RouteTable(key, key, routes, **values)


def route(target, via="", to=ANYWHERE, **values):
    return Route(to, target, named(*filter(None, [via])), **values)


def rule(outbound, source, port=None, protocol="tcp", **values):
    peer = {"groups": named(source)} if source.startswith("sg-") else {"ranges": (net(source),)}
    ports = {"protocol": protocol, "ports": range(port, port + 1)} if port else {"protocol": "all"}
    return GroupRule(outbound, **ports, **peer, **values)


def security_group(key, *own, **values):
    return SecurityGroup(key, key, own, **values)


def entry(number, outbound, allows=True, ports=None, cidr="0.0.0.0/0"):
    return AclRule(number, outbound, allows, "tcp" if ports else "all", ports or range(65536), net(cidr))


def acl(*own, key="acl-open"):
    return Acl(key, key, own)


def endpoint(service, **values):
    key = f"vpce-{service.replace('.', '')}"
    usual = {"subnets": named("subnet-a"), "groups": named("sg-cluster"), "private_dns": True}
    usual = {"tables": named("rtb-private")} if service == "s3" else usual
    return Endpoint(key, key, named("vpc-1"), service, service == "s3", **usual | values)


def nat(**values):
    usual = {"subnet": named("subnet-edge"), "addresses": (net("52.0.0.1/32"),)}
    return NatGateway("nat-1", "nat-1", **usual | values)


ALL_OUT = rule(True, "0.0.0.0/0")
OPEN = (entry(100, True), entry(100, False), entry(101, True, cidr="::/0"), entry(101, False, cidr="::/0"))
NO_ROUTE = table("rtb-private")
PRIVATE = (NO_ROUTE, *map(endpoint, ("ec2", "ecr.api", "ecr.dkr", "s3")))
SOUND = (
    Vpc("vpc-1", "vpc-1"),
    subnet("subnet-a", "10.0.0.0/20"),
    subnet("subnet-b", "10.0.16.0/20"),
    subnet("subnet-plane", "10.0.32.0/24", acl="acl-edge"),
    subnet("subnet-edge", "10.0.128.0/24", "rtb-public", "acl-edge"),
    table("rtb-private", route(Target.NAT_GATEWAY, "nat-1")),
    table("rtb-public", route(Target.INTERNET_GATEWAY, "igw-1")),
    nat(),
    security_group("sg-cluster", rule(False, "sg-cluster"), ALL_OUT),
    acl(*OPEN),
    acl(*OPEN, key="acl-edge"),
)


def nodes(name="apps", groups=("sg-cluster",), subnets=("subnet-a", "subnet-b"), at=None, **values):
    attachment = Attachment(named(*subnets), named(*groups), **(at or {}))
    usual = {"attachment": attachment, "status": None, "change": NEW, "desired_size": 2, "max_size": 4}
    return group(name, **usual | values)


def cluster(*parts, groups=None, addons=(), api=None, unread=None, **values):
    """A part takes the place of the sound one with its key."""
    kinds = {kind: {x.key: x for x in (*SOUND, *parts) if isinstance(x, each)} for each, kind in KINDS.items()}
    plane = Attachment(named("subnet-plane"), named("sg-cluster"))
    model = Cluster(
        "main",
        "main",
        Dialect.JSON,
        "arn:aws:eks:eu-west-1:111122223333:cluster/main",
        ClusterSpec(bootstraps_addons=True),
        addons=tuple(Addon(x, x) if isinstance(x, str) else x for x in addons),
        node_groups=tuple(groups or [nodes()]),
        network=Network(**kinds | (unread or {})),
        endpoint=ApiEndpoint(plane, **{"is_private": True} | (api or {})),
    )
    return replace(model, **values)


def report(model):
    return rules.evaluate(model, rules.named(NAMES))
