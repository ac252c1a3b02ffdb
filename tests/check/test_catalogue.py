"""What the catalogue says of managed policies and of add-ons, and that what it does not know raises no error."""

import json
from functools import reduce
from operator import getitem

import pytest
from moto.iam.aws_managed_policies import aws_managed_policies_data

from eksready.analysis import stopped
from eksready.analysis.trust import rights
from eksready.catalogue import CATALOGUE, facts, policies
from eksready.catalogue.traits import version_key
from eksready.model.addons import Addon, AddonStatus
from eksready.model.iam import Role
from eksready.model.installations import DAEMON_SET, HealthIssue, Workload
from eksready.model.scheduling import PodSpec
from eksready.model.unknown import Unknown
from tests.check.builders import TAINTS, addon, cluster, group, raised, report_of, resource
from tests.support.models import NOW

PUBLISHED = json.loads(aws_managed_policies_data)
ASKED = {
    *policies.CLUSTER_ROLE,
    *policies.NODE_ROLE,
    *(action for traits in CATALOGUE.values() for action in (*traits.actions, *traits.ipv6_actions)),
    "iam:CreateRole",
}
ON_HYPERPOD = [name for name in CATALOGUE if "hyperpod" in name]


@pytest.mark.parametrize("name", facts.table("policies").rows)
def test_a_managed_policy_allows_what_its_text_does(name):
    listed, published = Role("r", managed=(name,)), Role("r", (PUBLISHED[name]["Document"],))
    assert {x for x in ASKED if rights.allows(listed, x)} == {x for x in ASKED if rights.allows(published, x)}


def test_a_policy_that_the_facts_lack_may_allow_anything():
    assert isinstance(rights.allows(Role("r", managed=("AmazonDynamoDBFullAccess",)), "ec2:CreateVolume"), Unknown)


@pytest.mark.parametrize("name", [name for name, traits in CATALOGUE.items() if traits.policies])
def test_an_addons_policies_have_their_paths_and_allow_what_it_needs(name):
    traits = CATALOGUE[name]
    names = tuple(each.rpartition("/")[2] for each in traits.policies)
    assert [policies.managed(each).path + each for each in names] == [f"/{each}" for each in traits.policies]
    assert rights.missing(Role("r", managed=names), traits.actions) == ()


def recorded_settings(data, name, prefix):
    """By version, oldest first, the schemas of the keys under a prefix."""
    for path in sorted((data / "addons" / name / "configurations").iterdir(), key=lambda x: version_key(x.stem)):
        root = json.loads(path.read_text())

        def resolved(schema, root=root):
            while "$ref" in schema:
                schema = reduce(getitem, schema["$ref"].split("/")[1:], root)
            return schema

        found = resolved(root).get("properties", {})
        for key in prefix:
            found = resolved(found.get(key, {})).get("properties", {})
        yield path.stem, {key: resolved(each) for key, each in found.items()}


def test_it_has_every_recorded_addon_in_its_namespace(recorded_data):
    listings = (json.loads(path.read_text()) for path in recorded_data.glob("addons/*/addon.json"))
    assert {x.name: x.namespace for x in CATALOGUE.values()} == {
        x["addonName"]: x["defaultNamespace"] for x in listings
    }


@pytest.mark.parametrize("name", CATALOGUE)
def test_its_keys_are_those_of_the_recorded_schemas(recorded_data, name):
    for workload in CATALOGUE[name].workloads:
        settings = dict(recorded_settings(recorded_data, name, workload.prefix))
        with_path = {version for version in settings if workload.tolerations_path(version)}
        assert with_path == {version for version, keys in settings.items() if "tolerations" in keys}, workload.name
        *_, newest = settings.values()
        assert {workload.replicas_key, workload.kind_key} - {""} <= newest.keys()
        assert all(newest[x.key]["default"] == x.number for x in workload.ports or () if x.key)


def placement(name, values=None):
    """What is said of an add-on's placement where every node is tainted."""
    report = report_of(cluster(), group(taint=TAINTS), addon(name, values=values))
    unchecked = (f"unchecked {each.rule}" for each in report.not_checked)
    return {each.split()[0] for each in (*raised(report), *unchecked) if each.endswith("addon-unschedulable")}


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("kube-state-metrics", None, {"error"}),
        ("aws-fsx-csi-driver", None, {"error"}),
        ("aws-privateca-connector-for-kubernetes", None, {"error"}),
        ("amazon-sagemaker-spaces", None, {"warning"}),
        *((name, None, {"unchecked"}) for name in ON_HYPERPOD),
        ("aws-guardduty-agent", None, set()),
        ("fluent-bit", {"tolerations": []}, set()),
        ("fluent-bit", {"kind": "Deployment"}, set()),
        ("fluent-bit", {"kind": "Deployment", "tolerations": []}, {"error"}),
    ],
)
def test_only_known_defaults_make_an_error_of_placement(name, values, expected):
    assert placement(name, values) == expected


@pytest.mark.parametrize(
    ("name", "is_missed"),
    [
        ("aws-guardduty-agent", True),
        ("sriov-network-metrics-exporter", False),
        ("fluent-bit", False),
        ("amazon-sagemaker-hyperpod-taskgovernance", False),
    ],
)
def test_only_a_workload_whose_name_is_known_is_called_missing(name, is_missed):
    def missing(phase, **seen):
        return stopped.missing(Addon(name, "a", status=AddonStatus(phase, "v9.0.0", NOW, **seen)))

    other = Workload(DAEMON_SET, "by-another-name", PodSpec(namespace=CATALOGUE[name].namespace))
    assert bool(missing("ACTIVE", workloads=(other,))) is is_missed
    too_few = (HealthIssue("InsufficientNumberOfReplicas", ""),)
    assert missing("DEGRADED", issues=too_few)


@pytest.mark.parametrize(("pod_labels", "expected"), [({}, {"error addon-unschedulable"}), ({"app": "web"}, set())])
def test_a_fargate_selector_needs_a_label_that_coredns_has(pod_labels, expected):
    address, selector = "aws_eks_fargate_profile.a", [{"namespace": "kube-system", "labels": {"app": "web"}}]
    profile = resource(address, cluster_name="main", selector=selector)
    coredns = addon(values={"computeType": "Fargate", "podLabels": pod_labels}, after=[address])
    assert raised(report_of(cluster(), profile, coredns)) == expected
