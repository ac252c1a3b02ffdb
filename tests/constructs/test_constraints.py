"""EKS's constraints hold at synth for whatever is in the stack, whoever wrote it."""

import pytest
from cdktf import Aspects, TerraformVariable
from cdktf_cdktf_provider_aws.eks_access_entry import EksAccessEntry
from cdktf_cdktf_provider_aws.eks_node_group import EksNodeGroup

from eksready_cdktf import GuardAddons, Taint
from tests.constructs.synth import ROLE


def test_an_override_is_judged_as_it_will_be_written(stack):
    group = stack.cluster().add_node_group("main")
    group.resource.add_override("disk_size", 80)
    group.launch_template.add_override("iam_instance_profile", {"name": "mine"})
    with pytest.raises(RuntimeError, match=r"(?s)request-refused.*a disk_size.*iam_instance_profile"):
        stack.synth()


def test_the_users_own_resources_are_held_to_ours(stack):
    cluster = stack.cluster(admins=[ROLE])
    cluster.add_node_group("main")
    EksAccessEntry(stack, "again", cluster_name=cluster.resource.name, principal_arn=ROLE)
    with pytest.raises(RuntimeError, match="given access twice"):
        stack.synth()


def test_a_stack_without_our_constructs_is_judged_through_the_aspect(stack):
    sizes = {"min_size": 1, "desired_size": 1, "max_size": 1}
    usual = {"cluster_name": "main", "node_role_arn": ROLE, "subnet_ids": ["subnet-a"], "scaling_config": sizes}
    EksNodeGroup(stack, "arm", instance_types=["m7g.large"], **usual)
    Aspects.of(stack).add(GuardAddons())
    with pytest.raises(RuntimeError, match="use AL2023_ARM_64_STANDARD"):
        stack.synth()


def test_a_release_of_another_version_and_the_cnis_settings(stack):
    cluster = stack.cluster(version="1.36")
    cluster.add_node_group("main", release_version="1.35.2-20260301")
    cluster.add_addon("vpc-cni", configuration={"env": {"AWS_VPC_K8S_CNI_VETHPREFIX": "eth"}})
    with pytest.raises(RuntimeError, match=r"(?s)is for Kubernetes 1\.35.*VETHPREFIX"):
        stack.synth()


def test_tokens_raise_no_alarm(stack):
    text = TerraformVariable(stack, "text").string_value
    size = TerraformVariable(stack, "size", type="number").number_value
    cluster = stack.cluster(public_access_cidrs=[text], service_cidr=text, admins=[text])
    options = {"labels": {text: text, "a": text}, "taints": [Taint(text, text)], "min_size": size, "max_size": 1}
    cluster.add_node_group("a", release_version=text, **options)
    cluster.add_self_managed_group("b", **options)
    cluster.add_fargate_profile("c", namespaces=[text], labels={"a": text})
    cluster.add_addon("vpc-cni", configuration={"env": {"AWS_VPC_ENI_MTU": text}})
    assert [each for each in stack.synth().warnings if "refuse" in each] == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": {"node-role.kubernetes.io/worker": ""}}, "is reserved"),
        ({"taints": [Taint("a", "1"), Taint("a", "2")]}, "same key and effect"),
        ({"min_size": 3, "desired_size": 2, "max_size": 4}, "above its desired_size"),
    ],
)
def test_a_self_managed_group_is_refused_at_the_call(stack, options, message):
    with pytest.raises(ValueError, match=message):
        stack.cluster().add_self_managed_group("main", **options)
