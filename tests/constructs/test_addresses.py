"""Addresses are public: one that changes destroys a user's resource."""

from pathlib import Path

import pytest
from cdktf import TerraformVariable

from tests.constructs.synth import APPS, ROLE, SYSTEM, Stack

PARTS = {
    "system": lambda cluster: cluster.add_node_group("system", taints=[SYSTEM], system=True),
    "apps": lambda cluster: cluster.add_node_group("apps", taints=[APPS]),
    "batch": lambda cluster: cluster.add_self_managed_group("batch", taints=[APPS]),
    "jobs": lambda cluster: cluster.add_fargate_profile("jobs", namespaces=["jobs"]),
    "ebs": lambda cluster: cluster.add_addon("aws-ebs-csi-driver", identity="irsa"),
    "adot": lambda cluster: cluster.add_addon("adot"),
    "cert-manager": lambda cluster: cluster.add_addon("cert-manager"),
    "karpenter": lambda cluster: cluster.add_karpenter(),
    "viewers": lambda cluster: cluster.add_access_entry("viewers", principal=ROLE, policies=["AmazonEKSViewPolicy"]),
    "vpn": lambda cluster: cluster.add_ingress_rule("vpn", cidr="10.9.0.0/16"),
}


def build(folder, parts, **options):
    stack = Stack(folder)
    cluster = stack.cluster(**options)
    for name in parts:
        PARTS[name](cluster)
    return stack.synth()


def arguments(output):
    """All that Terraform compares. A change of edges alone replaces nothing."""
    resources = {
        name: {key: value for key, value in body.items() if key != "depends_on"}
        for name, body in output.resources.items()
        if not name.startswith("terraform_data.")
    }
    return resources | {name: value for name, value in output.locals.items() if "_guard_" not in name}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return build(tmp_path_factory.mktemp("whole"), PARTS)


def test_the_addresses_are_pinned(tmp_path):
    output = build(tmp_path, PARTS, vpc=None, secrets_key=True, admins=["arn:aws:iam::111122223333:role/admin"])
    assert sorted(output.resources) == Path(__file__).with_name("addresses.txt").read_text().split()


def test_the_order_of_calls_changes_nothing(tmp_path, whole):
    other = build(tmp_path, reversed(PARTS))
    assert (other.resources, other.locals) == (whole.resources, whole.locals)


@pytest.mark.parametrize("part", ["apps", "batch", "ebs", "cert-manager"])
def test_adding_or_removing_a_part_changes_no_other(tmp_path, whole, part):
    fewer, everything = arguments(build(tmp_path, [each for each in PARTS if each != part])), arguments(whole)
    assert fewer == {name: everything[name] for name in fewer}
    gone = everything.keys() - fewer.keys()
    assert gone and all(part in name or "oidc" in name for name in gone)


def test_tokens_in_a_list_keep_their_addresses_when_reordered(tmp_path):
    def resources(names):
        stack = Stack(tmp_path / names[0])
        arns = [TerraformVariable(stack, name, type="string").string_value for name in names]
        stack.cluster(admins=arns, node_policy_arns=arns).add_node_group("main")
        return arguments(stack.synth())

    assert resources(["a", "b"]) == resources(["b", "a"])
