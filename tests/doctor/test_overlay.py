"""`check --live` keeps what was read of the cluster."""

from dataclasses import fields, replace

import pytest

from eksready import rules
from eksready.commands.check import overlay, review
from eksready.commands.check.overlay import merged
from eksready.model.access import AwsAccess
from eksready.model.cluster import Cluster, ClusterSpec, ClusterStatus, Dialect
from eksready.model.iam import Role
from eksready.model.scheduling import Taint
from eksready.model.scope import WHOLE_CLUSTER
from eksready.model.start_up import UNINITIALIZED, StartUps
from eksready.model.unknown import Unknown
from eksready.reports import markdown
from eksready.sources.terraform.clusters import Plan, PlannedCluster
from tests.support.models import changed, live, node

PLAN = Cluster("main", "aws_eks_cluster.main", Dialect.HCL)
ONLY_IN_A_PLAN = {
    "requests",
    "clients",
    "name",
    "address",
    "dialect",
    "change",
    "transition",
    "installers",
    "calendar",
}
STUCK = live(node(Taint(UNINITIALIZED, "true")), start_ups=StartUps(), role=Role("control", exhaustive=True))


def over(cluster, model=PLAN):
    return merged(PlannedCluster(model, "main", "", None, frozenset(), frozenset()), cluster)


def test_every_field_that_a_plan_leaves_open_is_the_live_clusters():
    def marked(kind, **joined):
        return kind(**{each.name: object() for each in fields(kind)} | joined)

    def differing(first, second):
        return {each.name for each in fields(first) if getattr(first, each.name) != getattr(second, each.name)}

    lists = dict.fromkeys(("addons", "self_managed", "node_groups", "fargate_profiles"), ())
    lists |= {"network": None, "endpoint": None}  # These are merged part by part.
    cluster = marked(Cluster, spec=marked(ClusterSpec), status=marked(ClusterStatus, nodes=(node(),)), **lists)
    result = over(cluster)

    assert differing(result, cluster) == {"spec", *ONLY_IN_A_PLAN}
    assert differing(result.spec, cluster.spec) == {"bootstraps_addons", "forces_upgrade"}
    assert result.spec.bootstraps_addons == PLAN.spec.bootstraps_addons
    assert all(getattr(result, name) == getattr(PLAN, name) for name in ONLY_IN_A_PLAN)


def test_uninitialized_nodes_give_the_findings_that_doctor_gives():
    cluster, plan = STUCK, changed(PLAN, role=Role("control"))

    def found(each):
        return [(x.rule, x.severity, x.message, x.evidence) for x in rules.evaluate(each).findings]

    assert [each[0] for each in found(over(cluster, plan))] == ["cluster-role-incomplete", "uninitialized-nodes"]
    assert found(over(cluster, plan)) == found(changed(cluster, parts=WHOLE_CLUSTER.parts))


def test_the_plan_that_mends_the_cluster_role_is_not_failed_for_the_nodes_that_wait_for_it():
    plan = changed(PLAN, role=Role("control", managed=("AmazonEKSClusterPolicy",)))
    assert rules.evaluate(over(STUCK, plan)).findings == ()


@pytest.mark.parametrize(
    ("region", "access", "arn", "confirmed"),
    [
        ("", AwsAccess(), "", True),
        ("", Unknown("its profile is computed"), STUCK.arn, True),
        ("", Unknown("its profile is computed"), "", False),
        (Unknown("its region is computed"), AwsAccess(), "", False),
    ],
)
def test_a_cluster_that_may_not_be_terraforms_gets_no_tick(monkeypatch, region, access, arn, confirmed):
    monkeypatch.setattr(overlay, "with_live", lambda planned, *_, **__: merged(planned, live(node())))
    planned = PlannedCluster(replace(PLAN, arn=arn), "main", region, access)
    report = review(Plan((planned,)), live=True).report
    named = any(STUCK.arn in each.reason for each in report.not_checked)
    assert ("white_check_mark" in markdown.render(report), named) == (confirmed, not confirmed)
