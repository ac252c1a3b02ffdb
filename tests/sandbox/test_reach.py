"""The sandbox's own answers about the network, asked of moto in this process."""

import itertools
import json
from dataclasses import replace

import pytest

from eksready_sandbox.aws import reach
from eksready_sandbox.aws.reach import ApiEndpoint, Interface
from tests.sandbox.driver import give_way_out, make_subnet
from tests.support.account import account

REGION, ANYWHERE = "us-east-1", "0.0.0.0/0"
NUMBERS = itertools.count()


class Lab:
    """A dual-stack VPC with NAT. A node is in one private subnet, and the control plane in the other."""

    def __init__(self, second_octet=9):
        self.account = account()
        self.ec2 = ec2 = self.account.client("ec2")
        made = ec2.create_vpc(CidrBlock=f"10.{second_octet}.0.0/16", AmazonProvidedIpv6CidrBlock=True)["Vpc"]
        self.vpc, ipv6 = made["VpcId"], made["Ipv6CidrBlockAssociationSet"][0]["Ipv6CidrBlock"].removesuffix("00::/56")
        self.a, self.b = (
            make_subnet(self.account, self.vpc, f"10.{second_octet}.{n}.0/24", Ipv6CidrBlock=f"{ipv6}0{n}::/64")
            for n in (1, 2)
        )
        self.out = give_way_out(self.account, self.vpc)
        self.node = Interface(REGION, self.a, (self.group(),))
        self.peer = Interface(REGION, self.b, (self.group(),))
        self.api = ApiEndpoint(REGION, (self.b,), self.peer.groups, private=False, public=True)

    def group(self):
        return self.ec2.create_security_group(GroupName=f"g{next(NUMBERS)}", Description="-", VpcId=self.vpc)["GroupId"]

    def admit(self, to, port, **source):
        self.ec2.authorize_security_group_ingress(GroupId=to, IpPermissions=[rule(port, **source)])

    def only_out(self, port, **destination):
        (group,) = self.ec2.describe_security_groups(GroupIds=self.node.groups)["SecurityGroups"]
        self.ec2.revoke_security_group_egress(GroupId=group["GroupId"], IpPermissions=group["IpPermissionsEgress"])
        self.ec2.authorize_security_group_egress(GroupId=group["GroupId"], IpPermissions=[rule(port, **destination)])

    def acl(self, subnet, *entries):
        """Each entry is a direction, an action, and the first and last TCP port."""
        acl = self.ec2.create_network_acl(VpcId=self.vpc)["NetworkAcl"]["NetworkAclId"]
        (old,) = self.ec2.describe_network_acls(Filters=[{"Name": "association.subnet-id", "Values": [subnet]}])[
            "NetworkAcls"
        ]
        (link,) = (each["NetworkAclAssociationId"] for each in old["Associations"] if each["SubnetId"] == subnet)
        self.ec2.replace_network_acl_association(AssociationId=link, NetworkAclId=acl)
        for number, (way, action, low, high) in reversed(list(enumerate(entries, 1))):
            ports = {"Protocol": "6", "PortRange": {"From": low, "To": high}, "CidrBlock": ANYWHERE}
            self.ec2.create_network_acl_entry(
                NetworkAclId=acl, RuleNumber=number, Egress=way == "out", RuleAction=action, **ports
            )

    def route(self, **target):
        self.ec2.delete_route(RouteTableId=self.out.table, DestinationCidrBlock=ANYWHERE)
        if target:
            self.ec2.create_route(RouteTableId=self.out.table, DestinationCidrBlock=ANYWHERE, **target)

    def endpoint(self, service, **options):
        name = f"com.amazonaws.{REGION}.{service}"
        return self.ec2.create_vpc_endpoint(VpcId=self.vpc, ServiceName=name, **options)["VpcEndpoint"]["VpcEndpointId"]

    def dns(self, **attribute):
        self.ec2.modify_vpc_attribute(VpcId=self.vpc, **{name: {"Value": value} for name, value in attribute.items()})

    def calls(self, service="ec2", **options):
        return reach.reaches_service(self.account, self.node, service, **options)

    def calls_peer(self, port=443, *protocol, **options):
        return reach.reaches(self.account, self.node, self.peer, port, *protocol, **options)

    def calls_api(self, **changes):
        return reach.reaches_api(self.account, self.node, replace(self.api, **changes))


