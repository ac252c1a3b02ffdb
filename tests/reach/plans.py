"""The parts of a plan for a new VPC and cluster, with no Terraform run. Each takes what differs from a sound one."""

import base64
import json

from tests.check import builders
from tests.check.builders import CLUSTER, GROUP, UNKNOWN

ANYWHERE, VPC, TEMPLATE = "0.0.0.0/0", "aws_vpc.v.id", "aws_launch_template.t"
SUBNETS, TABLE = ["aws_subnet.a.id", "aws_subnet.b.id"], "aws_route_table.inner.id"
NODES, PLANE = "aws_security_group.nodes.id", "aws_security_group.plane.id"
EBS, ACCOUNT = "aws-ebs-csi-driver", "ebs-csi-controller-sa"
WORKER, ECR, CNI = "AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryPullOnly", "AmazonEKS_CNI_Policy"
ALL = {"protocol": "-1", "from_port": 0, "to_port": 0}
TAG = {"key": "kubernetes.io/cluster/main", "value": "owned", "propagate_at_launch": True}


def _split(values):
    """What a plan shows of a block: the known values, the unknown ones, and the code. `aws_x.y.z` is a reference."""
    known, unknown, code = {}, {}, {}
    for key, value in values.items():
        items = value if isinstance(value, list) else [value]
        if value is UNKNOWN:
            unknown[key] = True
        elif items and all(isinstance(x, str) and x.startswith("aws_") for x in items):
            unknown[key], code[key] = True, {"references": [y for x in items for y in (x, x.rpartition(".")[0])]}
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            known[key], unknown[key], code[key] = map(list, zip(*map(_split, value), strict=True))
        else:
            known[key], code[key] = value, {"constant_value": value}
    return known, unknown, code


def _with(resource, values):
    change, block = resource
    known, unknown, code = _split({"id": UNKNOWN, **values})
    change["change"]["after"] |= known
    change["change"]["after_unknown"] |= unknown
    block["expressions"] |= code
    return change, block


def new(address, **values):
    return _with(builders.resource(address), values)


def vpc(**values):
    return new("aws_vpc.v", **{"cidr_block": "10.0.0.0/16", "enable_dns_hostnames": True} | values)


def subnet(name, number, **values):
    zone = f"eu-west-1{'ab'[number % 2]}"
    return new(f"aws_subnet.{name}", vpc_id=VPC, cidr_block=f"10.0.{number}.0/24", availability_zone=zone, **values)


def associate(name, table):
    return new(f"aws_route_table_association.{name}", subnet_id=f"aws_subnet.{name}.id", route_table_id=table)


def route(name="out", table=TABLE, **target):
    return new(f"aws_route.{name}", route_table_id=table, destination_cidr_block=ANYWHERE, **target)


def nat(where="aws_subnet.edge.id"):
    return new("aws_nat_gateway.n", subnet_id=where, allocation_id="aws_eip.n.id")


def endpoint(service, **values):
    usual = {"vpc_endpoint_type": "Gateway", "route_table_ids": [TABLE]}
    if service != "s3":
        usual = {"vpc_endpoint_type": "Interface", "subnet_ids": SUBNETS, "private_dns_enabled": True}
        usual["security_group_ids"] = [PLANE]
    address, name = f"aws_vpc_endpoint.{service.replace('.', '_')}", f"com.amazonaws.eu-west-1.{service}"
    return new(address, vpc_id=VPC, service_name=name, **usual | values)


def admit(port, protocol="tcp", source="10.0.0.0/16"):
    return {"protocol": protocol, "from_port": port, "to_port": port, "cidr_blocks": [source]}


def security_group(name, *inbound):
    outbound = [ALL | {"cidr_blocks": [ANYWHERE]}]
    return new(f"aws_security_group.{name}", vpc_id=VPC, ingress=list(inbound), egress=outbound)


def cluster(network=(), **values):
    config = {"subnet_ids": SUBNETS, "security_group_ids": [PLANE], "endpoint_private_access": True, **dict(network)}
    usual = {"vpc_config": [config], "access_config": [{"authentication_mode": "API"}]}
    return _with(builders.cluster(), usual | {"bootstrap_self_managed_addons": True} | values)


def group(address=GROUP, **values):
    return _with(builders.group(address), {"subnet_ids": SUBNETS} | values)


def template(script="", **values):
    """With the group that launches from it."""
    values["user_data"] = base64.b64encode(script.encode()).decode()
    return [new(TEMPLATE, **values), group(launch_template=[{"id": f"{TEMPLATE}.id", "version": "$Latest"}])]


def node_config(spec):
    document = json.dumps({"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig", "spec": spec})
    head = 'MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="B"\n\n'
    return f"{head}--B\nContent-Type: application/node.eks.aws\n\n{document}\n--B--\n"


def self_managed(tags=(TAG,), **launched):
    """A group with the role `n`, and no access entry."""
    tags = tags if tags is UNKNOWN else list(tags)
    profile = [{"arn": "aws_iam_instance_profile.n.arn"}]
    return [
        new("aws_iam_instance_profile.n", role="n", arn=UNKNOWN),
        new(TEMPLATE, iam_instance_profile=profile, user_data=f"{CLUSTER}.name", **launched),
        new("aws_autoscaling_group.own", launch_template=[{"id": f"{TEMPLATE}.id"}], tag=tags, min_size=1, max_size=1),
    ]


def addon(name, values=UNKNOWN, **others):
    return builders.addon(name, values, f"aws_eks_addon.{name}", **others)


def pod_identity(values=UNKNOWN, name=EBS, account=ACCOUNT, policy="AmazonEBSCSIDriverPolicy"):
    """An add-on with a role of its own, and the agent."""
    association = [{"role_arn": "arn:aws:iam::1:role/own", "service_account": account}]
    own = addon(name, values, pod_identity_association=association)
    return [own, builders.role("own", policy), addon("eks-pod-identity-agent")]


def trusting(statement, policy="AmazonEBSCSIDriverPolicy"):
    trust, arns = json.dumps({"Statement": {"Effect": "Allow", **statement}}), [f"arn:aws:iam::aws:policy/{policy}"]
    return builders.resource("aws_iam_role.own", name="own", assume_role_policy=trust, managed_policy_arns=arns)


def without(address):
    return {"address": address}, None


def report(*parts):
    """A part takes the place of the sound one with its address."""
    sound = (
        vpc(),
        *(subnet(name, number) for number, name in enumerate(("a", "b", "edge"))),
        *(new(f"aws_{each}", vpc_id=VPC) for each in ("internet_gateway.g", "route_table.inner", "route_table.edge")),
        *(associate(each, TABLE) for each in "ab"),
        associate("edge", "aws_route_table.edge.id"),
        route("edge", "aws_route_table.edge.id", gateway_id="aws_internet_gateway.g.id"),
        new("aws_eip.n", public_ip=UNKNOWN),
        nat(),
        route(nat_gateway_id="aws_nat_gateway.n.id"),
        security_group("plane", admit(443)),
        cluster(),
        builders.role("n", WORKER, ECR, CNI),
        group(),
    )
    found = {each[0]["address"]: each for each in (*sound, *parts)}
    return builders.report_of(*(each for each in found.values() if each[1]))
