"""A role that the user brings to an add-on is judged at synth if it is in the stack, and by pre wherever it is."""

import json

import pytest
from cdktf import TerraformVariable
from cdktf_cdktf_provider_aws.iam_role import IamRole

from tests.constructs.synth import ROLE

EBS = "aws-ebs-csi-driver"


def pod_identity(_cluster, *, healthy):
    actions = ["sts:AssumeRole", *["sts:TagSession"] * healthy]
    return {"Effect": "Allow", "Principal": {"Service": "pods.eks.amazonaws.com"}, "Action": actions}


def irsa(cluster, *, healthy):
    subject = "system:serviceaccount:kube-system:ebs-csi-controller" + "-sa" * healthy
    return {
        "Effect": "Allow",
        "Principal": {"Federated": cluster.oidc_provider_arn},
        "Action": "sts:AssumeRoleWithWebIdentity",
        "Condition": {"StringEquals": {f"{cluster.resource.id}:sub": subject}},
    }


@pytest.mark.parametrize("healthy", [False, True])
@pytest.mark.parametrize(("trust", "words"), [(pod_identity, "sts:TagSession"), (irsa, "ebs-csi-controller,")])
def test_its_trust_policy_has_to_admit_the_pods(stack, trust, words, healthy):
    cluster = stack.cluster()
    cluster.add_node_group("apps")
    role = IamRole(stack, "mine", assume_role_policy=json.dumps({"Statement": [trust(cluster, healthy=healthy)]}))
    cluster.add_addon(EBS, role=role, identity=trust.__name__.replace("_", "-"))
    if healthy:
        assert roles_for_pre(stack.synth()) == ["${aws_iam_role.mine.arn}"]
    else:
        with pytest.raises(Exception, match=f"(?s)identity-missing.*{words}"):
            stack.synth()


def roles_for_pre(output):
    specs = (each for name, each in output.json["locals"].items() if "pre_spec" in name)
    return [each["role"] for spec in specs for each in spec["addons"] if "role" in each]


@pytest.mark.parametrize("is_variable", [False, True])
def test_pre_is_told_an_arn_that_cannot_be_sensitive(stack, is_variable):
    cluster = stack.cluster()
    cluster.add_node_group("apps")
    cluster.add_addon(EBS, role=TerraformVariable(stack, "role").string_value if is_variable else ROLE)
    assert roles_for_pre(stack.synth()) == ([] if is_variable else [ROLE])
