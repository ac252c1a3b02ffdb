"""A value that is not known gives neither an error nor an all-clear."""

from dataclasses import replace
from datetime import timedelta
from unittest.mock import MagicMock

import pytest
from botocore.exceptions import ClientError

from eksready import rules
from eksready.commands.check.overlay import merged
from eksready.model.addons import Addon
from eksready.model.changes import Change, PlannedAction
from eksready.model.iam import Grant, Role
from eksready.model.installations import DAEMON_SET, Pod
from eksready.model.scheduling import PodSpec
from eksready.model.scope import WHOLE_CLUSTER
from eksready.model.unknown import Unknown
from eksready.sources.live import addons, joining
from eksready.sources.terraform.clusters import describe
from tests.check import builders
from tests.check.builders import ADDON, GROUP, UNKNOWN, raised, report_of
from tests.doctor.objects import addon
from tests.support.models import NOW, changed, group, live, node, pending

UNREAD = Unknown("it was denied")
NEW = (builders.cluster(), builders.group())
UPDATE = {"actions": ("update",)}


def unchecked(report):
    return {(each.rule, each.subject) for each in report.not_checked}


@pytest.mark.parametrize(("values", "expected"), [({}, {"error addon-stopped"}), (UNREAD, set())])
def test_a_workload_is_not_called_deleted_when_the_values_may_have_renamed_it(values, expected):
    agent = addon("eks-pod-identity-agent")
    agent = replace(agent, status=replace(agent.status, configuration=values))
    report = rules.evaluate(live(node(), addons=(agent,), parts=WHOLE_CLUSTER.parts))
    assert (raised(report), ("addon-stopped", agent.address) in unchecked(report)) == (expected, not expected)


@pytest.mark.parametrize(("nodes", "severity"), [((node(),), "error"), (UNREAD, "warning")])
def test_one_pod_of_a_daemon_set_may_be_on_a_node_that_is_down(nodes, severity):
    pod = Pod("a", "1", PodSpec("kube-system"), timedelta(hours=1), node="apps")
    proxy = pending(status="ACTIVE", kind=DAEMON_SET, desired=20, ready=19, pods=(pod,))
    assert raised(rules.evaluate(live(nodes=nodes, addons=(proxy,)))) == {f"{severity} addon-unhealthy"}


@pytest.mark.parametrize(("account", "is_checked"), [("ebs-csi-controller-sa", True), (UNREAD, False)])
def test_a_role_whose_service_account_is_not_known_may_go_to_other_pods(account, is_checked):
    grant = Grant(Role("ebs", managed=("AmazonEBSCSIDriverPolicy",)), account)
    driver = changed(Addon("aws-ebs-csi-driver", ADDON), grants=(grant,))
    report = rules.evaluate(live(node(), addons=(driver,)))
    assert (raised(report), ("identity-missing", ADDON) in unchecked(report)) == (set(), not is_checked)


@pytest.mark.parametrize(("after", "expected"), [([], {"warning addon-unordered"}), ([GROUP], set())])
def test_an_addon_whose_values_are_not_known_still_needs_nodes(after, expected):
    coredns = builders.addon(after=after, refers={"configuration_values": "aws_sqs_queue.a"})
    report = report_of(*NEW, coredns, builders.resource("aws_sqs_queue.a"))
    assert (raised(report), ("configuration-invalid", ADDON) in unchecked(report)) == (expected, True)


@pytest.mark.parametrize(("types", "is_checked"), [(["m7g.large"], True), (UNKNOWN, False)])
def test_instance_types_that_are_not_known_may_not_boot_the_image(types, is_checked):
    refers = {} if is_checked else {"instance_types": "terraform_data.types.output"}
    arm = builders.group(ami_type="AL2023_ARM_64_STANDARD", instance_types=types, refers=refers)
    assert (
        ("ami-unsupported", GROUP)
        in unchecked(report_of(builders.cluster(), arm, builders.resource("terraform_data.types", output=UNKNOWN)))
    ) is not is_checked


@pytest.mark.parametrize("denied", ["autoscaling.describe_scaling_activities", "ec2.describe_instances"])
def test_a_group_with_no_node_whose_launches_cannot_be_read_is_not_checked(denied):
    connection, (service, operation) = MagicMock(), denied.split(".")
    connection.aws.ec2.describe_instances.return_value = {}
    refusal = ClientError({"Error": {"Code": "AccessDeniedException"}}, operation)
    getattr(getattr(connection.aws, service), operation).side_effect = refusal
    empty = joining.with_launches(connection, group("big", scaling_group="a", instance_ids=frozenset({"i-1"})))
    report = rules.evaluate(live(node(), node_groups=(empty,), parts=WHOLE_CLUSTER.parts))
    assert ("nodes-may-not-join", empty.address) in unchecked(report)


def test_versions_that_a_plan_changes_and_does_not_know_are_not_taken_for_the_old_ones():
    upgrade = {**UPDATE, "version": UNKNOWN, "before": {"version": "1.30"}}
    (planned,) = describe(builders.plan(builders.cluster(**upgrade), builders.group(**upgrade))).clusters
    cluster = merged(planned, live(node(), version="1.30", node_groups=(group(version="1.30"),)))
    assert [type(each.spec.version) for each in (cluster, *cluster.node_groups)] == [Unknown, Unknown]


@pytest.mark.parametrize(("arguments", "expected"), [({"addon_version"}, UNREAD), ({"tags"}, "v1")])
def test_nor_is_an_addons(arguments, expected):
    connection = MagicMock()
    connection.aws.eks.describe_addon.return_value = {
        "addon": {"status": "ACTIVE", "addonVersion": "v1", "createdAt": NOW}
    }
    asked = changed(
        Addon("coredns", ADDON), version=UNREAD, change=Change(PlannedAction.UPDATE, changed=frozenset(arguments))
    )
    assert addons.with_status(connection, asked).spec.version == expected
