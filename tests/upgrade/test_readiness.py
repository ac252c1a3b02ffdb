"""What stands in the way of an upgrade, from replies in the form that AWS and Kubernetes give them."""

import json
from datetime import timedelta
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from botocore.exceptions import ClientError

from eksready.cli._output import FORMATS
from eksready.clients import aws as aws_module
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.commands.apply import gate, upgrades
from eksready.commands.doctor import examination, fleet
from eksready.commands.guard import upgrade
from eksready.commands.recover.planned import read_planned
from eksready.commands.repair_options import RepairOptions
from eksready.errors import EksreadyError
from eksready.model.findings import Report
from eksready.reports import text
from eksready.sources import guard_input
from tests.check.builders import UNKNOWN, addon, cluster, plan, run
from tests.docs.pages import only
from tests.support.models import NOW

ARN = "arn:aws:eks:eu-west-1:111122223333:cluster/main"
OLD, BOTH, NEW = "v1.0.0-eksbuild.1", "v2.0.0-eksbuild.1", "v3.0.0-eksbuild.1"
RUNS_ON = {OLD: ("1.33",), BOTH: ("1.33", "1.34"), NEW: ("1.34",)}
API = "/apis/example.k8s.io/v1beta1/things"
CALLED = {"usage": API, "replacedWith": "/apis/example.k8s.io/v1/things"}
DEPRECATED = {
    "name": "Deprecated APIs",
    "recommendation": "Update your clients.",
    "categorySpecificSummary": {
        "deprecationDetails": [
            CALLED | {"clientStats": [{"userAgent": "old-operator", "lastRequestTime": NOW}]},
            {"usage": "/apis/unused", "clientStats": []},
        ]
    },
}
ADDONS = {
    "name": "EKS add-on version compatibility",
    "resources": [{"arn": f"{ARN.replace(':cluster/', ':addon/')}/acme/1", "insightStatus": {"status": "ERROR"}}],
    "categorySpecificSummary": {"addonCompatibilityDetails": [{"name": "acme", "compatibleVersions": [NEW, BOTH]}]},
}


class World:
    """A cluster at 1.33 that is ready for 1.34, until a test changes it."""

    def __init__(self):
        self.version, self.free, self.denied = "1.33", [100, 100], set()
        self.insights, self.nodes, self.groups, self.daemon_sets, self.addons = [], [], {}, [], {}
        self.add_insight({"name": "Cluster health issues"}, "PASSING")
        self.eks = self.ec2 = self.autoscaling = self
        self.meta, self.profile = SimpleNamespace(region_name="eu-west-1"), ""

    def add_insight(self, details, status="ERROR", version="1.34"):
        usual = {"id": str(len(self.insights)), "kubernetesVersion": version, "lastRefreshTime": NOW}
        self.insights.append(details | usual | {"insightStatus": {"status": status, "reason": "So it is."}})

    def add_node(self, version, system="Amazon Linux 2023", **labels):
        status = {"nodeInfo": {"kubeletVersion": f"v{version}.2-eks-1", "osImage": system}}
        labels = {f"eks.amazonaws.com/{key.replace('_', '-')}": value for key, value in labels.items()}
        self.nodes.append({"metadata": {"name": f"node-{len(self.nodes)}", "labels": labels}, "status": status})

    def add_group(self, **values):
        usual = {"nodegroupName": "apps", "status": "ACTIVE", "version": "1.33", "subnets": ["subnet-0", "subnet-1"]}
        self.groups["apps"] = usual | {"scalingConfig": {"desiredSize": 2}} | values

    def add_proxy(self, tag):
        pod = {"containers": [{"name": "main", "image": f"registry.invalid:5000/kube-proxy:{tag}@sha256:00"}]}
        template = {"metadata": {"labels": {"k8s-app": "kube-proxy"}}, "spec": pod}
        metadata = {"name": "kube-proxy", "namespace": "kube-system"}
        self.daemon_sets.append(
            {"metadata": metadata, "spec": {"template": template}, "status": {"desiredNumberScheduled": 1}}
        )

    def answer(self, operation, reply):
        if operation in self.denied:
            raise ClientError({"Error": {"Code": "AccessDeniedException"}}, operation)
        return reply

    def get_paginator(self, operation):
        subnets = [
            {"SubnetId": f"subnet-{n}", "AvailabilityZone": "abb"[n], "CidrBlock": "x", "AvailableIpAddressCount": free}
            for n, free in enumerate(self.free)
        ]
        versions = [
            {"addonVersion": version, "compatibilities": [{"clusterVersion": each} for each in runs_on]}
            for version, runs_on in RUNS_ON.items()
        ]
        page = {
            "list_clusters": {"clusters": ["main"]},
            "list_insights": {"insights": self.insights},
            "list_addons": {"addons": list(self.addons)},
            "list_nodegroups": {"nodegroups": list(self.groups)},
            "describe_subnets": {"Subnets": subnets},
            "describe_addon_versions": {"addons": [{"addonVersions": versions}]},
        }.get(operation, {})
        return SimpleNamespace(paginate=lambda **_: [self.answer(operation, page)])

    def describe_cluster(self, name):
        network = {"subnetIds": [f"subnet-{n}" for n in range(len(self.free))]}
        described = {"arn": ARN, "version": self.version, "status": "ACTIVE", "resourcesVpcConfig": network}
        return self.answer("describe_cluster", {"cluster": described})

    def describe_insight(self, clusterName, id):
        return self.answer("describe_insight", {"insight": self.insights[int(id)]})

    def describe_nodegroup(self, clusterName, nodegroupName):
        return {"nodegroup": self.groups[nodegroupName]}

    def describe_addon(self, clusterName, addonName):
        described = {"status": "ACTIVE", "addonVersion": self.addons[addonName], "createdAt": NOW - timedelta(days=1)}
        return {"addon": described}

    def read_metadata(self, *_, **__):
        return ()

    def read(self, kind, convert, *_, **__):
        if "kubernetes" in self.denied:
            raise KubernetesError("Kubernetes cannot be reached")
        return tuple(map(convert, {"Node": self.nodes, "DaemonSet": self.daemon_sets}.get(kind, ())))

    def get(self, *_):
        return None


