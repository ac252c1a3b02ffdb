from datetime import timedelta

import pytest
from cdktf import TerraformOutput, TerraformVariable

from eksready.model.configuration import lookup
from eksready_cdktf import Cluster, Taint, Timeouts
from tests.constructs.synth import APPS, CRITICAL, POLICY, ROLE, SYSTEM, Stack, toleration

PREFIXES = {
    "coredns": [()],
    "aws-ebs-csi-driver": [("controller",)],
    "aws-efs-csi-driver": [("controller",)],
    "snapshot-controller": [()],
    "metrics-server": [()],
    "cert-manager": [(), ("webhook",), ("cainjector",)],
    "external-dns": [()],
    "amazon-cloudwatch-observability": [("manager",)],
    "adot": [()],
    "aws-mountpoint-s3-csi-driver": [("controller",)],
}
WITHOUT_DEFAULTS = ("amazon-cloudwatch-observability", "adot", "aws-mountpoint-s3-csi-driver")


@pytest.fixture(scope="module")
def tainted(tmp_path_factory):
    stack = Stack(tmp_path_factory.mktemp("tainted"))
    cluster = stack.cluster()
    cluster.add_node_group("apps", taints=[APPS])
    for name in PREFIXES:
        cluster.add_addon(name)
    return stack.synth()


@pytest.mark.parametrize("name", PREFIXES)
def test_tolerations_go_to_each_workloads_path_before_its_defaults(tainted, name):
    for prefix in PREFIXES[name]:
        ours, *defaults = lookup(tainted.values(name), (*prefix, "tolerations"))
        assert ours == toleration(APPS)
        assert defaults == [] if name in WITHOUT_DEFAULTS else CRITICAL in defaults


def test_daemon_sets_are_left_as_they_are(tainted):
    assert tainted.values("vpc-cni") is None
    assert "node" not in tainted.values("aws-ebs-csi-driver")
    (warning,) = tainted.warnings
    assert "aws-mountpoint-s3-csi-driver may not be able to call AWS" in warning


def test_core_addons_and_those_that_hold_data_are_preserved(tainted):
    preserved = {name for name, body in tainted.addons.items() if body.get("preserve")}
    drivers = {f"aws-{storage}-csi-driver" for storage in ("ebs", "efs", "mountpoint-s3")}
    core = {"coredns", "vpc-cni", "kube-proxy", "eks-pod-identity-agent"}
    assert preserved == {*core, *drivers, "cert-manager", "snapshot-controller"}


def test_the_system_group_is_chosen_among_different_groups(stack):
    cluster = stack.cluster()
    cluster.add_node_group("apps", taints=[APPS])
    cluster.add_self_managed_group("system", taints=[SYSTEM], system=True)
    tolerations = stack.synth().values("coredns")["tolerations"]
    assert toleration(SYSTEM) in tolerations and toleration(APPS) not in tolerations


def test_nothing_is_derived_when_a_group_takes_the_pods(stack):
    cluster = stack.cluster()
    cluster.add_node_group("tainted", taints=[SYSTEM])
    cluster.add_node_group("open")
    assert stack.synth().values("coredns") is None


def test_on_fargate_coredns_is_moved_and_roles_use_irsa(stack):
    cluster = stack.cluster()
    cluster.add_node_group("gpu", taints=[APPS])
    cluster.add_fargate_profile("system", namespaces=["kube-*", "external-dns"])
    dns = cluster.add_addon("external-dns")
    output = stack.synth()
    assert output.values("coredns") == {"computeType": "Fargate"}
    assert "pod_identity_association" not in output[dns.resource]
    assert output[dns.resource]["service_account_role_arn"].endswith(".arn}")
    claims = {key[-3:]: value for key, value in output.trust(dns.role)["Condition"]["StringEquals"].items()}
    assert claims == {"aud": "sts.amazonaws.com", "sub": "system:serviceaccount:external-dns:external-dns"}
    assert "pod_identity_association" in output.addons["vpc-cni"]
    identities = {each["name"]: each["identity"] for each in output.spec("after-compute-1-pre")["addons"]}
    assert identities["external-dns"] == "irsa"
    assert output.warnings == []


