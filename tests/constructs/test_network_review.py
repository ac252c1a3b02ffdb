"""Synth follows the network of whatever is in the stack."""

import pytest
from cdktf import TerraformVariable
from cdktf_cdktf_provider_aws.route import Route
from cdktf_cdktf_provider_aws.security_group import SecurityGroup
from cdktf_cdktf_provider_aws.subnet import Subnet
from cdktf_cdktf_provider_aws.vpc import Vpc as AwsVpc

from eksready.analysis import joining
from eksready.sources.terraform import synthesized
from eksready_cdktf import ExistingVpc, Vpc


def in_own_vpc(stack):
    vpc = AwsVpc(stack, "own", cidr_block="10.0.0.0/16", enable_dns_hostnames=True)
    subnets = [Subnet(stack, f"own-{x}", vpc_id=vpc.id, cidr_block=f"10.0.{x}.0/24").id for x in range(2)]
    stack.cluster(vpc=ExistingVpc(private_subnet_ids=subnets)).add_node_group("main")
    return vpc


def test_the_users_subnets_have_no_way_out(stack):
    in_own_vpc(stack)
    (warning,) = stack.synth().warnings
    assert "nodes-cannot-join" in warning
    assert "the main route table of aws_vpc.own has no default route" in warning


@pytest.mark.parametrize("by_variable", [False, True])
def test_a_route_that_is_or_may_be_in_their_table_is_quiet(stack, by_variable):
    vpc = in_own_vpc(stack)
    table = TerraformVariable(stack, "table").string_value if by_variable else vpc.main_route_table_id
    Route(stack, "out", route_table_id=table, destination_cidr_block="0.0.0.0/0", transit_gateway_id="tgw-1")
    assert stack.synth().warnings == []


def test_a_template_that_drops_the_cluster_security_group(stack):
    vpc = Vpc(stack, "vpc")
    group = stack.cluster(vpc=vpc).add_node_group("main")
    own = SecurityGroup(stack, "own", vpc_id=vpc.resource.id)
    group.launch_template.vpc_security_group_ids = [own.id]
    assert [each for each in stack.synth().warnings if "aws_security_group.own" in each and "443" in each]


@pytest.mark.parametrize("options", [{}, {"nat_gateways": 0}, {"nat_gateways": 3, "ipv6": True}])
def test_our_own_networks_are_proved_to_let_nodes_in(stack, options):
    cluster = stack.cluster(vpc=Vpc(stack, "vpc", **options), ip_family="ipv6" if "ipv6" in options else "ipv4")
    cluster.add_node_group("main")
    cluster.add_self_managed_group("own")
    output = stack.synth()
    (planned,) = synthesized.as_first_deploy(output.json).clusters
    assert output.warnings == []
    assert [joining.prospect(planned.model, x) for x in planned.model.node_groups] == [joining.Prospect()] * 2
