"""Add-ons whose default role gives way to whatever the stack gives them."""

import pytest
from cdktf_cdktf_provider_aws import eks_addon, eks_pod_identity_association

from tests.constructs.synth import POLICY, ROLE

FSX, ACCOUNT = "aws-fsx-csi-driver", "fsx-csi-controller-sa"


@pytest.fixture
def cluster(stack):
    cluster = stack.cluster()
    cluster.add_node_group("apps")
    return cluster


@pytest.mark.parametrize(("arns", "expected"), [(None, {"AmazonFSxFullAccess"}), ([POLICY], {"extra"})])
def test_a_policy_of_your_own_takes_the_place_of_the_catalogues(stack, cluster, arns, expected):
    addon = cluster.add_addon(FSX, policy_arns=arns)
    output = stack.synth()
    assert output.policies(addon.role) == expected
    assert [each["service_account"] for each in output[addon.resource]["pod_identity_association"]] == [ACCOUNT]


@pytest.mark.parametrize("spelling", ["text", "name", "id", "another cluster"])
def test_a_service_account_gets_no_second_association(stack, cluster, spelling):
    addon = cluster.add_addon(FSX)
    name = {"text": "main", "name": cluster.resource.name, "id": cluster.resource.id}.get(spelling, "other")
    eks_pod_identity_association.EksPodIdentityAssociation(
        stack, "mine", cluster_name=name, namespace="kube-system", service_account=ACCOUNT, role_arn=ROLE
    )
    output = stack.synth()
    assert ("pod_identity_association" in output[addon.resource]) is (spelling == "another cluster")
    assert [each for each in output.warnings if "identity-missing" in each] == []


def test_a_role_that_is_set_on_the_resource_stays(stack, cluster):
    irsa, associated = cluster.add_addon(FSX), cluster.add_addon("aws-network-flow-monitoring-agent")
    irsa.resource.service_account_role_arn = ROLE
    mine = eks_addon.EksAddonPodIdentityAssociation(role_arn=ROLE, service_account="mine")
    associated.resource.put_pod_identity_association([mine])
    output = stack.synth()
    assert "pod_identity_association" not in output[irsa.resource]
    assert output[associated.resource]["pod_identity_association"] == [{"role_arn": ROLE, "service_account": "mine"}]