def test_roles_get_extra_policies_and_one_that_is_brought_gets_none(stack):
    cluster = stack.cluster()
    cluster.add_node_group("main")
    statement = {"Effect": "Allow", "Action": "s3:*", "Resource": "arn:aws:s3:::home/${aws:username}"}
    ebs = cluster.add_addon("aws-ebs-csi-driver", policy_arns=[POLICY], policy_statements=[statement])
    efs = cluster.add_addon("aws-efs-csi-driver", role=ROLE)
    output = stack.synth()
    assert output.policies(ebs.role) == {"AmazonEBSCSIDriverPolicy", "extra"}
    assert output.statements(ebs.role)[0]["Resource"] == "arn:aws:s3:::home/$${aws:username}"
    assert output.trust(ebs.role)["Principal"] == {"Service": "pods.eks.amazonaws.com"}
    assert output.trust(ebs.role)["Action"] == ["sts:AssumeRole", "sts:TagSession"]
    assert efs.role is None
    assert output[efs.resource]["pod_identity_association"] == [
        {"role_arn": ROLE, "service_account": "efs-csi-controller-sa"}
    ]
    assert output.all("aws_iam_openid_connect_provider") == []


def test_irsa_on_an_existing_cluster_looks_up_its_provider(stack):
    addon = Cluster.from_name(stack, "old", name="old").add_addon("aws-ebs-csi-driver", identity="irsa")
    output = stack.synth()
    assert output.trust(addon.role)["Principal"]["Federated"].startswith("${data.aws_iam_openid_connect_provider.")
    assert output[addon.resource]["resolve_conflicts_on_create"] == "NONE"


@pytest.mark.parametrize(
    ("make", "made"),
    [
        (lambda stack: Cluster.from_name(stack, "old", name="old"), False),
        (lambda stack: Cluster.from_name(stack, "old", name="old", create_oidc_provider=True), True),
        (lambda stack: stack.cluster(auto_mode=True), True),
    ],
    ids=["looked-up", "created", "new-cluster"],
)
def test_roles_of_your_own_share_the_oidc_provider_with_addons(stack, make, made):
    cluster = make(stack)
    TerraformOutput(stack, "oidc", value=cluster.oidc_provider_arn)
    addon = cluster.add_addon("external-dns", identity="irsa")
    output = stack.synth()
    arn = output.json["output"]["oidc"]["value"]
    assert arn == output.trust(addon.role)["Principal"]["Federated"]
    assert arn.startswith("${aws_iam_openid_connect_provider." if made else "${data.aws_iam_openid_connect_provider.")
    providers = output.all("aws_iam_openid_connect_provider")
    assert [each["client_id_list"] for each in providers] == [["sts.amazonaws.com"]] * made


def test_values_are_merged_canonical_and_stay_text(stack):
    cluster = stack.cluster()
    cluster.add_node_group("apps", taints=[APPS])
    own = {"key": "mine", "operator": "Exists"}
    cluster.add_addon("coredns", configuration={"tolerations": [own], "corefile": "ready ${A} %{ if b }"})
    cluster.add_addon("kube-proxy", configuration="mode: ipvs\nipvs:\n  scheduler: rr\n")
    output = stack.synth()
    assert output.addons["kube-proxy"]["configuration_values"] == '{"ipvs":{"scheduler":"rr"},"mode":"ipvs"}'
    assert output.values("coredns")["corefile"] == "ready $${A} %%{ if b }"
    assert output.values("coredns")["tolerations"][:3] == [toleration(APPS), own, CRITICAL]


