"""Updates, values that are hidden, subnets that only EC2 knows, and what the provider itself would refuse."""

import base64
import json
from types import SimpleNamespace

import pytest

from eksready import rules
from eksready.analysis import acceptance
from eksready.commands.check import lookups
from eksready.reports import reference
from eksready.rules import refusals
from eksready.sources.terraform.clusters import describe
from tests.check.builders import CLUSTER, GROUP, KEEP, UNKNOWN, UPDATE, cluster, group, plan, report_of, resource, run
from tests.docs.pages import ROOT

OLD = cluster(**KEEP)
ROLE, AL2023 = "arn:aws:iam::1:role/dev", "AL2023_x86_64_STANDARD"
API = [{"authentication_mode": "API"}]


def said(*resources):
    found = (each for each in report_of(*resources).findings if each.rule in refusals.RULES)
    return "\n".join(f"{each.severity} {each.subject} {each.message} {each.fix}" for each in found)


def sizes(least, desired):
    return [{"min_size": least, "desired_size": desired, "max_size": 6}]


def next_version(new, old=(), **values):
    """A group that moves to a new version of its template."""
    before = {"latest_version": 1, **dict.fromkeys(new), **dict(old)}
    template = resource("aws_launch_template.t", id="lt-1", latest_version=2, **new, before=before, **UPDATE)
    choice = {"launch_template": [{"id": "lt-1", "version": "1"}]}
    values = {"ami_type": AL2023, "launch_template": [{"id": "lt-1", "version": "2"}], **values}
    return OLD, template, group(**values, before=choice, **UPDATE)


def script(text):
    return {"user_data": base64.b64encode(text.encode()).decode()}


def entry(name="a", **values):
    return resource(f"aws_eks_access_entry.{name}", cluster_name="main", principal_arn=ROLE, **values)


def test_what_eks_has_accepted_is_not_judged_again():
    odd = {"scaling_config": sizes(3, 2), "labels": {"kubernetes.io/role": "a"}, "release_version": "1.30.1-20250101"}
    assert said(OLD, group(**odd)).count("error") == 3
    assert said(OLD, group(**odd, **KEEP)) == ""
    assert said(OLD, group(**odd, tags={"a": "b"}, before={"tags": None}, **UPDATE)) == ""
    assert said(OLD, group(**odd, actions=("delete",))) == ""


def test_what_the_state_fills_in_is_not_taken_for_code():
    filled = {"ami_type": "CUSTOM", "version": "1.34", "release_version": "ami-1", "disk_size": 0}
    assert said(*next_version({"image_id": "ami-2"}, {"image_id": "ami-1"}, **filled)) == ""
    nodes = entry(type="EC2_LINUX", user_name="system:node:x", kubernetes_groups=["system:nodes"], tags={"a": "b"})
    nodes[0]["change"] |= {"actions": ["update"], "before": {**nodes[0]["change"]["after"], "tags": None}}
    assert said(OLD, nodes) == ""


def test_raising_the_minimum_past_a_size_that_terraform_ignores():
    found = said(OLD, group(scaling_config=sizes(4, 2), before={"scaling_config": sizes(1, 2)}, **UPDATE))
    assert "min_size is 4, above its desired_size of 2" in found and "update-nodegroup-config" in found


def test_an_upgrade_that_leaves_the_release_behind():
    def upgraded(release):
        before = {"version": "1.33", "release_version": "1.33.5-20251029"}
        return said(OLD, group(version="1.34", release_version=release, ami_type=AL2023, before=before, **UPDATE))

    assert upgraded("1.34.1-20251029") == ""
    assert upgraded("1.33.5-20251029").startswith("warning")
    assert upgraded("1.33.7-20260101").startswith("error")


@pytest.mark.parametrize(
    ("new", "old", "values", "words"),
    [
        (script("#!/bin/sh"), {}, {}, "MIME"),
        ({"instance_type": "m7g.large"}, {"instance_type": "m7i.large"}, {"instance_types": []}, "ARM"),
        ({"instance_type": "m7i.large"}, {}, {"instance_types": []}, "created with no instance_type"),
        ({"instance_type": None}, {"instance_type": "m7i.large"}, {"instance_types": []}, "the new version has none"),
        ({"image_id": None}, {"image_id": "ami-1"}, {"ami_type": "CUSTOM"}, "no launch template names an image_id"),
    ],
)
def test_a_new_version_of_a_template(new, old, values, words):
    assert words in said(*next_version(new, old, **values))


def test_a_version_of_a_template_that_the_plan_does_not_show_is_not_judged_by_another():
    _, template, _ = next_version(script("#!/bin/sh"))
    report = report_of(OLD, template, group(launch_template=[{"id": "lt-1", "version": "1"}]))
    assert not report.errors
    assert any("an earlier version of aws_launch_template.t" in each.reason for each in report.not_checked)


def test_an_entry_against_those_that_exist():
    main = cluster(access_config=API, **KEEP)
    assert said(main, entry(**KEEP), entry("b")).startswith("error aws_eks_access_entry.b")
    assert said(main, entry(actions=("delete",)), entry("b")) == ""
    assert said(main, group(node_role_arn=ROLE, **KEEP), entry()).startswith("warning")
    assert "CONFIG_MAP" in said(cluster(access_config=[{"authentication_mode": "CONFIG_MAP"}], **KEEP), entry())


