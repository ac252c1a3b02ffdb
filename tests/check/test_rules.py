"""Each kind of failure, beside the nearest plan that must pass."""

import json
from pathlib import Path

import pytest

from eksready.analysis.trust import rights
from eksready.catalogue import CATALOGUE
from eksready.catalogue.traits import PLACEMENT_KEYS
from eksready.model.iam import Role
from eksready.model.unknown import Unknown
from tests.check.builders import (
    ADDON,
    CLUSTER,
    DELETE,
    GROUP,
    KEEP,
    NODE_POLICIES,
    PLANS,
    REPLACE,
    TAINTED,
    TAINTS,
    UNKNOWN,
    UPDATE,
    addon,
    cluster,
    group,
    raised,
    report_of,
    resource,
    role,
    run,
)

EXPECTED = json.loads((PLANS / "expected.json").read_text())
NEW, OLD = [cluster(), group()], [cluster(**KEEP), group(**KEEP)]
EBS, ALL = "aws-ebs-csi-driver", [{"operator": "Exists"}]
AUTO = {
    "compute_config": [{"enabled": True}],
    "storage_config": [{"block_storage": [{"enabled": True}]}],
    "kubernetes_network_config": [{"elastic_load_balancing": [{"enabled": True}]}],
    "access_config": [{"authentication_mode": "API"}],
    "bootstrap_self_managed_addons": False,
}
IPV6 = {"kubernetes_network_config": [{"ip_family": "ipv6"}]}
LATE = {"cluster_name": UNKNOWN, "refers": {"cluster_name": "local.name"}}

ON_DEMAND = {"nodeSelector": {"eks.amazonaws.com/capacityType": "ON_DEMAND"}}
ANNOTATED = {"controller": {"serviceAccount": {"annotations": {"eks.amazonaws.com/role-arn": "arn:aws:iam::1:role/x"}}}}


def ebs(account="ebs-csi-controller-sa", **role_options):
    association = [{"role_arn": "arn:aws:iam::1:role/ebs", "service_account": account}]
    agent = addon("eks-pod-identity-agent", address="aws_eks_addon.agent")
    return [
        *NEW,
        agent,
        addon(EBS, pod_identity_association=association),
        role("ebs", "AmazonEBSCSIDriverPolicy", **role_options),
    ]


