"""Terraform makes each network, and then plans a change to it along with a new cluster in it.

Each `<<after|before>>` is that change. The state's copy of a table or a group still lists what the plan takes out.
"""

import pytest

from tests.check.constraints.cases import GROUP, Case, resource
from tests.check.network.cases import NO_ROUTE, NODES, link, new_rule, old_rule
from tests.check.network.parts import (
    ALL_OUT,
    AMONG_ITSELF,
    ANYWHERE,
    TEMPLATE,
    TO_NAT,
    UNROUTED,
    VPC_RANGE,
    acl_rule,
    admit,
    associate,
    eks,
    endpoint,
    inline,
    inner,
    inside,
    isolated,
    route,
    subnets,
    vpc,
)
from tests.check.network.test_planned import raised
from tests.check.source import roots

GATEWAY = {"gateway_id": "aws_internet_gateway.g.id"}
PUBLIC = vpc() + subnets("map_public_ip_on_launch = true") + inside("aws_internet_gateway.g")
ROUTED = PUBLIC + inner(inline(**GATEWAY))
IN_OWN_GROUP = resource("aws_launch_template.t", vpc_security_group_ids=f"[{NODES}]") + eks(TEMPLATE, network="")
ACL = "aws_network_acl.inner.id"


def deleted(code):
    return f"<<|{code}>>"


def added(code):
    return f"<<{code}|>>"


def acl_entry(name, egress):
    allowing = {"rule_number": 100, "protocol": '"-1"', "rule_action": '"allow"', "cidr_block": ANYWHERE}
    return resource(f"aws_network_acl_rule.{name}", network_acl_id=ACL, egress=egress, **allowing)


BREAKING = {
    "route": Case(PUBLIC + inner() + deleted(route(**GATEWAY)) + added(eks()), GROUP, NO_ROUTE),
    "inline_route": Case(PUBLIC + inner(f"<<route = []|{inline(**GATEWAY)}>>") + added(eks()), GROUP, NO_ROUTE),
    "association": Case(
        PUBLIC
        + inside("aws_route_table.inner", inline(**GATEWAY))
        + deleted(associate("a") + associate("b"))
        + added(eks()),
        GROUP,
        NO_ROUTE,
    ),
    "endpoint_association": Case(
        isolated(
            s3=endpoint("s3") + deleted(link("route_table", "s3", "a", "aws_route_table.inner.id")), on=added(eks())
        ),
        GROUP,
        "s3",
    ),
    "group_rule": Case(
        ROUTED
        + inside("aws_security_group.nodes")
        + old_rule("inward", NODES, 443, "egress", cidr_blocks='["192.168.0.0/16"]')
        + deleted(new_rule("out", "egress", NODES, 443, cidr_ipv4=ANYWHERE))
        + added(IN_OWN_GROUP),
        GROUP,
        "443",
    ),
    "acl_rule": Case(
        ROUTED
        + inside("aws_network_acl.inner", subnet_ids="[aws_subnet.a.id, aws_subnet.b.id]")
        + acl_entry("in", "false")
        + deleted(acl_entry("out", "true"))
        + added(eks()),
        GROUP,
        "aws_network_acl.inner",
    ),
    "default_acl_adopted": Case(
        ROUTED
        + added(
            resource(
                "aws_default_network_acl.d",
                acl_rule("ingress", cidr=VPC_RANGE),
                default_network_acl_id="aws_vpc.v.default_network_acl_id",
            )
            + eks()
        ),
        GROUP,
        "aws_default_network_acl.d",
    ),
}
SEEN_ONLY_IN_AWS = ("association", "default_acl_adopted")
"""A plan shows neither what is in a main table nor which subnets have the default ACL."""
HARMLESS = {
    "nothing": PUBLIC + inner() + route(**GATEWAY) + added(eks()),
    "route_renamed": PUBLIC + inner() + route("<<new|old>>", **GATEWAY) + added(eks()),
    "gateway_replaced": (PUBLIC + inner() + route(**GATEWAY) + added(eks()))
    .replace("gateway.g.", "gateway.<<h|g>>.")
    .replace('gateway" "g"', 'gateway" "<<h|g>>"'),
    "cured": vpc() + subnets() + inner() + added(UNROUTED.removeprefix(vpc() + subnets()) + route(**TO_NAT) + eks()),
    "rule_made_inline": ROUTED
    + inside("aws_security_group.nodes", added(ALL_OUT + admit(10250, cidr_blocks=f"[{VPC_RANGE}]") + AMONG_ITSELF))
    + deleted(new_rule("out", "egress", NODES, 443, cidr_ipv4=ANYWHERE))
    + added(IN_OWN_GROUP),
}


@pytest.fixture(scope="module")
def reports(module_sandbox, tmp_path_factory):
    folder, box = tmp_path_factory.mktemp("code"), module_sandbox()
    cases = BREAKING | {name: Case(code, "", "") for name, code in HARMLESS.items()}

    def files(is_before):
        return {f"{name}/main.tf": x.text(healthy=is_before).replace("NAME", name) for name, x in cases.items()}

    roots.write(folder, files(True) | {"main.tf": "".join(f'module "{x}" {{ source = "./{x}" }}\n' for x in cases)})
    roots.plan(box, folder).run("apply", "-parallelism=100", "tfplan")
    for name, code in files(False).items():
        (folder / name).write_text(code)
    roots.plan(box, folder)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in box.env.items():
            patch.setenv(name, value)
        return roots.check(folder), roots.check(folder, "plan.json", "--live")


@pytest.mark.parametrize("name", BREAKING)
def test_what_the_plan_takes_out_is_missed_and_aws_proves_it(reports, name):
    found = ([x for x in raised(each, name) if x["rule"] != "dns-blocked"] for each in reports)  # An ACL closes both.
    planned, live = ([x["severity"] for x in each if BREAKING[name].words in str(x)] for each in found)
    assert planned == ([] if name in SEEN_ONLY_IN_AWS else ["warning"])
    assert live == ["error"]


@pytest.mark.parametrize("name", HARMLESS)
def test_a_change_that_leaves_a_way_is_quiet(reports, name):
    assert [raised(each, name) for each in reports] == [[], []]
