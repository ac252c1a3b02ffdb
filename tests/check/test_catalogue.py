"""What the catalogue says of managed policies and of pod labels."""

import json

import pytest
from moto.iam.aws_managed_policies import aws_managed_policies_data

from eksready.analysis import iam
from eksready.catalogue import CATALOGUE, policies
from eksready.model.iam import Role
from tests.check.builders import addon, cluster, raised, report_of, resource

PUBLISHED = json.loads(aws_managed_policies_data)
ASKED = {
    *policies.CLUSTER_ROLE,
    *policies.NODE_ROLE,
    *(action for traits in CATALOGUE.values() for action in (*traits.actions, *traits.ipv6_actions)),
}


@pytest.mark.parametrize("name", policies.MANAGED)
def test_a_managed_policy_allows_what_its_text_does(name):
    listed, published = Role("r", managed=(name,)), Role("r", (PUBLISHED[name]["Document"],))
    assert {x for x in ASKED if iam.allows(listed, x)} == {x for x in ASKED if iam.allows(published, x)}


@pytest.mark.parametrize(("pod_labels", "expected"), [({}, {"error addon-unschedulable"}), ({"app": "web"}, set())])
def test_a_fargate_selector_needs_a_label_that_coredns_has(pod_labels, expected):
    address, selector = "aws_eks_fargate_profile.a", [{"namespace": "kube-system", "labels": {"app": "web"}}]
    profile = resource(address, cluster_name="main", selector=selector)
    coredns = addon(values={"computeType": "Fargate", "podLabels": pod_labels}, after=[address])
    assert raised(report_of(cluster(), profile, coredns)) == expected