CASES = {
    "plain": ([*NEW, addon()], ""),
    "tolerated in YAML": ([cluster(), group(taint=TAINTS), addon(values="tolerations:\n- operator: Exists")], ""),
    "windows": ([cluster(), group(ami_type="WINDOWS_CORE_2022_x86_64"), addon()], "error addon-unschedulable"),
    "selector": ([*NEW, addon(values={"nodeSelector": {"a": "b"}})], "error addon-unschedulable"),
    "selector met": ([cluster(), group(labels={"a": "b"}), addon(values={"nodeSelector": {"a": "b"}})], ""),
    "spot": ([cluster(), group(capacity_type="SPOT"), addon(values=ON_DEMAND)], "error addon-unschedulable"),
    "on demand": ([cluster(), group(capacity_type=UNKNOWN), addon(values=ON_DEMAND)], ""),
    "size": ([*NEW, addon(values={"resources": {"requests": {"cpu": "8"}}})], "error addon-unschedulable"),
    "open group at zero": (
        [cluster(), group(taint=TAINTS), group("aws_eks_node_group.spare", 0), addon()],
        "warning addon-unschedulable",
    ),
    "unknown taints": ([cluster(), group(taint=UNKNOWN), addon()], ""),
    "unknown values": (
        [cluster(), group(taint=TAINTS), addon(refers={"configuration_values": "local.values"})],
        "warning addon-unschedulable",
    ),
    "taint on an old cluster": (
        [cluster(**KEEP), group(taint=TAINTS, before={"taint": []}, **UPDATE), addon(**KEEP)],
        "warning addon-unschedulable",
    ),
    "nothing changes": ([cluster(**KEEP), group(taint=TAINTS, **KEEP), addon(**KEEP)], ""),
    "link through a local": ([cluster(), group(taint=TAINTS, **LATE), addon(**LATE)], "warning addon-unschedulable"),
    "local and two clusters": ([cluster(), cluster("aws_eks_cluster.b", name="b"), group(**LATE), addon()], ""),
    "another cluster's nodes": (
        [cluster(), cluster("aws_eks_cluster.b", name="b"), group(cluster_name="b"), addon()],
        "error no-compute",
    ),
    "scaling group": ([cluster(), resource("aws_autoscaling_group.a"), addon()], ""),
    "bastion": ([cluster(), resource("aws_instance.a", user_data_base64=UNKNOWN), addon()], "error no-compute"),
    "instance with user data from a local": (
        [
            cluster(),
            resource("aws_instance.a", user_data_base64=UNKNOWN, refers={"user_data_base64": "local.script"}),
            addon(),
        ],
        "",
    ),
    "spot instance that joins": (
        [cluster(), resource("aws_spot_instance_request.a", user_data_base64="Ym9vdHN0cmFwLnNo"), addon()],
        "",
    ),
    "auto mode": ([cluster(**AUTO), addon()], "warning auto-mode-redundant"),
    "auto mode and hybrid nodes": (
        [cluster(**AUTO, remote_network_config=[{}]), addon()],
        "",
    ),
    "cni after bootstrapped nodes": ([*NEW, addon("vpc-cni")], ""),
    "cni after nodes, indirectly": (
        [
            cluster(bootstrap_self_managed_addons=False),
            group(),
            resource("time_sleep.a", after=[GROUP]),
            addon("vpc-cni", after=["time_sleep.a"]),
        ],
        "error ordering-deadlock",
    ),
    "no cni": ([cluster(bootstrap_self_managed_addons=False), group()], "error nodes-may-not-join"),
    "cilium": ([cluster(bootstrap_self_managed_addons=False), group(), resource("helm_release.a", chart="cilium")], ""),
    "race": ([*NEW, addon(after=[])], "warning addon-unordered"),
    "edge through a local": ([*NEW, addon(after=[], refers={"tags": "local.tags"})], ""),
    "cert-manager from Helm": (
        [
            *NEW,
            addon("adot"),
            resource("helm_release.a", chart="cert-manager", after=[GROUP], values=["installCRDs: true"]),
        ],
        "",
    ),
    "malformed": ([*NEW, addon(values='{"replicaCount": 2')], "error configuration-invalid"),
    "misplaced": ([*NEW, addon(EBS, {"tolerations": ALL})], "error configuration-misplaced"),
    "corefile": ([*NEW, addon(values={"corefile": ".:53 {\n  # ready\n}"})], "warning corefile-without-ready"),
    "corefile with a slip": ([*NEW, addon(values={"corefile": ".:53 {\n  redy\n}"})], "error corefile-invalid"),
    "corefile cut off": ([*NEW, addon(values={"corefile": ".:53 {\n  ready\n"})], "error corefile-invalid"),
    "corefile with a plugin that a later version may have": (
        [*NEW, addon(values={"corefile": ".:53 {\n  ready\n  teleport\n}"})],
        "warning corefile-invalid",
    ),
    "corefile with ready": ([*NEW, addon(values={"corefile": ".:53 {\n  ready\n}"})], ""),
    "respelled": (
        [*OLD, addon(values={"replicaCount": 3}, before={"configuration_values": "replicaCount: 3"}, **UPDATE)],
        "note configuration-respelled",
    ),
    "conflict": ([*OLD, addon(resolve_conflicts_on_create="NONE")], "warning configuration-conflict"),
    "identity": (ebs(), ""),
    "identity for another account": (ebs("ebs"), "warning identity-missing"),
    "identity with the wrong trust": (ebs(service="ec2.amazonaws.com"), "error identity-missing"),
    "identity by annotation": ([*NEW, role("n", *NODE_POLICIES), addon("aws-efs-csi-driver", ANNOTATED)], ""),
    "identity in unknown values": (
        [
            *NEW,
            role("n", *NODE_POLICIES),
            role("ebs"),
            addon(EBS, refers={"configuration_values": "aws_iam_role.ebs.arn"}),
        ],
        "",
    ),
    "cni policy": ([*NEW, role("n", *NODE_POLICIES), addon("vpc-cni")], ""),
    "cni policy for IPv4": (
        [cluster(**IPV6), group(), role("n", *NODE_POLICIES), addon("vpc-cni")],
        "error identity-missing",
    ),
    "bare cluster role": ([cluster(), role("c")], "warning cluster-role-incomplete"),
    "cluster policy": ([cluster(), role("c", "AmazonEKSClusterPolicy")], ""),
    "skipped version": ([cluster(before={"version": "1.32"}, **UPDATE)], "error upgrade-out-of-order"),
    "next version": ([cluster(before={"version": "1.33"}, **UPDATE), group(version="1.33", **KEEP)], ""),
    "nodes ahead": ([cluster(), group(version="1.35")], "error upgrade-out-of-order"),
    "kube-proxy ahead": ([*NEW, addon("kube-proxy", addon_version="v1.35.0-eksbuild.2")], "error version-unsupported"),
    "AL2": ([cluster(), group(ami_type="AL2_x86_64")], "error ami-unsupported"),
    "AL2 on 1.32": ([cluster(version="1.32"), group(ami_type="AL2_x86_64")], "note extended-support"),
    "architecture": ([cluster(), group(ami_type="AL2023_ARM_64_STANDARD")], "error ami-unsupported"),
    "cluster replaced": ([cluster(**REPLACE)], "error cluster-replaced"),
    "destroy": ([cluster(**DELETE), addon(**DELETE)], "warning cluster-deleted"),
    "other add-on tainted": ([*OLD, addon("metrics-server", **TAINTED)], "warning addon-replaced"),
    "create first": (
        [*OLD, addon("metrics-server", actions=("create", "delete"))],
        "error addon-create-before-destroy",
    ),
    "holder of data replaced": ([*OLD, addon("cert-manager", **REPLACE)], "error addon-replaced"),
    "holder of data preserved": ([*OLD, addon("cert-manager", preserve=True, **REPLACE)], "warning addon-replaced"),
    "holder of data removed": ([*OLD, addon("aws-ebs-csi-driver", **DELETE)], "error addon-removed"),
    "preserved with an association": (
        [
            *OLD,
            addon("vendor_agent", preserve=True, pod_identity_association=[{"service_account": "a"}], **REPLACE),
        ],
        "error addon-replaced",
    ),
    "core removed": ([*OLD, addon(**DELETE)], "error addon-removed"),
    "core preserved": ([*OLD, addon(preserve=True, **DELETE)], ""),
    "moved": ([*OLD, addon(**DELETE), addon(address="aws_eks_addon.new")], "error addon-exists"),
    "twice": ([*NEW, addon(), addon(address="aws_eks_addon.again")], "error addon-exists"),
    "short timeout": ([*NEW, addon(timeouts={"create": "0.1h30s"})], "warning timeout-too-short"),
    "long timeout": ([*NEW, addon(timeouts={"create": "20m", "update": "1m"})], ""),
    "micro": (
        [cluster(), group(size=1, instance_types=["t3.micro"]), addon(values={"replicaCount": 3})],
        "warning too-few-pod-slots",
    ),
    "start-up taint": (
        [cluster(), group(taint=[{"key": "ebs.csi.aws.com/agent-not-ready", "effect": "NO_EXECUTE"}])],
        "warning startup-taint-stays",
    ),
    "budget": (
        [
            cluster(**KEEP),
            group(version="1.34", before={"version": "1.33"}, **UPDATE),
            addon(values={"podDisruptionBudget": {"maxUnavailable": 0}}, **KEEP),
        ],
        "warning eviction-blocked",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_kind(name):
    resources, expected = CASES[name]
    assert raised(report_of(*resources)) == set(filter(None, [expected]))


@pytest.mark.parametrize("name", ["unknown taints", "scaling group", "local and two clusters", "edge through a local"])
def test_what_is_unknown_is_not_passed(name):
    assert ADDON in {each.subject for each in report_of(*CASES[name][0]).not_checked}


@pytest.mark.parametrize("name", EXPECTED)
def test_real_plan_gets_its_verdict(name):
    expected, result = EXPECTED[name], run("check", PLANS / f"{name}.json", "--format", "json")
    report = json.loads(result.stdout)
    found = [x for x in report["findings"] if x["subject"] == expected["subject"] and x["severity"] != "note"]
    severities = {each["severity"] for each in found}
    unchecked = [x for x in report["not_checked"] if x["subject"] == expected["subject"] and "schema" not in x["rule"]]
    assert {
        "error": "error" in severities,
        "flag": bool(found),
        "quiet": not report["findings"],
        "unknown": "error" not in severities and bool(found or unchecked),
    }[expected["verdict"]]
    assert expected.get("mention", "").lower() in json.dumps(found).lower()
    assert result.exit_code == int("error" in severities)


def test_a_replaced_cluster_is_the_cause_of_its_add_ons_replacement():
    findings = report_of(cluster(**REPLACE), group(**REPLACE), addon(**REPLACE)).findings
    assert [(each.subject, each.effect) for each in findings] == [(CLUSTER, False), (ADDON, True)]


def test_a_move_is_seen_in_a_cluster_from_another_stack():
    removed, _ = addon(**DELETE)
    assert raised(report_of((removed, {}), addon(address="aws_eks_addon.new"))) == {"error addon-exists"}


def test_an_empty_string_is_no_configuration():
    change, block = addon()
    block["expressions"]["configuration_values"] = {"constant_value": ""}
    assert raised(report_of(cluster(), group(taint=TAINTS), (change, block))) == {"error addon-unschedulable"}


@pytest.mark.parametrize(
    ("for_each", "expected"), [({}, {"error no-compute"}), ({"constant_value": {"a": "b"}}, set())]
)
def test_each_value_of_a_set_picks_the_cluster(for_each, expected):
    clusters = [cluster(name=key, entry={"address": f'{CLUSTER}["{key}"]', "index": key}) for key in "ab"]
    change, block = addon(cluster_name=UNKNOWN, entry={"index": "a"})
    block["for_each_expression"] = for_each
    block["expressions"]["cluster_name"] = {"references": [CLUSTER, "each.value"]}
    assert raised(report_of(*clusters, group(cluster_name="b"), (change, block))) == expected


def test_a_policy_that_may_come_through_a_local_is_not_judged():
    change, block = resource("aws_iam_role_policy_attachment.a", role="c", policy_arn=UNKNOWN)
    block["expressions"]["policy_arn"] = {"references": ["local.policy", "aws_iam_policy.own.arn"]}
    own = resource("aws_iam_policy.own", policy='{"Statement": []}')
    assert not raised(report_of(cluster(), role("c"), own, (change, block)))


def test_a_chain_of_thousands_of_edges_is_followed():
    chain = [resource(f"time_sleep.n{n}", after=[f"time_sleep.n{n - 1}" if n else GROUP]) for n in range(3000)]
    resources = [cluster(bootstrap_self_managed_addons=False), group(), addon("vpc-cni", after=["time_sleep.n2999"])]
    assert raised(report_of(*resources, *chain)) == {"error ordering-deadlock"}


@pytest.mark.parametrize(
    ("statements", "allowed"),
    [
        ([{"Effect": "Allow", "Action": "EC2:describe*"}], True),
        ([{"Effect": "Allow", "NotAction": "ec2:*"}], False),
        ([{"Effect": "Allow", "Action": "*"}, {"Effect": "Deny", "Action": "ec2:*", "Resource": "*"}], False),
        (
            [
                {"Effect": "Allow", "Action": "*"},
                {"Effect": "Deny", "Action": "*", "Resource": "*", "Condition": {"a": 1}},
            ],
            True,
        ),
    ],
)
def test_policy_evaluation(statements, allowed):
    assert rights.allows(Role("r", ({"Statement": statements},)), "ec2:DescribeVpcs") is allowed


def test_an_unlisted_managed_policy_settles_nothing():
    assert isinstance(rights.allows(Role("r", managed=("Novel",)), "ec2:DescribeVpcs"), Unknown)


@pytest.mark.parametrize("name", CATALOGUE)
def test_top_level_keys_are_those_of_the_recorded_schemas(recorded_data, name):
    keys, closed = set(), False
    for path in (recorded_data / "addons" / name / "configurations").iterdir():
        root = schema = json.loads(path.read_text())
        for part in schema.get("$ref", "#").split("/")[1:]:
            root = root[part]
        keys |= root.get("properties", {}).keys()
        closed |= root.get("additionalProperties") is False
    assert CATALOGUE[name].top_level == (keys & PLACEMENT_KEYS if closed else None)


def test_the_rule_reference_is_current():
    assert (Path(__file__).parents[2] / "docs/rules.md").read_text() == run("explain", "--format", "markdown").stdout


def test_explain():
    assert "CNI" in run("explain", "ordering-deadlock").stdout
    wrong = run("explain", "ordering-deadlok")
    assert (wrong.exit_code, "Did you mean ordering-deadlock?" in wrong.stderr) == (2, True)
