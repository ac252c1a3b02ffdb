"""The log group that EKS makes again after Terraform has deleted it is named, and never deleted."""

import pytest

from tests.teardown.fakes import VPC
from tests.teardown.steps import guard

NAME = "/aws/eks/shop/cluster"
COMMAND = f"`aws logs delete-log-group --log-group-name {NAME} --region us-east-1`"


def destroy(world):
    return world.run("destroy -auto-approve")


def teardown(world):
    world.clusters.clear()
    world.add_balancer({"elbv2.k8s.aws/cluster": "shop", "service.k8s.aws/stack": "default/web"})
    return world.run("teardown shop --yes")


def teardown_with_no_trace(world):
    world.clusters.clear()
    return world.run("teardown shop --missing-ok")


def sweep(world):
    world.clusters.clear()
    world.api.describe_subnets.return_value = {"Subnets": [{"VpcId": VPC}]}
    return guard(world, "sweep")


each_way = pytest.mark.parametrize("way", [destroy, teardown, teardown_with_no_trace, sweep])


@each_way
def test_a_group_that_outlives_the_cluster_is_named(world, way):
    world.replies["logGroups"] = [{"logGroupName": NAME}]
    result = way(world)
    (line,) = (each for each in result.stdout.splitlines() if NAME in each)
    assert COMMAND in line
    assert f'`to = aws_cloudwatch_log_group.NAME` and `id = "{NAME}"`' in line
    assert (result.exit_code, world.api.delete_log_group.called) == (0, False)


@each_way
def test_a_group_with_a_longer_name_is_not_the_clusters(world, way):
    world.replies["logGroups"] = [{"logGroupName": f"{NAME}-audit"}]
    assert "log group" not in way(world).output


@each_way
def test_a_role_that_may_not_read_it_costs_one_line(world, way):
    world.denied.add("describe_log_groups")
    result = way(world)
    lines = [each.strip() for each in result.output.splitlines() if "log group" in each]
    assert (result.exit_code, lines) == (0, [f"not checked  log group {NAME}: Call: AccessDenied: no"])


def test_the_group_of_a_running_cluster_is_not_named(world):
    world.replies["logGroups"] = [{"logGroupName": NAME}]
    assert NAME not in world.run("teardown shop --yes").output + guard(world, "sweep").output


def test_a_group_that_stays_in_the_state_is_not_named(world):
    world.replies["logGroups"] = [{"logGroupName": NAME}]
    group = {"mode": "managed", "type": "aws_cloudwatch_log_group", "name": "main"}
    world.terraform.states[0]["resources"] = [group | {"instances": [{"attributes": {"id": NAME}}]}]
    result = destroy(world)
    assert (result.exit_code, NAME in result.output) == (0, False)