def rule(port, group=None, cidr=None, prefix_list=None):
    ranges = {"Ipv6Ranges": [{"CidrIpv6": cidr}]} if ":" in (cidr or "") else {"IpRanges": [{"CidrIp": cidr}]}
    lists = {"PrefixListIds": [{"PrefixListId": prefix_list}]}
    peer = {"UserIdGroupPairs": [{"GroupId": group}]} if group else ranges if cidr else lists
    return {"IpProtocol": "tcp", "FromPort": port, "ToPort": port, **peer}


@pytest.fixture
def lab():
    return Lab()


OUT, REPLIES = ("out", "allow", 443, 443), ("in", "allow", 1024, 65535)
CUTS = {
    "no route": lambda lab: lab.route(),
    "a deleted NAT gateway": lambda lab: lab.ec2.delete_nat_gateway(NatGatewayId=lab.out.nat),
    "NAT without a route": lambda lab: lab.ec2.delete_route(
        RouteTableId=lab.out.public_table, DestinationCidrBlock=ANYWHERE
    ),
    "NAT that routes to itself": lambda lab: lab.ec2.replace_route(
        RouteTableId=lab.out.public_table, DestinationCidrBlock=ANYWHERE, NatGatewayId=lab.out.nat
    ),
    "no public address": lambda lab: lab.route(GatewayId=lab.out.gateway),
    "a closed group": lambda lab: lab.only_out(443, cidr="10.0.0.0/8"),
    "an ACL without replies": lambda lab: lab.acl(lab.a, OUT, ("in", "allow", 443, 443)),
    "an earlier deny": lambda lab: lab.acl(lab.a, ("out", "deny", 0, 1000), OUT, REPLIES),
    "the NAT subnet's ACL": lambda lab: lab.acl(lab.out.public, OUT, REPLIES),
    "no resolver": lambda lab: lab.dns(EnableDnsSupport=False),
}


@pytest.mark.parametrize("cut", CUTS)
def test_the_way_out_is_cut(lab, cut):
    assert (lab.calls(), lab.calls_api()) == (True, True)
    CUTS[cut](lab)
    assert (lab.calls(), lab.calls_api()) == (False, False)


def test_narrow_ways_out(lab):
    lab.only_out(443, cidr=ANYWHERE)
    lab.acl(lab.a, OUT, ("out", "deny", 0, 65535), ("in", "allow", 40000, 50000))
    lab.acl(lab.out.public, OUT, REPLIES, ("in", "allow", 443, 443), ("out", "allow", 1024, 65535))
    assert lab.calls()
    lab.route(GatewayId=lab.out.gateway)
    assert reach.outside_address(lab.account, replace(lab.node, public_ip="54.1.1.1")) == "54.1.1.1"


def test_a_transit_gateway_leads_out_and_a_peering_only_to_its_peer(lab):
    transit = lab.ec2.create_transit_gateway()["TransitGateway"]["TransitGatewayId"]
    lab.route(TransitGatewayId=transit)
    assert lab.calls_api(public_cidrs=("8.8.8.0/24",))
    lab.ec2.delete_transit_gateway(TransitGatewayId=transit)
    assert not lab.calls()

    other = Lab(8)
    lab.peer = other.peer
    other.admit(*other.peer.groups, 443, cidr="10.9.0.0/16")
    made = lab.ec2.create_vpc_peering_connection(VpcId=lab.vpc, PeerVpcId=other.vpc)["VpcPeeringConnection"]
    peering = {"VpcPeeringConnectionId": made["VpcPeeringConnectionId"]}
    lab.ec2.accept_vpc_peering_connection(**peering)
    lab.route(**peering)
    assert (lab.calls(), lab.calls_peer()) == (False, False)
    other.route(**peering)
    assert lab.calls_peer()


