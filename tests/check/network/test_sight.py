"""What a plan leaves out or hides proves nothing, and costs no more than its size."""

import json
import time

import pytest

from eksready.commands.check import review
from eksready.garbage import without_collection
from eksready.sources.terraform.clusters import describe
from tests.check.builders import UNKNOWN, cluster, group, plan, resource


def naming(address, values=(), **targets):
    return resource(address, id=UNKNOWN, **dict(values), **dict.fromkeys(targets, UNKNOWN), refers=targets)


def cut_off(*others):
    """A new subnet that has only its VPC's main table."""
    return plan(
        naming("aws_vpc.v", {"cidr_block": "10.0.0.0/16", "enable_dns_hostnames": True}),
        naming("aws_subnet.a", {"cidr_block": "10.0.0.0/24"}, vpc_id="aws_vpc.v.id"),
        cluster(),
        group(subnet_ids=UNKNOWN, refers={"subnet_ids": "aws_subnet.a.id"}),
        *others,
    )


def joining(document):
    return [each.severity for each in review(describe(document)).report.findings if "join" in each.rule]


def stack(kind):
    template = json.dumps({"Resources": {"A": {"Type": kind}}})
    return resource("aws_cloudformation_stack.s", template_body=template)


def provisioned(command):
    change, block = resource("null_resource.script")
    return change, block | {"provisioners": [{"type": "local-exec", "expressions": {"command": command}}]}


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (stack("AWS::CloudFormation::WaitConditionHandle"), ["error"]),
        (stack("AWS::EC2::Route"), []),
        (resource("awscc_ec2_route.out"), []),
        (provisioned({"references": ["aws_eks_cluster.main.name"]}), ["error"]),
        (provisioned({"references": ["aws_vpc.v.id"]}), []),
        (provisioned({"constant_value": "aws ec2 create-route --route-table-id $(./find)"}), []),
    ],
)
def test_a_resource_that_may_add_a_route(other, expected):
    assert joining(cut_off(other)) == expected


@pytest.mark.parametrize("mark", [{"complete": False}, {"deferred_changes": [{}]}])
def test_a_partial_plan_proves_nothing(mark):
    assert joining(cut_off() | mark) == []


def test_a_sensitive_id_is_not_shown():
    hidden = group(subnet_ids=["subnet-secret"], secret=["subnet_ids"])
    assert "subnet-secret" not in repr(describe(plan(cluster(), hidden)).clusters[0].model.node_groups[0].attachment)


@pytest.mark.parametrize("value", [7, "x", ["x", 7], {"a": []}, [{"cidr_block": [7], "from_port": "x"}], [None]])
def test_values_of_the_wrong_type(value):
    names = ("route", "ingress", "vpc_id", "subnet_ids", "cidr_block", "cidr_blocks", "protocol", "service_name")
    kinds = ("vpc", "subnet", "route_table", "route", "security_group", "security_group_rule", "network_acl")
    odd = (resource(f"aws_{x}.odd", **dict.fromkeys(names, value)) for x in (*kinds, "vpc_endpoint", "nat_gateway"))
    network = describe(cut_off(*odd)).clusters[0].model.network
    parts = (network.vpcs, network.subnets, network.tables, network.groups, network.acls, network.endpoints)
    assert all(any(x.name.endswith(".odd") for x in each.values()) for each in (*parts, network.nat_gateways))


def test_untraced_routes_and_associations_take_linear_time():
    def seconds(size):
        found = []
        for n in range(size):
            destination = {"destination_cidr_block": f"10.{n // 256}.{n % 256}.0/24", "transit_gateway_id": "tgw-1"}
            found += [
                naming(f"aws_subnet.s{n}", vpc_id="local.vpc"),
                naming(f"aws_route_table.t{n}", vpc_id="local.vpc"),
                naming(f"aws_route.r{n}", destination, route_table_id="local.table"),
                naming(f"aws_route_table_association.a{n}", subnet_id="local.subnet", route_table_id="local.table"),
            ]
        # A collection would time all that earlier tests have left in this process.
        with without_collection():
            document, start = cut_off(*found), time.thread_time()
            network = describe(document).clusters[0].model.network
            assert all(each.table.maybe for each in network.subnets.values())
            assert all(each.routes and not each.routes[0].sure for each in network.tables.values())
            return time.thread_time() - start

    assert seconds(1600) < 20 * seconds(200)
