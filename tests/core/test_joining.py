"""One analysis answers for a plan and for a live cluster whether a group's instances can become nodes."""

import pytest

from eksready.analysis import groups, joining
from eksready.catalogue.system_software import CLUSTER_AUTOSCALER
from eksready.model.compute import CAPACITY_LABEL
from eksready.model.installations import DEPLOYMENT, Workload
from eksready.model.node_access import Access, AccessEntry
from eksready.model.node_path import IngressRule, Route, UserData
from eksready.model.scheduling import PodSpec
from eksready.model.system import SystemSoftware
from eksready.model.unknown import Unknown
from eksready.sources.terraform.clusters import describe
from tests.check import builders
from tests.support.models import group, live

ROLE = "arn:aws:iam::1:role/team/nodes"
UNREAD = Unknown("it was denied")
HTTPS = range(443, 444)


def answer(value):
    return None if isinstance(value, Unknown) else value


@pytest.mark.parametrize(
    ("routes", "expected"),
    [
        ((Route("local"),), False),
        ((Route("local"), Route("vpce-1")), False),
        ((Route("local"), Route(blackhole=True)), False),
        ((Route("local"), Route()), True),
        ((Route("igw-1"),), True),
        (UNREAD, None),
    ],
)
def test_a_route_out(routes, expected):
    assert answer(joining.has_route_out(group(routes=routes))) is expected


@pytest.mark.parametrize(
    ("ingress", "expected"),
    [
        ((), False),
        ((IngressRule("tcp", HTTPS, security_groups=frozenset({"sg-own"})),), True),
        ((IngressRule("tcp", HTTPS, security_groups=frozenset({"sg-other"})),), False),
        ((IngressRule("udp", HTTPS, ("10.0.0.0/8",)),), False),
        ((IngressRule("6", range(22, 23), ("10.0.0.0/8",)),), False),
        ((IngressRule("-1", range(0), ("pl-1",)),), True),
        (UNREAD, None),
    ],
)
def test_the_private_endpoints_security_groups(ingress, expected):
    instances = group(security_groups=frozenset({"sg-own"}))
    assert answer(joining.is_admitted(live(endpoint_ingress=ingress), instances)) is expected


@pytest.mark.parametrize(
    ("access", "role", "expected"),
    [
        (Access(), ROLE, False),
        (Access(mappings=UNREAD), ROLE, None),
        (Access((AccessEntry("arn:aws:iam::1:role/nodes", UNREAD),)), ROLE, True),
        (Access((AccessEntry("arn:aws:iam::1:role/other", UNREAD),)), ROLE, False),
        (Access((AccessEntry(ROLE, "STANDARD"),)), ROLE, False),
        (Access((AccessEntry(UNREAD, "EC2_LINUX"),)), ROLE, None),
        (Access((AccessEntry(ROLE, "EC2_LINUX"),)), UNREAD, None),
        (UNREAD, ROLE, None),
    ],
)
def test_an_access_entry(access, role, expected):
    assert answer(joining.has_access_entry(live(access=access), group(managed=False, role_arn=role))) is expected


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
