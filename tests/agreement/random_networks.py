"""Seeded VPCs in the sandbox's account, each part of which is sound or has one of the usual faults."""

import contextlib
import random
from ipaddress import ip_network

from botocore.exceptions import ClientError

SERVICES = ("ec2", "ecr.api", "sts", "s3")
PORTS = ((443, "tcp"), (10250, "tcp"), (9443, "tcp"), (53, "udp"), (53, "tcp"))
ANYWHERE = {4: "0.0.0.0/0", 6: "::/0"}
SPANS = ((443, 443), (53, 53), (10250, 10250), (1025, 65535), (0, 65535), (80, 80), (32768, 60999), (0, 1023))


class RandomNetwork:
    """Two subnets for nodes, one for the control plane and one for NAT, with three security groups."""

    def __init__(self, ec2, region, seed):
        self.ec2, self.region, self.dice = ec2, region, random.Random(seed)
        self.versions = (4, 6) if self.chance(0.4) else (4,)
        made = ec2.create_vpc(CidrBlock="10.0.0.0/16", AmazonProvidedIpv6CidrBlock=6 in self.versions)["Vpc"]
        self.vpc = made["VpcId"]
        self.blocks = {4: ip_network("10.0.0.0/16")}
        if 6 in self.versions:
            self.blocks[6] = ip_network(made["Ipv6CidrBlockAssociationSet"][0]["Ipv6CidrBlock"])
        ec2.modify_vpc_attribute(VpcId=self.vpc, EnableDnsHostnames={"Value": self.chance(0.93)})
        self.ranges = {version: list(block.subnets(prefixlen_diff=8))[:4] for version, block in self.blocks.items()}
        self.subnets = [self._subnet(number) for number in range(4)]
        *self.private, self.edge = self.subnets
        self.groups = [
            ec2.create_security_group(GroupName=f"g{n}", Description="-", VpcId=self.vpc)["GroupId"] for n in range(3)
        ]
        for group in self.groups:
            self._rules(group)
        self._routes()
        self._endpoints()
        for subnet in self.subnets:
            if self.chance(0.25):
                self._acl(subnet)

    def chance(self, odds):
        return self.dice.random() < odds

    def some_groups(self):
        return tuple(self.dice.sample(self.groups, self.dice.choice((1, 1, 2))))

    def _subnet(self, number):
        ipv6 = {"Ipv6CidrBlock": str(self.ranges[6][number])} if 6 in self.versions else {}
        made = self.ec2.create_subnet(VpcId=self.vpc, CidrBlock=str(self.ranges[4][number]), **ipv6)
        return made["Subnet"]["SubnetId"]

    def _range(self, version):
        elsewhere = "192.168.0.0/16" if version == 4 else "fd00::/8"
        wide = [ANYWHERE[version]] * 3 + [self.blocks[version]] * 2
        return str(self.dice.choice([*wide, *self.ranges[version], elsewhere]))

    def _permission(self):
        low, high = self.dice.choice(SPANS)
        protocol = self.dice.choice(("tcp", "tcp", "tcp", "udp", "-1", "-1"))
        rule = {"IpProtocol": protocol} | ({} if protocol == "-1" else {"FromPort": low, "ToPort": high})
        if self.chance(0.4):
            return rule | {"UserIdGroupPairs": [{"GroupId": self.dice.choice(self.groups)}]}
        if self.dice.choice(self.versions) == 4:
            return rule | {"IpRanges": [{"CidrIp": self._range(4)}]}
        return rule | {"Ipv6Ranges": [{"CidrIpv6": self._range(6)}]}

    def _rules(self, group):
        calls = [self.ec2.authorize_security_group_ingress] * self.dice.randint(1, 5)
        if self.chance(0.25):
            (made,) = self.ec2.describe_security_groups(GroupIds=[group])["SecurityGroups"]
            self.ec2.revoke_security_group_egress(GroupId=group, IpPermissions=made["IpPermissionsEgress"])
            calls += [self.ec2.authorize_security_group_egress] * self.dice.randint(0, 4)
        for call in calls:
            with contextlib.suppress(ClientError):  # The same rule twice.
                call(GroupId=group, IpPermissions=[self._permission()])

    def _routes(self):
        ec2 = self.ec2
        gateway = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
        ec2.attach_internet_gateway(VpcId=self.vpc, InternetGatewayId=gateway)
        address = ec2.allocate_address(Domain="vpc")
        self.nat_address = address["PublicIp"]
        home = self.edge if self.chance(0.85) else self.dice.choice(self.private)
        nat = ec2.create_nat_gateway(SubnetId=home, AllocationId=address["AllocationId"])["NatGateway"]["NatGatewayId"]
        (main,) = ec2.describe_route_tables(Filters=[{"Name": "vpc-id", "Values": [self.vpc]}])["RouteTables"]
        public, *private = (ec2.create_route_table(VpcId=self.vpc)["RouteTable"]["RouteTableId"] for _ in range(3))
        self.tables = [main["RouteTableId"], *private]
        targets = [{"NatGatewayId": nat}] * 5 + [{"GatewayId": gateway}, None, None]
        ways = {each: self.dice.choice(targets) for each in self.tables}
        for table, target in (ways | {public: {"GatewayId": gateway} if self.chance(0.9) else None}).items():
            if target:
                ec2.create_route(RouteTableId=table, DestinationCidrBlock=ANYWHERE[4], **target)
            if 6 in self.versions and self.chance(0.6):
                ec2.create_route(RouteTableId=table, DestinationIpv6CidrBlock=ANYWHERE[6], GatewayId=gateway)
        for subnet in self.subnets:
            table = public if subnet == self.edge else self.dice.choice(self.tables)
            if table != main["RouteTableId"]:
                ec2.associate_route_table(RouteTableId=table, SubnetId=subnet)
        if self.chance(0.08):
            ec2.delete_nat_gateway(NatGatewayId=nat)

    def _endpoints(self):
        for service in filter(lambda _: self.chance(0.4), SERVICES):
            if service == "s3":
                settings = {"RouteTableIds": self.dice.sample(self.tables, self.dice.randint(0, 3))}
            else:
                settings = {
                    "VpcEndpointType": "Interface",
                    "SubnetIds": self.dice.sample(self.private, self.dice.randint(1, 2)),
                    "SecurityGroupIds": self.some_groups(),
                    "PrivateDnsEnabled": self.chance(0.85),
                }
            name = f"com.amazonaws.{self.region}.{service}"
            self.ec2.create_vpc_endpoint(VpcId=self.vpc, ServiceName=name, **settings)

    def _acl(self, subnet):
        ec2 = self.ec2
        acl = ec2.create_network_acl(VpcId=self.vpc)["NetworkAcl"]["NetworkAclId"]
        (old,) = ec2.describe_network_acls(Filters=[{"Name": "association.subnet-id", "Values": [subnet]}])[
            "NetworkAcls"
        ]
        (link,) = (each["NetworkAclAssociationId"] for each in old["Associations"] if each["SubnetId"] == subnet)
        ec2.replace_network_acl_association(AssociationId=link, NetworkAclId=acl)
        for egress in (True, False):
            for number in self.dice.sample(range(1, 200), self.dice.randint(1, 4)):
                (low, high), version = self.dice.choice(SPANS), self.dice.choice(self.versions)
                ec2.create_network_acl_entry(
                    NetworkAclId=acl,
                    RuleNumber=number,
                    Egress=egress,
                    RuleAction="allow" if self.chance(0.8) else "deny",
                    Protocol=self.dice.choice(("6", "17", "-1", "-1")),
                    PortRange={"From": low, "To": high},
                    **{"CidrBlock" if version == 4 else "Ipv6CidrBlock": self._range(version)},
                )
