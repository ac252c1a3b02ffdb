"""Makes a sound VPC and the roles that a cluster needs, for Terraform that takes them for granted."""

import json
from ipaddress import ip_network
from unittest.mock import patch

from eksready_sandbox.aws import iam
from eksready_sandbox.aws.account import Account
from eksready_sandbox.ready_made import READY_MADE

_ROLES = {
    READY_MADE.cluster_role: ("eks", "AmazonEKSClusterPolicy"),
    READY_MADE.node_role: (
        "ec2",
        "AmazonEKSWorkerNodePolicy",
        "AmazonEKS_CNI_Policy",
        "AmazonEC2ContainerRegistryReadOnly",
    ),
    READY_MADE.fargate_role: ("eks-fargate-pods", "AmazonEKSFargatePodExecutionRolePolicy"),
}


def make(account: Account) -> None:
    """Add the ready-made VPC and roles to an account. A role whose name is taken is left as it is."""
    with account.lock:
        _make_vpc(account)
        client = account.client("iam")
        for arn, (service, *policies) in _ROLES.items():
            if iam.find_role(account, arn):
                continue
            name, principal = iam.role_name(arn), {"Service": f"{service}.amazonaws.com"}
            trust = {"Effect": "Allow", "Principal": principal, "Action": ["sts:AssumeRole", "sts:TagSession"]}
            document = json.dumps({"Version": "2012-10-17", "Statement": [trust]})
            client.create_role(RoleName=name, AssumeRolePolicyDocument=document)
            for policy in policies:
                client.attach_role_policy(RoleName=name, PolicyArn=f"arn:aws:iam::aws:policy/{policy}")


def _make_vpc(account: Account) -> None:
    """Its main route table is the private one, so a subnet that is added later has a way out too."""
    ec2 = account.client("ec2")
    made = ec2.create_vpc(CidrBlock="192.168.0.0/16", AmazonProvidedIpv6CidrBlock=True)["Vpc"]
    vpc, ipv6_blocks = made["VpcId"], ip_network(made["Ipv6CidrBlockAssociationSet"][0]["Ipv6CidrBlock"]).subnets(8)
    ec2.modify_vpc_attribute(VpcId=vpc, EnableDnsHostnames={"Value": True})
    (main,) = ec2.describe_route_tables(Filters=[{"Name": "vpc-id", "Values": [vpc]}])["RouteTables"]
    for number, (subnet, zone) in enumerate(zip(READY_MADE.subnet_ids, "ab", strict=True)):
        blocks = {"CidrBlock": f"192.168.{32 * number}.0/19", "Ipv6CidrBlock": str(next(ipv6_blocks))}
        with patch("moto.ec2.models.subnets.random_subnet_id", return_value=subnet):
            ec2.create_subnet(VpcId=vpc, AvailabilityZone=f"us-east-1{zone}", **blocks)
        ec2.modify_subnet_attribute(SubnetId=subnet, AssignIpv6AddressOnCreation={"Value": True})

    public = ec2.create_subnet(VpcId=vpc, AvailabilityZone="us-east-1a", CidrBlock="192.168.64.0/24")["Subnet"]
    gateway = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)
    table = ec2.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"]
    ec2.associate_route_table(RouteTableId=table, SubnetId=public["SubnetId"])
    ec2.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", GatewayId=gateway)

    address = ec2.allocate_address(Domain="vpc")["AllocationId"]
    nat = ec2.create_nat_gateway(SubnetId=public["SubnetId"], AllocationId=address)["NatGateway"]["NatGatewayId"]
    ec2.create_route(RouteTableId=main["RouteTableId"], DestinationCidrBlock="0.0.0.0/0", NatGatewayId=nat)
    egress = ec2.create_egress_only_internet_gateway(VpcId=vpc)["EgressOnlyInternetGateway"]
    ec2.create_route(
        RouteTableId=main["RouteTableId"],
        DestinationIpv6CidrBlock="::/0",
        EgressOnlyInternetGatewayId=egress["EgressOnlyInternetGatewayId"],
    )