def test_a_cluster_that_exists_may_have_entries_from_elsewhere():
    values = {"cluster_name": "main", "principal_arn": ROLE, "access_scope": [{"type": "cluster"}]}
    association = resource("aws_eks_access_policy_association.a", **values)
    assert said(cluster(access_config=API, **KEEP), association) == said(association) == ""
    assert said(cluster(access_config=API), association).startswith("warning"), "it may be the creator"


def test_extended_support_cannot_be_turned_off_once_it_has_begun():
    def turned_off(version):
        before = {"upgrade_policy": [{"support_type": "EXTENDED"}]}
        return said(cluster(version=version, upgrade_policy=[{"support_type": "STANDARD"}], before=before, **UPDATE))

    assert "already in extended support" in turned_off("1.32")
    assert turned_off("1.36") == ""


def test_a_plan_with_only_an_entry_is_judged():
    assert "system:masters" in said(entry(kubernetes_groups=["system:masters"]))


def test_a_log_group_that_eks_has_made_already():
    logs = resource("aws_cloudwatch_log_group.a", name="/aws/eks/main/cluster")
    assert "import" in said(cluster(enabled_cluster_log_types=["api"], **KEEP), logs)
    assert said(OLD, logs) == said(cluster(enabled_cluster_log_types=["api"]), logs) == ""


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"compute_config": [{"enabled": True}], "access_config": API}, "only partly on"),
        ({"kubernetes_network_config": [{"service_ipv4_cidr": "8.8.0.0/16"}]}, "a private range"),
        ({"name": "a.b"}, "cannot be its name"),
    ],
)
def test_what_only_some_versions_of_the_provider_refuse(values, words):
    assert words in said(cluster(**values))


def test_what_is_sensitive_is_judged_and_not_shown():
    text = "#!/bin/sh\n/etc/eks/bootstrap.sh a --kubelet-extra-args '--node-labels=k8s.io/hunter2=a'"
    template = resource("aws_launch_template.t", id="lt-1", image_id="ami-1", **script(text), secret=["user_data"])
    nodes = group(launch_template=[{"id": "lt-1"}], labels={"kubernetes.io/hunter2": ""}, secret=["labels"])
    session = entry(secret=["principal_arn"])
    session[0]["change"]["after"]["principal_arn"] = "arn:aws:sts::1:assumed-role/hunter2/a"
    tagged = cluster(
        tags={"AWS:hunter2": ""}, tags_all={"AWS:hunter2": ""}, secret=["tags"], before={"tags": None}, **UPDATE
    )
    shown = run("check", "-", "--format=json", stdin=json.dumps(plan(tagged, template, nodes, session))).stdout
    assert "hunter2" not in shown
    assert all(each in shown for each in ("a label that is reserved", "is a session", "labels is marked sensitive"))


def test_a_value_that_is_not_known_is_said_to_be_unchecked():
    report = report_of(OLD, group(labels=UNKNOWN, refers={"labels": "aws_instance.a.tags"}))
    assert ("request-refused", GROUP) in {(each.rule, each.subject) for each in report.not_checked}


def test_ec2_describes_the_subnets_that_the_plan_only_names():
    def ec2(subnets, **changes):
        usual = {"VpcId": "vpc-1", "AvailabilityZone": "us-east-1a", "AvailableIpAddressCount": 99}
        route = {"DestinationCidrBlock": "0.0.0.0/0", "GatewayId": "igw-1"}
        page = {
            "Subnets": [usual | {"SubnetId": each} | changes.get(each, {}) for each in subnets],
            "RouteTables": [
                {"RouteTableId": "rtb-1", "VpcId": "vpc-1", "Associations": [{"Main": True}], "Routes": [route]}
            ],
        }
        return SimpleNamespace(
            ec2=SimpleNamespace(get_paginator=lambda _: SimpleNamespace(paginate=lambda **_: [page]))
        )

    def found(aws):
        document = plan(cluster(vpc_config=[{"subnet_ids": ["a", "b"]}]), group(subnet_ids=["a"]))
        report = rules.evaluate(
            lookups.with_subnets(aws, describe(document).clusters[0].model), rules.named(refusals.RULES)
        )
        return [(each.subject, each.message.partition(": ")[2][:30]) for each in report.findings]

    healthy = {"a": {"MapPublicIpOnLaunch": True}, "b": {"AvailabilityZone": "us-east-1b"}}
    assert found(ec2("ab", **healthy)) == []
    assert found(ec2("a", **healthy)) == [(CLUSTER, "EC2 has no subnet b here.")]
    assert found(ec2("ab", b={"AvailableIpAddressCount": 5})) == [
        (CLUSTER, "all of its subnets are in one "),
        (CLUSTER, "a subnet has fewer than 6 free"),
        (GROUP, "a public subnet assigns no pub"),
    ]


def test_each_constraint_is_in_the_manual_with_its_source():
    assert (ROOT / "docs/constraints.md").read_text() == run("explain", "constraints", "--format=markdown").stdout
    assert all(each.source in reference.constraints(markdown=True) for each in acceptance.constraints())
    assert "aws_eks_node_group\n  - " in run("explain", "constraints").stdout
