"""`check --live` keeps what was read of the cluster."""

from dataclasses import fields, replace

from eksready import rules
from eksready.model.cluster import Cluster, Dialect
from eksready.model.iam import Role
from eksready.model.scheduling import Taint
from eksready.model.start_up import UNINITIALIZED, StartUps
from eksready.plan import PlannedCluster
from eksready.review.overlay import merged
from tests.support.models import live, node

PLAN = Cluster("main", "aws_eks_cluster.main", Dialect.HCL)
ONLY_IN_A_PLAN = {"name", "address", "dialect", "change", "departing", "releases", "bootstraps_addons"}


def over(cluster, model=PLAN):
    return merged(PlannedCluster(model, "main", "", None, frozenset(), frozenset()), cluster)


def test_every_field_that_a_plan_leaves_open_is_the_live_clusters():
    joined = {"addons": (), "node_groups": (), "fargate_profiles": (), "nodes": (node(),), "auto_mode": True}
    marked = {each.name: object() for each in fields(Cluster)} | joined | {"live": True}
    result = over(Cluster(**marked))

    assert {name for name, value in marked.items() if getattr(result, name) != value} == ONLY_IN_A_PLAN
    assert all(getattr(result, name) == getattr(PLAN, name) for name in ONLY_IN_A_PLAN)


def test_uninitialized_nodes_give_the_findings_that_doctor_gives():
    cluster = live(node(Taint(UNINITIALIZED, "true")), start_ups=StartUps(), role=Role("control", exhaustive=True))
    plan = replace(PLAN, role=Role("control", managed=("AmazonEKSClusterPolicy",)))

    def found(each):
        return [(x.rule, x.severity, x.message, x.evidence) for x in rules.evaluate(each).findings]

    assert [each[0] for each in found(over(cluster, plan))] == ["cluster-role-incomplete", "uninitialized-nodes"]
    assert found(over(cluster, plan)) == found(replace(cluster, examined=True))
