"""The pieces of a VPC and a cluster, in the ways that people write them."""

from tests.check.constraints.cases import ACCOUNT, block, cluster, group, member, resource

ANYWHERE, VPC_RANGE = '"0.0.0.0/0"', '"10.0.0.0/16"'
INNER = "[aws_subnet.a.id, aws_subnet.b.id]"
PRIVATE = "endpoint_private_access = true"
CLUSTER_GROUP = "aws_eks_cluster.main.vpc_config[0].cluster_security_group_id"
TO_NAT = {"nat_gateway_id": "aws_nat_gateway.n.id"}
ALL_OUT = block("egress", from_port=0, to_port=0, protocol='"-1"', cidr_blocks=f"[{ANYWHERE}]")
AMONG_ITSELF = block("ingress", from_port=0, to_port=0, protocol='"-1"', self="true")


def inside(address, *lines, **arguments):
    return resource(address, *lines, **{"vpc_id": "aws_vpc.v.id", **arguments})


def vpc(*lines, hostnames="true"):
    return resource("aws_vpc.v", *lines, cidr_block=VPC_RANGE, enable_dns_hostnames=hostnames)


def subnet(name, number, *lines):
    zone = f'"us-east-1{"ab"[number % 2]}"'
    return inside(f"aws_subnet.{name}", *lines, cidr_block=f'"10.0.{number}.0/24"', availability_zone=zone)


def subnets(*lines):
    return subnet("a", 0, *lines) + subnet("b", 1, *lines)


def counted(name, count, *lines):
    zone = '"us-east-1${["a", "b"][count.index % 2]}"'
    cidr = "cidrsubnet(aws_vpc.v.cidr_block, 8, count.index)"
    return inside(f"aws_subnet.{name}", *lines, count=count, cidr_block=cidr, availability_zone=zone)


def associate(name, table="aws_route_table.inner.id", **arguments):
    usual = {"subnet_id": f"aws_subnet.{name}.id", "route_table_id": table}
    return resource(f"aws_route_table_association.{name}", **usual | arguments)


def inline(**target):
    return block("route", cidr_block=ANYWHERE, **target)


def route(name="out", table="aws_route_table.inner.id", **arguments):
    return resource(f"aws_route.{name}", route_table_id=table, **{"destination_cidr_block": ANYWHERE, **arguments})


def inner(*routes):
    return inside("aws_route_table.inner", *routes) + associate("a") + associate("b")


def edge(*lines, place="aws_subnet.edge.id", address="aws_eip.n.id"):
    """A public subnet and a NAT gateway."""
    return (
        inside("aws_internet_gateway.g")
        + subnet("edge", 100)
        + inside("aws_route_table.edge", inline(gateway_id="aws_internet_gateway.g.id"))
        + associate("edge", "aws_route_table.edge.id")
        + resource("aws_eip.n")
        + resource("aws_nat_gateway.n", *lines, allocation_id=address, subnet_id=place)
    )


def eks(*lines, network=PRIVATE, where=INNER):
    return cluster(subnets=where, network=network) + group(*lines, subnet_ids=where)


def addon(name, *lines):
    return member("aws_eks_addon.this", *lines, addon_name=f'"{name}"', depends_on="[aws_eks_node_group.apps]")


def endpoint(service, *lines, **arguments):
    usual = {"service_name": f'"com.amazonaws.us-east-1.{service}"'}
    if service != "s3":
        usual |= {"vpc_endpoint_type": '"Interface"', "subnet_ids": INNER, "private_dns_enabled": "true"}
        usual["security_group_ids"] = "[aws_security_group.endpoints.id]"
    return inside(f"aws_vpc_endpoint.{service.replace('.', '_')}", *lines, **usual | arguments)


def admit(port, protocol="tcp", **peer):
    return block("ingress", from_port=port, to_port=port, protocol=f'"{protocol}"', **peer)


def isolated(*, s3=None, ec2=None, source=VPC_RANGE, on=None):
    """No way out, and the endpoints that nodes need."""
    return (
        vpc()
        + subnets()
        + inner()
        + inside("aws_security_group.endpoints", admit(443, cidr_blocks=f"[{source}]"))
        + (endpoint("s3", route_table_ids="[aws_route_table.inner.id]") if s3 is None else s3)
        + (endpoint("ec2") if ec2 is None else ec2)
        + endpoint("ecr.api")
        + endpoint("ecr.dkr")
        + (on or eks())
    )


TEMPLATE = block("launch_template", id="aws_launch_template.t.id", version="aws_launch_template.t.latest_version")
UNROUTED = vpc() + subnets() + edge()
ROUTED = UNROUTED + inner(inline(**TO_NAT))


def own_groups(*rules, plane=None, template="vpc_security_group_ids = [aws_security_group.nodes.id]"):
    """Nodes with a security group of their own, which has these rules, and a control plane with another."""
    plane = admit(443, cidr_blocks=f"[{VPC_RANGE}]") if plane is None else plane
    return (
        ROUTED
        + inside("aws_security_group.plane", plane)
        + inside("aws_security_group.nodes", *rules)
        + resource("aws_launch_template.t", template)
        + eks(TEMPLATE, network=f"{PRIVATE}\nsecurity_group_ids = [aws_security_group.plane.id]")
    )


def from_plane(port):
    return admit(port, security_groups="[aws_security_group.plane.id]")


OPEN = (ALL_OUT, AMONG_ITSELF, from_plane(10250))


def acl_rule(direction, number=100, action="allow", ports=(0, 0), cidr=ANYWHERE):
    protocol = '"-1"' if ports == (0, 0) else '"tcp"'
    arguments = {"protocol": protocol, "from_port": ports[0], "to_port": ports[1], "cidr_block": cidr}
    return block(direction, rule_no=number, action=f'"{action}"', **arguments)


def profile(where=INNER):
    selector, role = block("selector", namespace='"kube-system"'), f'"{ACCOUNT}:role/pods"'
    name = {"fargate_profile_name": '"pods"', "pod_execution_role_arn": role}
    return member("aws_eks_fargate_profile.pods", selector, subnet_ids=where, **name)
