"""What the nodes of a group will be like, from a plan and from a live cluster."""

import pytest

from eksready.analysis import groups
from eksready.catalogue.system_software import CLUSTER_AUTOSCALER
from eksready.model.compute import CAPACITY_LABEL
from eksready.model.installations import DEPLOYMENT, Workload
from eksready.model.node_path import UserData
from eksready.model.scheduling import PodSpec
from eksready.model.system import SystemSoftware
from eksready.sources.terraform.clusters import describe
from tests.check import builders
from tests.support.models import group, live


def test_a_group_has_the_same_capacity_label_in_a_plan_and_in_eks():
    plan = describe(builders.plan(builders.cluster(), builders.group(capacity_type="SPOT")))
    hosts = (groups.hosts_of(each)[0] for each in (*plan.clusters[0].model.node_groups, group(capacity_type="SPOT")))
    assert [each.labels[CAPACITY_LABEL] for each in hosts] == ["SPOT", "SPOT"]


@pytest.mark.parametrize(("script", "known"), [("echo", True), ("--register-with-taints=a=b:NoSchedule", False)])
def test_user_data_that_sets_taints_leaves_them_unknown(script, known):
    assert (groups.hosts_of(group(user_data=UserData.of(script)))[0].taints == ()) is known


@pytest.mark.parametrize("ready", [0, 1])
def test_an_autoscaler_that_writes_no_status_shows_itself_by_its_pod(ready):
    workload = Workload(DEPLOYMENT, CLUSTER_AUTOSCALER, PodSpec("kube-system"), ready=ready)
    assert groups.has_autoscaler(live(system=SystemSoftware({CLUSTER_AUTOSCALER: (workload,)}))) is bool(ready)
