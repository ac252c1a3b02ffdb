"""The work of a check grows in step with the plan. It is counted in lines run, which no busy machine changes."""

import json
import sys

import pytest

from eksready.commands.check import review
from eksready.commands.check.suppressions import Suppression
from eksready.sources.terraform.clusters import describe
from eksready.sources.terraform.source_files import Whereabouts
from tests.check.builders import ADDON, CLUSTER, GROUP, UNKNOWN, addon, cluster, group, plan, raised, resource

ROLE, POLICY, ATTACHMENT = "aws_iam_role.r", "aws_iam_policy.p", "aws_iam_role_policy_attachment.a"
TRUST = json.dumps({"Statement": {"Effect": "Allow", "Principal": {"Service": "eks.amazonaws.com"}}})
DENY = json.dumps({"Statement": {"Effect": "Deny", "Action": "*", "Resource": "*"}})


def repeated(one, count, keys="k", each=("var.all",), **links):
    """The instances of a for_each. Those with other `keys` than a block that they refer to may lead to any of it."""
    change, block = one
    block = {**block, "for_each_expression": {"references": list(each)}}
    block["expressions"] |= {name: {"references": [target, "each.key"]} for name, target in links.items()}
    indexes = (f"{keys}{number}" for number in range(count))
    return [({**change, "address": f'{change["address"]}["{x}"]', "index": x}, block) for x in indexes]


def roles(count, keys="k"):
    attachment = resource(ATTACHMENT, role=UNKNOWN, policy_arn=UNKNOWN)
    return [
        *repeated(resource(ROLE, name=UNKNOWN, assume_role_policy=TRUST, managed_policy_arns=[]), count),
        *repeated(resource(POLICY, arn=UNKNOWN, policy=DENY), count, keys),
        *repeated(attachment, count, keys, role=ROLE, policy_arn=POLICY),
    ]


def clusters(count, keys="k", link=CLUSTER, role=ROLE):
    return [
        *repeated(cluster(name=UNKNOWN, role_arn=UNKNOWN), count, role_arn=role),
        *repeated(group(cluster_name=UNKNOWN), count, keys, cluster_name=link),
        *repeated(addon(cluster_name=UNKNOWN), count, keys, cluster_name=link),
    ]


def long_for_each(count):
    names = [f"{ROLE}{number}" for number in range(count)]
    attachment = resource(ATTACHMENT, role=UNKNOWN, refers={"role": "each.value"})
    found = [resource(each, name=UNKNOWN) for each in names]
    return [*clusters(1, role=names[0]), *found, *repeated(attachment, count, each=names)]


def regions(count):
    places = [(f"{number}", f"r{number}") for number in range(count)]
    return [x for n, region in places for x in (cluster(CLUSTER + n, region=region), group(GROUP + n, region=region))]


SHAPES = {
    "roles": lambda n: [*clusters(1), *roles(n)],
    "roles with other keys": lambda n: [*clusters(n), *roles(n, "other")],
    "a long for_each": long_for_each,
    "clusters": lambda n: [*clusters(n), *roles(n)],
    "clusters with other keys": lambda n: clusters(n, "other"),
    "clusters behind a local": lambda n: [*clusters(n, link="local.a", role="local.b"), *roles(n)],
    "one name in many regions": regions,
    "groups": lambda n: [cluster(), addon(), *repeated(group(ami_type="AL2_x86_64"), n)],
    "groups after an add-on": lambda n: [cluster(), addon(after=[]), *repeated(group(after=[ADDON]), n)],
}


def lines_run(resources, code=None):
    document, count = plan(*resources), 0
    suppressions = [Suppression("ami-unsupported", f"{each['address']}x", "x") for each in document["resource_changes"]]

    def tally(frame, event, argument):
        nonlocal count
        count += 1
        return tally

    previous = sys.gettrace()
    sys.settrace(tally)
    try:
        review(describe(document, code=code), suppressions=suppressions)
    finally:
        sys.settrace(previous)
    return count


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.slow
def test_twice_the_plan_is_twice_the_work(shape):
    _, small, large = (lines_run(SHAPES[shape](count)) for count in (2, 55, 110))
    assert large < 2.05 * small


def test_twice_the_findings_in_a_merge_of_twice_the_maps_is_twice_the_work(tmp_path):
    def work(count):
        maps = "".join(f"    {{ k{number} = 1 }},\n" for number in range(count))
        block = 'resource "aws_eks_cluster" "main" {\n  for_each = local.all\n  version = "1.20"\n}\n'
        (tmp_path / "main.tf").write_text(f"{block}locals {{\n  all = merge(\n{maps}  )\n}}\n")
        one = resource("aws_eks_cluster.main", name=UNKNOWN, version="1.20")
        resources, code = repeated(one, count, each=["local.all"]), Whereabouts([tmp_path])
        findings = review(describe(plan(*resources), code=code)).report.findings
        assert {each.location.line for each in findings} == set(range(7, 7 + count))
        return lines_run(resources, code)

    _, small, large = map(work, (2, 55, 110))
    assert large < 2.05 * small


def test_each_cluster_keeps_its_own_role():
    resources = [*clusters(2), *roles(2)]
    second_policy, _ = resources[-3]
    second_policy["change"] = {**second_policy["change"], "after": {"policy": DENY.replace("Deny", "Allow")}}
    report = review(describe(plan(*resources))).report
    assert [each.subject for each in report.findings if each.rule == "cluster-role-incomplete"] == [f'{CLUSTER}["k0"]']


def test_more_policies_than_a_role_can_have_are_not_all_taken_for_its_own():
    report = review(describe(plan(*clusters(2), *roles(60, "other")))).report
    assert "error cluster-role-incomplete" not in raised(report)
    assert "cluster-role-incomplete" in {each.rule for each in report.not_checked}
