"""What is settled with no code: certain failures, near misses, and the plans of public roots."""

import json

import pytest

from eksready.analysis import slips
from eksready.catalogue import CATALOGUE
from eksready.model.addons import Addon, AddonSpec
from eksready.model.marks import GUARD_NODE
from tests.check.builders import (
    ADDON,
    GROUP,
    NODE_POLICIES,
    UNKNOWN,
    addon,
    cluster,
    group,
    raised,
    report_of,
    resource,
    role,
    run,
)

EBS = "aws-ebs-csi-driver"
BARE = cluster(bootstrap_self_managed_addons=False)
ASSOCIATED = {
    "pod_identity_association": [{"role_arn": "arn:aws:iam::1:role/ebs", "service_account": "ebs-csi-controller-sa"}]
}
EBS_ROLE = role("ebs", "AmazonEBSCSIDriverPolicy")
AGENT = addon("eks-pod-identity-agent", address="aws_eks_addon.agent")


def script(**values):
    change, block = resource("terraform_data.script", **values)
    return change, {**block, "provisioners": [{"type": "local-exec"}]}


CERTAIN = {
    "nodes-may-not-join": [BARE, group()],
    "identity-missing": [cluster(), group(), role("n", *NODE_POLICIES), addon(EBS)],
    "prerequisite-not-ready": [cluster(), group(), EBS_ROLE, addon(EBS, **ASSOCIATED)],
}


@pytest.mark.parametrize("rule", CERTAIN)
@pytest.mark.parametrize(
    ("other", "severity"),
    [
        (resource("helm_release.a", chart="metrics-server"), "error"),
        (script(input=GUARD_NODE), "error"),
        (script(), "warning"),
        (resource("helm_release.a", chart="./platform"), "warning"),
        (resource("flux_bootstrap_git.a"), "warning"),
        (resource("kubernetes_annotations.a", metadata=[{"name": "ebs-csi-controller-sa"}]), "warning"),
    ],
)
def test_a_new_cluster_has_only_what_the_plan_gives_it(rule, other, severity):
    assert raised(report_of(*CERTAIN[rule], other)) == {f"{severity} {rule}"}


@pytest.mark.parametrize(
    ("resources", "expected"),
    [
        ([BARE, group(), resource("helm_release.a", chart="cilium", after=[GROUP])], "error ordering-deadlock"),
        (
            [BARE, group(), resource("helm_release.a", chart="cilium", after=[GROUP]), script()],
            "warning ordering-deadlock",
        ),
        ([BARE, group(), resource("helm_release.a", chart="./app", after=[GROUP])], "error nodes-may-not-join"),
        ([BARE, group(), script(after=[GROUP])], "error nodes-may-not-join"),
        ([*CERTAIN["identity-missing"], script(after=[ADDON])], "error identity-missing"),
        (
            [
                cluster(),
                group(),
                addon("adot"),
                resource("helm_release.a", chart="cert-manager", after=[ADDON], values=["installCRDs: true"]),
            ],
            "error ordering-deadlock",
        ),
    ],
)
def test_an_installer_that_waits_for_what_needs_it_is_no_help(resources, expected):
    assert raised(report_of(*resources)) == {expected}


def test_a_cni_with_pod_identity_needs_its_agent_before_the_nodes():
    association = [{"role_arn": "arn:aws:iam::1:role/cni", "service_account": "aws-node"}]
    cni = addon("vpc-cni", after=[], pod_identity_association=association)
    (error,) = report_of(BARE, group(), role("cni", "AmazonEKS_CNI_Policy"), cni, AGENT).errors
    assert (error.rule, error.subject) == ("ordering-deadlock", "aws_eks_addon.agent")


def test_a_role_that_exists_may_have_other_policies():
    change, block = role("n", *NODE_POLICIES)
    change["change"] |= {"actions": ["no-op"], "before": change["change"]["after"]}
    assert raised(report_of(cluster(), group(), (change, block), addon(EBS))) == {"warning identity-missing"}


def test_an_addon_that_can_start_without_a_role_gets_a_warning():
    report = report_of(cluster(), group(), role("n", *NODE_POLICIES), addon("aws-efs-csi-driver"))
    assert raised(report) == {"warning identity-missing"}


@pytest.mark.parametrize(
    ("account", "is_slip"), [("ebs-csi-controller", True), ("efs-csi-controller-sa", False), ("web", False)]
)
def test_an_association_for_nearly_the_right_account_is_pointed_out(account, is_slip):
    association = resource(
        "aws_eks_pod_identity_association.a",
        cluster_name="main",
        namespace="kube-system",
        service_account=account,
        role_arn="arn:aws:iam::1:role/ebs",
    )
    (error,) = report_of(*CERTAIN["identity-missing"], AGENT, EBS_ROLE, association).errors
    assert (f"the role goes to {account}," in error.evidence[0]) is is_slip


def test_an_addon_with_nearly_the_right_name_is_pointed_out():
    (error,) = report_of(BARE, group(), addon("vpc_cni", after=[])).errors
    assert "is the add-on vpc_cni a slip for vpc-cni?" in error.evidence


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("coredns", {"nodeselector": {}}, {"error configuration-misplaced"}),
        (EBS, {"controler": {}}, {"error configuration-misplaced"}),
        ("cert-manager", {"webhook": {"tolerattions": []}}, {"warning configuration-misplaced"}),
        ("coredns", {"podAnnotations": {}, "corefile": ".:53 {\n  ready\n}"}, set()),
    ],
)
def test_a_key_that_is_a_letter_off(name, values, expected):
    assert raised(report_of(cluster(), group(), addon(name, values))) == expected


