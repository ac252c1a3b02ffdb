"""What synth writes so that a later change is safe. tests/upgrade runs the changes themselves."""

import json
from datetime import timedelta

import pytest
from cdktf import TerraformResourceLifecycle, TerraformVariable, Token
from cdktf_cdktf_provider_aws.iam_role import IamRole
from cdktf_cdktf_provider_aws.iam_role_policy_attachment import IamRolePolicyAttachment
from click.testing import CliRunner

from eksready.cli import main
from eksready_cdktf import Cluster, Vpc, set_aws_provider_version
from tests.constructs.synth import POLICY, ROLE, SYSTEM, Stack, toleration

ON_SYSTEM = {"eksready/system": "true"}
ZONE = "arn:aws:route53:::hostedzone/Z1"
WRITE = "route53:ChangeResourceRecordSets"


def test_addons_go_to_the_system_group_unless_they_choose_for_themselves(stack):
    cluster = stack.cluster()
    cluster.add_node_group("system", taints=[SYSTEM], system=True)
    cluster.add_node_group("spot", spot=True, labels={"pool": "spot"})
    cluster.add_addon("aws-ebs-csi-driver")
    own = {"metrics-server": {"nodeSelector": {"pool": "spot"}}, "snapshot-controller": {"affinity": {}}}
    for name, values in own.items():
        cluster.add_addon(name, configuration=values)
    output = stack.synth()
    for values in (output.values("coredns"), output.values("aws-ebs-csi-driver")["controller"]):
        assert (values["nodeSelector"], values["tolerations"][0]) == (ON_SYSTEM, toleration(SYSTEM))
    assert {name: output.values(name) for name in own} == own
    assert output.values("vpc-cni") is None


@pytest.mark.parametrize(
    "add",
    [
        lambda cluster: cluster.add_node_group("system", system=True, min_size=0, max_size=2),
        lambda cluster: (
            cluster.add_node_group("system", system=True),
            cluster.add_fargate_profile("all", namespaces=["*"]),
        ),
    ],
    ids=["at zero", "Fargate may take them"],
)
def test_addons_are_not_tied_to_a_system_group_that_might_not_run_them(stack, add):
    cluster = stack.cluster()
    cluster.add_node_group("open")
    add(cluster)
    assert stack.synth().values("coredns") is None


def test_synth_and_check_agree(stack):
    cluster = stack.cluster()
    cluster.add_node_group("main", max_size=5)
    cluster.add_addon("aws-mountpoint-s3-csi-driver")
    cluster.add_addon("aws-ebs-csi-driver", identity="node")
    warnings = stack.synth().warnings
    report = json.loads(CliRunner().invoke(main, ["check", str(stack.folder), "--format", "json"]).stdout)
    found = [(each["rule"], each["subject"]) for each in report["findings"]]
    assert [rule for rule, _ in found] == ["identity-missing"] * 2
    assert [tuple(each.split()[1:3]) for each in warnings] == found
    assert {each["rule"] for each in report["not_checked"]} == {"addon-replaced", "nodes-may-not-join"}

    cluster.add_addon("metrics-server", configuration={"nodeSelector": {"eks.amazonaws.com/capacityType": "SPOT"}})
    with pytest.raises(RuntimeError, match="capacityType=SPOT does not match"):
        stack.synth()


@pytest.mark.parametrize(
    ("options", "timeout"),
    [
        ({}, "60m"),
        ({"max_size": 50}, "430m"),
        ({"max_size": 50, "max_unavailable": 4}, "134m"),
        ({"max_size": 50, "max_unavailable_percent": 10}, "110m"),
        ({"max_size": 9, "max_unavailable_percent": 1}, "102m"),
        ({"max_size": 50, "update_timeout": timedelta(minutes=45)}, "45m"),
    ],
)
def test_a_rollouts_timeout_grows_with_the_group(stack, options, timeout):
    group = stack.cluster().add_node_group("main", **options)
    assert stack.synth()[group.resource].get("timeouts") == {"update": timeout}