@pytest.fixture
def world(monkeypatch):
    made = World()
    for module in ("reconcile.live_cluster", "commands.repair_options"):
        monkeypatch.setattr(f"eksready.{module}.Aws", lambda *_, **__: made)
    monkeypatch.setattr(fleet, "Aws", lambda *_, **__: made)
    monkeypatch.setattr(aws_module, "Aws", lambda *_, **__: made)
    monkeypatch.setattr(Connection, "kubernetes", made)
    return made


def guard(version="1.34", **more):
    """Whether it stops the deploy, and what it shows."""
    document = {"schema_version": 1, "cluster": {"name": "main", "arn": ARN}, "wave": "cluster", "addons": []}
    given = guard_input.parse(json.dumps(document | {"upgrade": {"version": version, **more}}))
    assert guard_input.parse(json.dumps(guard_input.to_data(given))) == given
    console, stops = MagicMock(), False
    try:
        upgrade.run(given, console, True)
    except EksreadyError:
        stops = True
    report = Report(*console.show.call_args.args)
    lines = (*map(text.render_finding, report.findings), *map(text.render_not_checked, report.not_checked))
    return stops, "\n".join(lines)


def test_a_ready_cluster_passes_in_silence(world):
    world.add_group()
    world.add_node("1.33", nodegroup="apps")
    world.add_node("1.31")
    world.add_proxy("v1.31.0-eksbuild.1")
    world.addons["acme"] = BOTH
    assert guard() == (False, "")


@pytest.mark.parametrize(
    ("status", "version", "stops", "start"),
    [
        ("ERROR", "1.34", True, "error  upgrade-insight"),
        ("WARNING", "1.34", False, "warning  upgrade-insight"),
        ("UNKNOWN", "1.34", False, "not checked  upgrade-insight"),
        ("ERROR", "1.33", False, ""),
        ("ERROR", "1.35", False, ""),
    ],
)
def test_only_an_error_for_the_target_stops(world, status, version, stops, start):
    world.add_insight(DEPRECATED, status, version)
    stopped, shown = guard()
    assert (stopped, shown.partition("  main")[0]) == (stops, start)


