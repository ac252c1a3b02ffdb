"""The shipped instance types, and the rules that rest on them."""

import pytest

from eksready.analysis import slips
from eksready.catalogue import facts, instances
from eksready.model.unknown import Unknown
from refresh import instances as refresh
from refresh.output import text_of
from tests.check.builders import GROUP, UNKNOWN, addon, cluster, group, raised, report_of, resource

TEMPLATE, SCALING = "aws_launch_template.nodes", "aws_autoscaling_group.own"
WARNING = {"warning instance-type-unknown"}


def test_the_table_is_what_the_script_makes():
    assert (facts.FOLDER / "instances.json").read_text() == text_of(refresh.tables()["instances"])


@pytest.mark.parametrize(
    ("name", "architecture", "nitro", "accelerator", "efa", "pods", "cards"),
    [
        # The limits are those of misc/eni-max-pods.txt in aws/amazon-vpc-cni-k8s.
        ("t3.micro", "amd64", True, "", False, 4, 1),
        ("t3a.small", "amd64", True, "", False, 8, 1),
        ("t2.large", "amd64", False, "", False, 35, 1),
        ("m7g.large", "arm64", True, "", False, 29, 1),
        ("m5.metal", "amd64", True, "", False, 737, 1),
        ("g5g.xlarge", "arm64", True, "nvidia", False, 58, 1),
        ("p5.48xlarge", "amd64", True, "nvidia", True, 100, 32),
        ("inf2.xlarge", "amd64", True, "neuron", False, 58, 1),
    ],
)
def test_a_listed_type(name, architecture, nitro, accelerator, efa, pods, cards):
    kind = instances.describe(name)
    assert (kind.listed, kind.architecture, kind.nitro, kind.accelerator_kind) == (
        True,
        architecture,
        nitro,
        accelerator,
    )
    assert (kind.efa, kind.max_pods, kind.network_cards) == (efa, pods, cards)


@pytest.mark.parametrize(
    ("name", "listed", "architecture", "nitro", "accelerator"),
    [("m12g.large", False, "arm64", True, ""), ("p3.2xlarge", True, "amd64", False, "nvidia")],
)
def test_a_type_that_is_not_described_is_judged_by_its_name(name, listed, architecture, nitro, accelerator):
    kind = instances.describe(name)
    assert (kind.listed, kind.architecture, kind.nitro, kind.accelerator_kind) == (
        listed,
        architecture,
        nitro,
        accelerator,
    )
    assert isinstance(kind.max_pods, Unknown)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("m6i.lage", "m6i.large"),
        ("m6i.xlagre", "m6i.xlarge"),
        ("m6i.2xl", "m6i.2xlarge"),
        ("M6i.Large", "m6i.large"),
        ("m6i-large", "m6i.large"),
        ("t3.meduim", "t3.medium"),
        ("m6i.medium", "m6i.large"),
        ("m6i.meduim", "m6i.large"),
        ("m7g.24xlarge", "m7g.16xlarge"),
        ("mi6.large", "m6i.large"),
        ("db.r5.large", "r5.large"),
        ("n2-standard-4", ""),
        ("", ""),
    ],
)
def test_the_likely_meaning(written, meant):
    assert slips.instance_type(written) == meant


def _with_template(name, was=None, **change):
    template = resource(TEMPLATE, instance_type=name, **({"actions": ("update",), "before": was} if was else {}))
    own = {"instance_types": [], "launch_template": [{"version": "1"}], "refers": {"launch_template": TEMPLATE}}
    return [template, group(**own, **change)]


def _scaling_group(name):
    tag = {"key": "kubernetes.io/cluster/main", "value": "owned", "propagate_at_launch": True}
    mixed = [{"launch_template": [{"override": [{"instance_type": "m6i.large"}, {"instance_type": name}]}]}]
    return resource(SCALING, name="own", min_size=1, max_size=2, tag=[tag], mixed_instances_policy=mixed)


NEWER = {"instance_types": ["m12i.large"]}
REPLACED = ("create", "delete")
CASES = {
    "a slip": ([group(instance_types=["m6i.large", "m6i.lage"])], True),
    "listed": ([group(instance_types=["m6i.large", "p3.2xlarge"])], False),
    "known after apply": ([group(instance_types=UNKNOWN)], False),
    "kept": ([group(**NEWER, actions=("no-op",))], False),
    "replaced, of the same type": ([group(**NEWER, actions=REPLACED)], False),
    "replaced, of another": ([group(**NEWER, actions=REPLACED, before={"instance_types": ["m6i.large"]})], True),
    "another group has it": ([group(**NEWER, actions=("no-op",)), group("aws_eks_node_group.more", **NEWER)], False),
    "in a template": (_with_template("m6i.lage"), True),
    "in a template that no group could use": (_with_template("m6i.lage", {"instance_type": "m6i.lage"}), True),
    "changed in a template": (_with_template("m6i.lage", {"instance_type": "m6i.large"}, actions=("update",)), True),
    "kept in a template": (_with_template("m12i.large", {"instance_type": "m12i.large"}, actions=("update",)), False),
    "in an Auto Scaling group": ([_scaling_group("m6i.lage")], True),
}


@pytest.mark.parametrize("case", CASES)
def test_an_unknown_type_in_a_plan(case):
    resources, is_reported = CASES[case]
    assert (raised(report_of(cluster(), *resources)) >= WARNING) == is_reported


def test_the_warning_names_the_nearest_type_and_the_date():
    (finding,) = report_of(cluster(), group(instance_types=["m6i.lage"])).findings
    assert (finding.subject, finding.message.endswith("Did you mean m6i.large?")) == (GROUP, True)
    assert instances.listed_on() in finding.evidence[0]


@pytest.mark.parametrize(
    ("name", "replicas", "is_reported"),
    [("m7g.medium", 7, True), ("m7g.medium", 6, False), ("t3.medium", 16, True), ("m12i.medium", 99, False)],
)
def test_pod_slots_are_those_of_the_type(name, replicas, is_reported):
    report = report_of(
        cluster(bootstrap_self_managed_addons=True),
        group(size=1, instance_types=[name]),
        addon(values={"replicaCount": replicas}),
    )
    assert ("warning too-few-pod-slots" in raised(report)) == is_reported


@pytest.mark.parametrize(("name", "fits"), [("c4.large", False), ("x2gd.large", True)])
def test_placement_goes_by_the_real_size(name, fits):
    values = {"resources": {"requests": {"memory": "6Gi"}}}
    report = report_of(cluster(), group(instance_types=[name]), addon(values=values))
    assert ("error addon-unschedulable" in raised(report)) != fits
    assert not [each for each in report.not_checked if each.rule == "addon-unschedulable"]
