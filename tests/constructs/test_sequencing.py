import pytest
from cdktf import TerraformResource
from cdktf_cdktf_provider_aws.provider import AwsProvider, AwsProviderAssumeRole

from eksready_cdktf import Cluster
from tests.constructs.synth import POLICY, ROLE, Stack

EARLY = ("eks-pod-identity-agent", "vpc-cni", "kube-proxy")


def release(stack, id, *after):
    return TerraformResource(stack, id, terraform_resource_type="terraform_data", depends_on=list(after))


def test_waves_are_edges_with_the_guard_around_them(stack):
    cluster = stack.cluster()
    cluster.add_addon("adot")
    cluster.add_addon("cert-manager")
    cluster.add_addon("not-in-the-catalogue")
    compute = [
        cluster.add_node_group("a").resource,
        cluster.add_self_managed_group("b").resource,
        cluster.add_fargate_profile("c", namespaces=["jobs"]).resource,
    ]
    output = stack.synth()
    assert output.waits(compute[0], "before-compute-watch")
    assert output.spec("nodes-a-rollout")["node_addons"] == sorted(EARLY)
    for each in compute[1:]:
        assert all(output.address_of(name) in output[each]["depends_on"] for name in EARLY)
    for each in compute:
        for name in ("coredns", "not-in-the-catalogue"):
            assert output.address_of(each) in output.addons[name]["depends_on"]
    assert output.waits("vpc-cni", "eks-pod-identity-agent")
    assert output.waits("adot", "after-compute-2-pre") and output.waits("after-compute-2-pre", "cert-manager")
    assert output.waits("after-compute-1-watch", "after-compute-1-pre")
    assert not output.waits("after-compute-1-watch", "coredns")
    assert output.waits("after-compute-1-post", "coredns")
    first = [name for name, body in output.resources.items() if "create_before_destroy" in body.get("lifecycle", {})]
    assert output.address_of(compute[0]) in first
    assert not any(output.waits(each, name) for each in first for name in output.addons), "it would spread to them"
    assert str(stack.folder) not in str(output.resources)


def test_addons_can_wait_for_releases_that_wait_for_addons(stack):
    cluster = stack.cluster()
    cluster.add_node_group("main")
    first = release(stack, "first", cluster.ready)
    certificates = cluster.add_addon("cert-manager", after=[first])
    second = release(stack, "second", certificates.resource)
    cluster.add_addon("metrics-server", after=[second])
    cluster.add_addon("adot")
    output = stack.synth()
    assert output.waits(first, "after-compute-1-post")
    assert output.waits("addon-cert-manager-pre", first)
    assert output.waits("addon-metrics-server-pre", second)
    assert output.waits("addon-adot-pre", "cert-manager")
    assert not output.waits("coredns", first)


def test_an_aliased_provider_reaches_every_resource_and_the_guard(stack):
    role = AwsProviderAssumeRole(role_arn=ROLE, session_name="deploy", policy='{"a": 1}', policy_arns=[POLICY])
    provider = AwsProvider(stack, "other", alias="other", region="eu-west-1", profile="ops", assume_role=[role])
    cluster = stack.cluster(vpc=None, provider=provider, deny_repairs=["restart-pods"])
    cluster.add_node_group("main", system=True)
    cluster.add_karpenter()
    cluster.add_addon("external-dns", identity="irsa")
    cluster.add_outputs()
    args = cluster.kubernetes.exec["args"]
    output = stack.synth()
    for section in ("resource", "data"):
        for kind, bodies in output.json[section].items():
            expected = None if kind == "terraform_data" else "aws.other"
            assert {each.get("provider") for each in bodies.values()} == {expected}, kind
    given = output.spec("before-compute-pre")
    assert given["aws"]["profile"] == "ops"
    assert [(each["arn"], each["session_name"]) for each in given["aws"]["assume_role"]] == [(ROLE, "deploy")]
    assert [(each["policy"], each["policy_arns"]) for each in given["aws"]["assume_role"]] == [('{"a": 1}', [POLICY])]
    assert given["repairs"] == {"allow": [], "deny": ["restart-pods"]}
    assert output.json["output"]["kubeconfig_command"]["value"].endswith(f"--profile ops --role-arn {ROLE}")
    assert args[:2] == ["eks", "get-token"] and args[-2:] == ["--role-arn", ROLE]


def test_keys_in_the_provider_are_not_passed_on(tmp_path):
    stack = Stack(tmp_path, access_key="AKIAEXAMPLE", secret_key="hush")
    Cluster.from_name(stack, "old", name="old").add_addon("coredns")
    output = stack.synth()
    assert "hush" not in str(output.resources)
    assert ["cannot follow the AWS provider's access_key" in each for each in output.warnings] == [True]


def test_a_repair_that_does_not_exist_is_refused(stack):
    with pytest.raises(ValueError, match="'reboot' is not a repair"):
        Cluster.from_name(stack, "old", name="old", allow_repairs=["reboot"])


def test_a_second_synth_changes_nothing(stack):
    cluster = stack.cluster(tags={"team": "web"})
    cluster.add_fargate_profile("all", namespaces=["*"])
    cluster.add_addon("external-dns")
    cluster.add_karpenter()
    assert stack.synth().json == stack.synth().json
