"""A VPC as EC2 describes it. A call that is refused leaves unknown only the kind of part that it was for."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeVar

from eksready.clients.aws import Aws
from eksready.clients.connection import Connection
from eksready.model.cluster import Cluster
from eksready.model.scope import Scope, Topic
from eksready.model.topology import Network
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.sources.live.network import firewalls, names, routing
from eksready.sources.live.network.listing import Listing, list_parts
from eksready.sources.live.replies import Reply

T = TypeVar("T")


def with_network(connection: Connection, cluster: Cluster, scope: Scope) -> Cluster:
    if not scope.has(Topic.NETWORK) or not vpc_of(connection):
        return cluster
    return replace(
        cluster, network=scope.network or connection.recently(Topic.NETWORK, partial(of_cluster, connection))
    )


def vpc_of(connection: Connection) -> str:
    return str(connection.description.get("resourcesVpcConfig", {}).get("vpcId", ""))


def of_cluster(connection: Connection, listing: Listing | None = None) -> Network:
    """``listing`` is one that was made for several VPCs, the cluster's among them."""
    aws, vpc = connection.aws, vpc_of(connection)
    return _network(aws, vpc, listing or list_parts(aws, [vpc]), connection.arn.split(":")[4])


def read_network(aws: Aws, vpc: str, *, account: str = "") -> Network:
    """``account`` is the caller's, which tells a VPC that is only shared with it."""
    return _network(aws, vpc, list_parts(aws, [vpc]), account)


def _network(aws: Aws, vpc: str, listing: Listing, account: str) -> Network:
    def each_of(kind: Maybe[list[Reply]], key: str, convert: Callable[[Reply], T]) -> Maybe[Mapping[str, T]]:
        return kind if isinstance(kind, Unknown) else {x[key]: convert(x) for x in kind if x.get("VpcId") == vpc}

    tables, acls = routing.tables_by_subnet(listing.tables, vpc), firewalls.acls_by_subnet(listing.acls, vpc)
    endpoints = each_of(listing.endpoints, "VpcEndpointId", partial(routing.endpoint_from, aws.region))
    return Network(
        vpcs=each_of(
            listing.vpcs, "VpcId", partial(names.vpc_from, aws, listing, known_or(endpoints, {}).values(), account)
        ),
        subnets=each_of(listing.subnets, "SubnetId", partial(routing.subnet_from, tables, acls)),
        tables=each_of(listing.tables, "RouteTableId", routing.table_from),
        nat_gateways=each_of(listing.nat_gateways, "NatGatewayId", routing.nat_gateway_from),
        endpoints=endpoints,
        groups=each_of(listing.groups, "GroupId", partial(firewalls.group_from, listing.prefix_lists)),
        acls=each_of(listing.acls, "NetworkAclId", firewalls.acl_from),
    )