def test_values_beside_a_token_keep_their_nulls_and_dollar_signs(stack):
    token = TerraformVariable(stack, "v").string_value
    values = {"limits": None, "list": [None], "price": f"${token}", "shell": f"${{A}} {token} $"}
    Cluster.from_name(stack, "old", name="old").add_addon("vendor_x", configuration=values)
    assert stack.synth().values("vendor_x") == {
        "limits": None,
        "list": [None],
        "price": '${"$"}${var.v}',
        "shell": "$${A} ${var.v} $",
    }


def test_a_variable_or_text_cannot_turn_overwriting_on(stack):
    cluster = Cluster.from_name(stack, "old", name="old")
    for value in (TerraformVariable(stack, "overwrite", default=False).boolean_value, "false"):
        with pytest.raises(ValueError, match=r"overwrite_conflicts is .* Write True or False"):
            cluster.add_addon("coredns", overwrite_conflicts=value)
    with pytest.raises(ValueError, match="preserve is 'false'"):
        cluster.add_addon("coredns", preserve="false")


def test_a_secret_reaches_the_addon_and_not_the_guard(stack):
    secret = TerraformVariable(stack, "secret", type="string", sensitive=True).string_value
    cluster = stack.cluster()
    cluster.add_node_group("apps", taints=[APPS])
    cluster.add_addon("external-dns", configuration={"env": [{"name": "plain-secret", "value": secret}]})
    output = stack.synth()
    assert output.values("external-dns")["env"][0]["value"] == "${var.secret}"
    assert output.values("external-dns")["tolerations"][0] == toleration(APPS)
    assert "secret" not in str(output.spec("after-compute-1-pre"))
    assert not any("plain-secret" in str(each) for each in output.all("terraform_data"))


def test_timeouts_come_from_the_addon_then_the_cluster_then_the_catalogue(stack):
    cluster = Cluster.from_name(stack, "old", name="old", timeouts=Timeouts(delete=timedelta(minutes=7)))
    cluster.add_addon("coredns", timeouts=Timeouts(create=timedelta(minutes=50), delete=timedelta(minutes=9)))
    cluster.add_addon("cert-manager")
    addons = stack.synth().addons
    assert addons["coredns"]["timeouts"] == {"create": "50m", "update": "25m", "delete": "9m"}
    assert addons["cert-manager"]["timeouts"] == {"create": "30m", "update": "30m", "delete": "7m"}


def test_a_timeout_shorter_than_a_repair_is_refused(stack):
    with pytest.raises(ValueError, match="Make create longer than 20m"):
        stack.cluster().add_addon("coredns", timeouts=Timeouts(create=timedelta(minutes=5)))


def _different_taints(cluster):
    cluster.add_node_group("apps", taints=[APPS])
    cluster.add_node_group("batch", taints=[Taint("dedicated", "batch")])


def _wrong_selector(cluster):
    cluster.add_node_group("main", labels={"team": "web"})
    cluster.add_addon("coredns", configuration={"nodeSelector": {"team": "data"}})


def _cycle(cluster):
    cluster.add_node_group("main")
    cluster.add_addon("vpc-cni", after=["coredns"])


def _pod_identity_on_fargate(cluster):
    cluster.add_fargate_profile("all", namespaces=["*"])
    cluster.add_addon("external-dns", identity="pod-identity")


@pytest.mark.parametrize(
    ("build", "rule", "fix"),
    [
        (lambda cluster: None, "no-compute", "add_node_group"),
        (_different_taints, "addon-unschedulable", "system=True"),
        (_wrong_selector, "addon-unschedulable", "nodeSelector"),
        (_cycle, "dependency-cycle", "do not order vpc-cni after coredns"),
        (_pod_identity_on_fargate, "fargate-unsupported", "Pod Identity"),
    ],
)
def test_what_cannot_work_fails_at_synth_with_the_fix(stack, build, rule, fix):
    build(stack.cluster())
    with pytest.raises(RuntimeError, match=rf"(?s){rule}.*{fix}"):
        stack.synth()
