"""A pull request against a cluster that runs: the plan's changes are laid over the network that EC2 shows."""

import pytest

from eksready import rules
from eksready.commands.check.overlay import merged
from eksready.sources.terraform.clusters import describe
from tests.check.builders import DELETE, KEEP, UNKNOWN, UPDATE, cluster, group, plan, resource
from tests.doctor.estate import ANYWHERE, Estate, serving_moto

RULES = ("nodes-cannot-join", "nodes-may-not-join", "port-closed")


@pytest.fixture(scope="module")
def aws():
    with serving_moto() as client:
        yield client


@pytest.fixture
def estate(aws):
    estate = Estate(aws)
    estate.add_group()
    return estate


def config(estate, **changes):
    own = {"subnet_ids": [estate.a, estate.b], "cluster_security_group_id": estate.cluster_group}
    return [{**own, "endpoint_private_access": True, "endpoint_public_access": True, **changes}]


def said(estate, *resources, own=None):
    own = own or cluster(name=estate.name, vpc_config=config(estate), **KEEP)
    (planned,) = describe(plan(own, *resources)).clusters
    report = rules.evaluate(merged(planned, estate.read()), rules.named(RULES))
    assert [x for x in report.not_checked if "role" not in x.reason and "subnet_ids" not in x.reason] == []
    return "\n".join(f"{x.severity} {x.message} {' '.join(x.evidence)}" for x in report.findings)


def route(estate, **how):
    return resource(
        "aws_route.out",
        **{"route_table_id": estate.table, "destination_cidr_block": ANYWHERE, "nat_gateway_id": estate.nat, **how},
    )


def test_the_nat_route_or_its_gateway_is_deleted(estate):
    assert said(estate, route(estate, **KEEP)) == ""
    assert f"will not become Ready. the route table {estate.table} has no default" in said(
        estate, route(estate, **DELETE)
    )
    assert f"{estate.nat}, which is gone" in said(estate, resource("aws_nat_gateway.n", id=estate.nat, **DELETE))


def test_a_replaced_gateway_takes_the_old_ones_place(estate):
    nat = resource(
        "aws_nat_gateway.n",
        id=UNKNOWN,
        subnet_id=estate.public,
        before={"id": estate.nat},
        actions=("delete", "create"),
    )
    moved = {"refers": {"nat_gateway_id": "aws_nat_gateway.n.id"}, "before": {"nat_gateway_id": estate.nat}}
    assert said(estate, nat, route(estate, nat_gateway_id=UNKNOWN, **moved, **UPDATE)) == ""


def test_the_plan_that_cures_it_is_quiet(estate):
    estate.cut()
    assert "has no default route" in said(estate)
    assert said(estate, route(estate)) == ""


def test_a_route_whose_table_is_not_traced_may_cure_it(estate):
    estate.cut()
    found = route(estate, route_table_id=UNKNOWN, refers={"route_table_id": "local.table"})
    (planned,) = describe(plan(cluster(name=estate.name, **KEEP), found)).clusters
    assert rules.evaluate(merged(planned, estate.read()), rules.named(RULES)).findings == ()


def test_a_new_group_in_a_new_subnet_gets_the_main_table(estate):
    subnet = resource("aws_subnet.new", id=UNKNOWN, vpc_id=estate.vpc, cidr_block="10.0.9.0/24")
    where = {"subnet_ids": UNKNOWN, "refers": {"subnet_ids": "aws_subnet.new.id"}}
    new = group("aws_eks_node_group.new", cluster_name=estate.name, **where)
    tied = {"subnet_id": UNKNOWN, "route_table_id": estate.table, "refers": {"subnet_id": "aws_subnet.new.id"}}
    assert "has no default route" in said(estate, subnet, new)
    assert "Ready" not in said(estate, subnet, new, resource("aws_route_table_association.new", **tied))


def test_a_new_group_with_a_security_group_that_exists(estate):
    closed = estate.security_group("closed")
    template = resource("aws_launch_template.t", name="t", vpc_security_group_ids=[closed])
    where = {"subnet_ids": [estate.a], "launch_template": [{"name": "t", "version": "1"}]}
    new = group("aws_eks_node_group.new", cluster_name=estate.name, **where)
    assert said(estate, template, new).startswith("error The nodes of group new will never become Ready")
    opened = {"security_group_id": estate.cluster_group, "referenced_security_group_id": closed, "ip_protocol": "-1"}
    assert "Ready" not in said(estate, template, new, resource("aws_vpc_security_group_ingress_rule.api", **opened))


def test_the_plans_endpoint_settings_win(estate):
    shut = config(estate, endpoint_private_access=False, public_access_cidrs=["198.18.0.0/24"])
    own = cluster(name=estate.name, vpc_config=shut, before={"vpc_config": config(estate)}, **UPDATE)
    assert f"does not hold the address of {estate.nat}" in said(estate, own=own)