def test_no_key_of_a_real_schema_is_taken_for_a_slip(recorded_data):
    def keys(schema, root, depth=0):
        while "$ref" in schema:
            schema = root.get("definitions", {}).get(schema["$ref"].rpartition("/")[2], {})
        found = schema.get("properties", {}) if depth < 3 else {}
        return {key: keys(each, root, depth + 1) if isinstance(each, dict) else {} for key, each in found.items()}

    seen = 0
    for name in CATALOGUE:
        for path in (recorded_data / "addons" / name).rglob("*.json"):
            schema = json.loads(path.read_text())
            if isinstance(schema, dict) and (values := keys(schema, schema)):
                seen += 1
                assert slips.misspelt_keys(Addon(name, "a", spec=AddonSpec(configuration=values))) == {}, path
    assert seen > 100


@pytest.mark.parametrize(("local", "is_decided"), [("local.create", True), ("local.tags", False)])
def test_only_a_switch_is_known_to_hide_no_dependency(local, is_decided):
    report = report_of(cluster(), group(), addon(after=[], refers={"tags": local}))
    assert raised(report) == ({"warning addon-unordered"} if is_decided else set())


def test_what_the_cluster_waits_for_is_not_its_nodes():
    own = cluster(refers={"role_arn": "local.role"})
    report = report_of(own, group(), addon(after=[], refers={"cluster_name": "aws_eks_cluster.main.name"}))
    assert [(each.subject, GROUP in each.evidence[0]) for each in report.findings] == [(ADDON, True)]


def test_a_group_at_zero_is_no_alarm_beside_one_whose_taints_are_not_known():
    report = report_of(cluster(), group(taint=UNKNOWN), group("aws_eks_node_group.idle", size=0), addon())
    assert (raised(report), "addon-unschedulable" in {each.rule for each in report.not_checked}) == (set(), True)


def test_a_stack_of_the_constructs_gets_their_python_and_its_line(tmp_path):
    name = "${aws_eks_cluster.c.name}"
    resources = {
        "aws_eks_cluster": {"c": {"name": "c"}},
        "aws_eks_node_group": {"g": {"cluster_name": name, "taint": [{"key": "k", "effect": "NO_SCHEDULE"}]}},
        "terraform_data": {"c_guard_pre": {"depends_on": ["aws_eks_node_group.g"]}},
        "aws_eks_addon": {
            "a": {"cluster_name": name, "addon_name": "coredns", "depends_on": ["terraform_data.c_guard_pre"]}
        },
    }
    (tmp_path / "cdktf.out/stacks/dev").mkdir(parents=True)
    (tmp_path / "cdktf.out/stacks/dev/cdk.tf.json").write_text(json.dumps({"resource": resources}))
    (tmp_path / "cdktf.json").write_text("{}")
    (tmp_path / "main.py").write_text('cluster.add_addon("vpc-cni")\ncluster.add_addon(\n    "coredns")\n')
    finding = json.loads(run("check", tmp_path / "cdktf.out", "--format=json").stdout)["findings"][0]
    assert 'cluster.add_addon("coredns", configuration={' in finding["fix"]
    assert (finding["location"]["path"].endswith("main.py"), finding["location"]["line"]) == (True, 2)


OF_PLACEMENT = (
    "karpenter-mng--no-toleration",
    "fargate-serverless--no-profile",
    "hashicorp--tainted",
    "cloudposse--tainted",
)
HEALTHY = ("karpenter-mng", "fargate-serverless", "stateful", "fully-private-cluster", "hashicorp", "cloudposse")


@pytest.mark.parametrize("name", [*HEALTHY, *OF_PLACEMENT])
def test_a_public_root_gets_its_verdict(recorded_data, name):
    folder = recorded_data.with_name("public")
    expected = json.loads((folder / "expected.json").read_text())[name]
    findings = json.loads(run("check", folder / f"{name}.json", "--format=json").stdout)["findings"]
    # Some of these roots are on a version that EKS has since dropped, which is a warning.
    findings = [x for x in findings if (x["rule"], x["severity"]) != ("kubernetes-unavailable", "warning")]
    loud = [each for each in findings if each["severity"] != "note"]
    assert [each["subject"] for each in loud] == ([] if name in HEALTHY else [expected["subject"]])
    assert all(expected["mention"] in json.dumps(each) for each in loud)
    assert expected["verdict"] != "error" or loud[0]["severity"] == "error"


@pytest.mark.parametrize("names", [("vpc-cni",), ("vpc-cni", "kube-proxy")])
def test_coredns_in_a_bare_cluster_needs_kube_proxy(names):
    early = [addon(name, address=f"aws_eks_addon.early{number}", after=[]) for number, name in enumerate(names)]
    found = raised(report_of(cluster(bootstrap_self_managed_addons=False), group(), addon(), *early))
    assert ("warning networking-missing" in found) is ("kube-proxy" not in names)