def test_between_interfaces(lab):
    assert not lab.calls_peer()
    lab.admit(*lab.peer.groups, 443, group=lab.node.groups[0])
    lab.admit(*lab.peer.groups, 53, cidr="10.9.1.0/24")
    assert [lab.calls_peer(*each) for each in ((443,), (53,), (53, "udp"), (80,))] == [True, True, False, False]
    assert [lab.calls_peer(port, ipv6=True) for port in (443, 53)] == [True, False]
    assert not reach.control_plane_reaches(lab.account, lab.api, lab.node, 443)
    lab.acl(lab.b, ("in", "allow", 0, 65535))
    assert not lab.calls_peer()
    assert reach.reaches(lab.account, replace(lab.node, subnet_id=lab.b), lab.peer, 443)


def test_the_api(lab):
    outside = reach.outside_address(lab.account, lab.node)
    assert [lab.calls_api(public_cidrs=(each,)) for each in (f"{outside}/32", "8.8.8.0/24")] == [True, False]
    assert not lab.calls_api(private=True), "the private endpoint hides the public one"
    lab.admit(*lab.peer.groups, 443, group=lab.node.groups[0])
    lab.route()
    assert (lab.calls_api(private=True), lab.calls_api()) == (True, False)
    lab.dns(EnableDnsHostnames=False)
    assert not lab.calls_api(private=True)


def test_an_interface_endpoint_takes_over_a_name(lab):
    group = lab.group()
    endpoint = lab.endpoint("ec2", VpcEndpointType="Interface", SubnetIds=[lab.b], SecurityGroupIds=[group])
    assert (lab.calls(), lab.calls("sts")) == (False, True)
    lab.admit(group, 443, cidr="10.9.0.0/16")
    lab.route()
    assert (lab.calls(), lab.calls("sts")) == (True, False)
    lab.ec2.modify_vpc_endpoint(VpcEndpointId=endpoint, PrivateDnsEnabled=False)
    assert not lab.calls()


def test_a_gateway_endpoint_needs_its_route_table_the_group_and_its_policy(lab):
    lab.route()
    policy = {"Statement": {"Effect": "Allow", "Principal": "*", "Action": "s3:*", "Resource": "arn:aws:s3:::ours/*"}}
    endpoint = lab.endpoint("s3", PolicyDocument=json.dumps(policy))
    assert not lab.calls("s3")
    lab.ec2.modify_vpc_endpoint(VpcEndpointId=endpoint, AddRouteTableIds=[lab.out.table])
    assert (lab.calls("s3"), lab.calls()) == (True, False)
    assert [
        reach.endpoint_allows(lab.account, lab.node, "s3", None, "s3:GetObject", f"arn:aws:s3:::{bucket}/a")
        for bucket in ("ours", "theirs")
    ] == [True, False]
    lab.only_out(443, cidr="10.9.0.0/16")
    assert not lab.calls("s3")
    lists = lab.ec2.describe_prefix_lists()["PrefixLists"]
    lab.only_out(443, prefix_list=next(x["PrefixListId"] for x in lists if x["PrefixListName"].endswith(".s3")))
    assert lab.calls("s3")


def test_ipv6_has_routes_and_acl_entries_of_its_own(lab):
    assert not lab.calls(ipv6=True)
    made = lab.ec2.create_egress_only_internet_gateway(VpcId=lab.vpc)["EgressOnlyInternetGateway"]
    gateway = {"EgressOnlyInternetGatewayId": made["EgressOnlyInternetGatewayId"]}
    lab.ec2.create_route(RouteTableId=lab.out.table, DestinationIpv6CidrBlock="::/0", **gateway)
    assert lab.calls(ipv6=True)
    lab.acl(lab.a, OUT, REPLIES)
    assert (lab.calls(), lab.calls(ipv6=True)) == (True, False)


def test_the_default_vpc_has_a_way_out_and_a_group_that_admits_itself(lab):
    region = "ap-south-1"  # Another test's plain moto may have made the usual region's VPC first.
    ec2 = lab.account.client("ec2", region)
    subnet = next(each for each in ec2.describe_subnets()["Subnets"] if each["DefaultForAz"])
    filters = [{"Name": "vpc-id", "Values": [subnet["VpcId"]]}]
    (group,) = ec2.describe_security_groups(Filters=filters)["SecurityGroups"]
    instance = Interface(region, subnet["SubnetId"], (group["GroupId"],), public_ip="54.1.1.1")
    assert reach.reaches_internet(lab.account, instance)
    assert reach.reaches(lab.account, instance, instance, 10250)