def test_an_image_that_the_provider_does_not_know_is_refused_for_a_managed_group(stack):
    cluster, options = stack.cluster(), {"instance_types": ["g5.xlarge"], "ami_type": "BOTTLEROCKET_x86_64_NVIDIA_FIPS"}
    cluster.add_self_managed_group("fine", **options)
    with pytest.raises(ValueError, match=r"6\.25\.0 of the AWS provider refuses"):
        cluster.add_node_group("gpu", **options)
    set_aws_provider_version(stack, "~> 6.46")
    assert cluster.add_node_group("gpu", **options).resource.ami_type_input == options["ami_type"]


def test_a_groups_later_names_fit_and_leave_room_for_its_siblings(stack):
    cluster = stack.cluster()
    apps, _, long = (cluster.add_node_group(name) for name in ("apps", "apps-2", "x" * 63))
    output = stack.synth()

    def names(group):
        text = output[group.resource]["node_group_name"]
        return json.loads(text[text.index('["') : text.index('"]') + 2])

    assert names(apps)[:3] == ["apps", "apps-3", "apps-4"]
    assert (max(map(len, names(long))), len(set(names(long)))) == (63, 12)
    assert output[apps.resource]["labels"] == {"eksready/node-group": "apps"}


def test_what_the_user_sets_on_a_resource_still_counts(stack):
    cluster = stack.cluster()
    kept, named = cluster.add_node_group("kept"), cluster.add_node_group("named")
    kept.resource.lifecycle = TerraformResourceLifecycle(ignore_changes=["labels"])
    named.resource.node_group_name = "mine"
    cluster.resource.add_override("lifecycle.ignore_changes", ["version"])
    cluster.resource.access_config.authentication_mode = "API_AND_CONFIG_MAP"
    cluster.resource.add_override("vpc_config.endpoint_public_access", False)
    cluster.resource.tags = Token.as_string_map(TerraformVariable(stack, "tags").value)
    output = stack.synth()
    assert "var.tags" in output[cluster.resource]["tags"]
    assert output[kept.resource]["lifecycle"]["ignore_changes"] == ["labels", "node_group_name"]
    assert (output[named.resource]["node_group_name"], "lifecycle" in output[named.resource]) == ("mine", False)
    first, *others = output[cluster.resource]["lifecycle"]["ignore_changes"]
    assert first == "version" and "bootstrap_self_managed_addons" in others
    assert not any("endpoint" in each or "authentication_mode" in each for each in others)