def test_an_error_names_its_cause_and_the_ways_forward(world):
    world.add_insight(DEPRECATED)
    shown = guard()[1]
    assert f"{API} is called by old-operator, last at 2026-01-01 00:00 UTC; use {CALLED['replacedWith']}" in shown
    assert "aws eks start-insights-refresh --cluster-name main --region eu-west-1" in shown
    assert ("30 days" in shown, "force_update_version" in shown, "unused" in shown) == (True, True, False)
    stops, shown = guard(forced=True)
    assert (stops, shown.startswith("warning")) == (False, True)
    assert guard("1.33") == (False, ""), "no upgrade, no insight"


@pytest.mark.parametrize(
    ("denied", "stops", "words"),
    [
        ("list_insights", False, "not checked  upgrade-insight"),
        ("describe_insight", True, "its details were not read"),
        ("list_addons", True, "not checked  version-unsupported"),
        ("describe_subnets", True, "not checked  addresses-exhausted"),
        ("kubernetes", True, "not checked  upgrade-out-of-order"),
    ],
)
def test_a_refused_read_stops_nothing_and_hides_nothing_else(world, denied, stops, words):
    world.denied.add(denied)
    assert guard()[0] is False
    world.add_insight(DEPRECATED)
    stopped, shown = guard()
    assert (stopped, words in shown) == (stops, True)


def test_no_insight_at_all_is_no_all_clear(world):
    world.insights.clear()
    assert guard()[1].startswith("not checked  upgrade-insight  main: EKS has no insight for 1.34 yet")


@pytest.mark.parametrize(
    ("sent", "stops"),
    [
        ({}, True),
        ({"following": ["other"]}, True),
        ({"pins": {"acme": OLD}}, True),
        ({"pins": {"acme": NEW}}, False),
        ({"following": ["acme"]}, False),
    ],
)
def test_an_addon_that_the_same_deploy_moves_does_not_stop_it(world, sent, stops):
    world.addons["acme"] = OLD
    world.add_insight(ADDONS)
    stopped, shown = guard(**sent)
    assert (stopped, f"acme {BOTH} runs on both 1.33 and 1.34" in shown) == (stops, True)


@pytest.mark.parametrize(
    ("cause", "stops", "words"),
    [
        (lambda x: x.add_node("1.30"), True, "Kubelets would trail 1.34"),
        (lambda x: (x.add_group(version="1.30"), x.add_node("1.30", nodegroup="apps")), True, "node group apps"),
        (lambda x: x.add_group(version="1.32"), False, "while node group apps is at 1.32"),
        (lambda x: x.add_node("1.32", compute_type="fargate"), False, "Fargate nodes are older than 1.33"),
        (lambda x: x.add_node("1.30", compute_type="fargate"), True, "restart their pods"),
        (lambda x: x.add_proxy("v1.30.0-minimal-eksbuild.3"), True, "kube-proxy would trail 1.34"),
        (lambda x: x.add_group(amiType="AL2_x86_64"), False, "its AMI type is AL2_x86_64"),
        (lambda x: x.add_node("1.32", "Amazon Linux 2"), False, "Amazon Linux 2 nodes cannot follow"),
        (lambda x: x.addons.update(acme=OLD), False, f"acme {OLD} is not offered for Kubernetes 1.34"),
    ],
)
def test_what_the_upgrade_would_leave_behind(world, cause, stops, words):
    cause(world)
    stopped, shown = guard()
    assert (stopped, words in shown, shown.count("\n  fix:")) == (stops, True, 1)
    assert guard(forced=True)[0] is False


@pytest.mark.parametrize(
    ("free", "stops", "words"),
    [
        ([5, 100], False, ""),
        ([4, 100], True, "needs 5 free addresses in each of two zones"),
        ([4, 100, 100], True, "subnet-0 (a, x): 4 free"),
        ([100, 0, 5], False, ""),
        ([20, 20], False, "EKS adds up to 4 nodes"),
    ],
)
def test_free_addresses(world, free, stops, words):
    world.free = free
    world.add_group()
    stopped, shown = guard()
    assert (stopped, words in shown, bool(shown)) == (stops, True, bool(words))