@pytest.mark.parametrize(
    ("options", "writes_to"),
    [
        ({}, ["hostedzone/*"]),
        ({"policy_statements": [{"Effect": "Allow", "Action": WRITE, "Resource": [ZONE]}]}, ["hostedzone/Z1"]),
        ({"policy_arns": [POLICY]}, []),
        ({"policy_statements": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Resource": ROLE}]}, ["hostedzone/*"]),
    ],
)
def test_external_dns_may_write_only_where_it_is_scoped(stack, options, writes_to):
    role = Cluster.from_name(stack, "old", name="old").add_addon("external-dns", **options).role
    output = stack.synth()
    assert output.policies(role) <= {"extra"}
    statements = output.statements(role)
    assert [
        x.rpartition(":")[2] for each in statements if WRITE in each["Action"] for x in each["Resource"]
    ] == writes_to
    assert "route53:ListHostedZones" in str(statements) and "route53:ListResourceRecordSets" in str(statements)


def test_a_narrower_policy_takes_the_place_of_the_catalogues(stack):
    cluster = Cluster.from_name(stack, "old", name="old")
    ebs = cluster.add_addon("aws-ebs-csi-driver", policy_arns=["arn:aws:iam::aws:policy/AmazonEBSCSIDriverPolicyV2"])
    efs = cluster.add_addon("aws-efs-csi-driver", policy_arns=[POLICY], default_policies=False)
    output = stack.synth()
    assert (output.policies(ebs.role), output.policies(efs.role)) == ({"AmazonEBSCSIDriverPolicyV2"}, {"extra"})


def test_an_empty_list_never_means_all(stack):
    cluster = stack.cluster(public_access_cidrs=TerraformVariable(stack, "cidrs", type="list(string)").list_value)
    cluster.add_node_group("main")
    with pytest.raises(ValueError, match="namespaces is empty"):
        cluster.add_access_entry("web", principal=ROLE, policies=["AmazonEKSEditPolicy"], namespaces=[])
    with pytest.raises(ValueError, match="list of policies is empty"):
        cluster.add_addon("external-dns", policy_statements=[])
    assert "public_access_cidrs is empty" in stack.synth().conditions()


def test_edits_in_the_cluster_are_overwritten_only_by_choice(stack):
    cluster = stack.cluster()
    cluster.add_node_group("main")
    cluster.add_addon("metrics-server", overwrite_conflicts=True)
    output = stack.synth()
    modes = {
        name: tuple(output.addons[name][f"resolve_conflicts_on_{when}"] for when in ("create", "update"))
        for name in ("coredns", "metrics-server")
    }
    assert modes == {"coredns": ("NONE", "PRESERVE"), "metrics-server": ("OVERWRITE", "OVERWRITE")}
    saved = [each["name"] for each in output.spec("after-compute-1-pre")["addons"] if each.get("overwrites")]
    assert saved == ["metrics-server"]


def test_a_role_says_whose_it_is_and_one_that_exists_keeps_its_name(stack):
    cluster = stack.cluster(name=TerraformVariable(stack, "name").string_value)
    role = cluster.add_node_group("main").role
    body = stack.synth()[role]
    assert body["description"].startswith("The role of ${var.name}-node,")
    assert body["name_prefix"] == '${substr("${var.name}-node", 0, 37)}-'
    assert body["lifecycle"] == {"ignore_changes": ["name_prefix"]}


def test_no_attachment_is_replaced_new_one_first_which_would_leave_it_detached(stack):
    policy = TerraformVariable(stack, "policy").string_value
    role = IamRole(stack, "mine", assume_role_policy="{}")
    IamRolePolicyAttachment(stack, "attached", role=role.name, policy_arn=policy)
    cluster = stack.cluster(role=role, node_policy_arns=[policy, POLICY], admins=[ROLE])
    group = cluster.add_node_group("main")
    cluster.add_addon("vpc-cni", policy_arns=[policy])
    output = stack.synth()
    attachments = {name: body for name, body in output.resources.items() if "policy_arn" in body}
    followed = [body for name, body in attachments.items() if output.waits(group.resource, name)]
    assert len(followed) == len(attachments) - 3
    for each in followed:
        assert each["policy_arn"] == POLICY or each["lifecycle"] == {"ignore_changes": ["policy_arn"]}


def test_the_guard_is_told_of_values_that_only_synth_has_given(stack):
    cluster = stack.cluster(prefix_delegation=True)
    cluster.add_node_group("system", system=True)
    cluster.add_addon("metrics-server", configuration={})
    cluster.add_addon("snapshot-controller").resource.add_override("configuration_values", '{"a": 1}')
    cluster.resource.add_override("vpc_config", [{"subnet_ids": ["subnet-a", "subnet-b"]}])
    output = stack.synth()
    addons = (each for wave in ("before-compute", "after-compute-1") for each in output.spec(f"{wave}-pre")["addons"])
    assert {each["name"]: [*json.loads(each["derived"])] for each in addons if "derived" in each} == {
        "coredns": ["nodeSelector"],
        "vpc-cni": ["env"],
    }


def test_what_eks_or_terraform_would_refuse_fails_at_synth(stack, tmp_path):
    with pytest.raises(ValueError, match="its Vpc is in another stack"):
        stack.cluster(vpc=Vpc(Stack(tmp_path / "network"), "vpc"))
    stack.cluster(authentication_mode="CONFIG_MAP").add_self_managed_group("main")
    with pytest.raises(RuntimeError, match="CONFIG_MAP, which rules out access entries"):
        stack.synth()


def test_moved_from_moves_every_resource(tmp_path):
    def build(id, vpc_id, vpc_options, **options):
        stack = Stack(tmp_path / id)
        cluster = stack.cluster(id, vpc=Vpc(stack, vpc_id, nat_gateways=0, **vpc_options), secrets_key=True, **options)
        cluster.add_node_group("main", system=True)
        cluster.add_karpenter()
        stack.synth()
        return stack.synth()

    old, new = build("eks", "vpc", {}), build("prod", "net", {"moved_from": "vpc"}, moved_from="eks")
    assert sorted(each["from"] for each in new.json["moved"]) == sorted(old.resources)
    assert sorted(each["to"] for each in new.json["moved"]) == sorted(new.resources)