def applied(folder, *resources, **values):
    """The errors for which `eksready apply` stops."""
    upgraded = cluster(actions=("update",), before={"version": "1.33"}, version="1.34", arn=ARN, **values)
    planned = upgrades.with_readiness(
        read_planned(plan(upgraded, *resources), folder), RepairOptions(MagicMock()), folder
    )
    if planned.review.errors:
        with pytest.raises(EksreadyError, match="Stopped before applying"):
            gate.require_repairable(planned, frozenset())
    return [each.rule for each in planned.review.errors]


def test_apply_stops_likewise(world, tmp_path):
    def acme(version, action="update"):
        return addon("acme", {}, actions=(action,), before={"addon_version": OLD}, addon_version=version)

    world.addons["acme"] = OLD
    world.add_insight(ADDONS)
    assert applied(tmp_path) == applied(tmp_path, acme(OLD, "no-op")) == ["upgrade-insight"]
    assert applied(tmp_path, force_update_version=True) == []
    for cure in (acme(NEW), acme(UNKNOWN), acme(OLD, "delete")):
        assert applied(tmp_path, cure) == []
    world.denied.add("describe_cluster")
    assert applied(tmp_path) == []
    world.denied.clear()
    entry = 'rule = "upgrade-insight"\naddress = "*"\nreason = "Known."'
    (tmp_path / "eksready.suppressions.toml").write_text(f"schema_version = 1\n[[suppress]]\n{entry}\n")
    assert applied(tmp_path) == []


@pytest.fixture
def doctor(world, monkeypatch):
    """The world has no nodes or DNS, so the diagnosis that comes with readiness is left out."""
    monkeypatch.setattr(examination, "diagnose", lambda _: Report())
    return lambda *arguments: run("doctor", *arguments)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("which", ["main", "--all"])
def test_doctor_answers_ahead_of_time(world, doctor, which, format):
    ready = doctor(which, "--upgrade-to=1.34", f"--format={format}")
    assert (ready.exit_code, "ready for Kubernetes 1.34" in ready.output.replace("`", "")) == (0, True)
    world.add_insight(DEPRECATED)
    blocked = doctor(which, "--upgrade-to=1.34", f"--format={format}")
    assert (blocked.exit_code, "old-operator" in blocked.output, "main is ready" in blocked.output) == (1, True, False)
    plain = doctor(which, f"--format={format}")
    assert (plain.exit_code, "Deprecated" in plain.output) == (0, False)


def test_doctor_calls_no_cluster_ready_that_it_could_not_check(world, doctor):
    world.denied.add("list_insights")
    assert "Some things were not checked" in doctor("main", "--upgrade-to=1.34").output


def test_doctor_gives_the_way_to_a_distant_version(doctor):
    result = doctor("main", "--upgrade-to=1.36")
    assert (result.exit_code, "1.33 -> 1.34 -> 1.35 -> 1.36" in result.output) == (1, True)
    assert "ready for Kubernetes 1.34" in result.output
    assert only("upgrades.md: would skip").text in result.output


@pytest.mark.parametrize(
    ("which", "version", "status", "words"),
    [
        ("main", "1.33", 2, "at 1.33 already"),
        ("main", "1.32", 2, "would be a downgrade"),
        ("main", "1.43", 2, "Did you mean 1.34?"),
        ("main", "v1.34.2", 2, "Write 1.34"),
        ("main", "", 2, "not a minor version"),
        ("--all", "1.43", 2, "Did you mean 1.34?"),
        ("--all", "1.32", 0, "at 1.33 already"),
    ],
)
def test_doctor_says_what_is_no_upgrade(doctor, which, version, status, words):
    result = doctor(which, f"--upgrade-to={version}")
    assert (result.exit_code, words in result.output) == (status, True)


def test_the_guard_and_doctor_note_extended_support(world, monkeypatch):
    monkeypatch.setenv("TEST_TODAY", "2027-01-02")
    stops, shown = guard()
    assert (stops, shown.startswith("note  extended-support"), "since 2026-12-02" in shown) == (False, True, True)
    assert ("$0.60" in shown, "$" in guard(standard_support_only=True)[1]) == (True, False)
    assert "1.33 has been in extended support since 2026-07-29" in run("doctor", "main").output


def test_an_addon_that_would_stay_behind_is_given_a_version_that_it_can_take_now(world, doctor):
    world.addons["acme"] = OLD
    for shown in (guard()[1], doctor("main", "--upgrade-to=1.34").output):
        assert f"fix: use {BOTH}" in shown
