import email
import json
import tomllib

import botocore.session
import pytest

from eksready_cdktf import Taint
from eksready_cdktf.images import Image
from tests.constructs.synth import APPS, KEY, SYSTEM, toleration


def user_data(output, group):
    return output.value(output[group.launch_template]["user_data"])


@pytest.mark.parametrize(
    ("instance", "os", "ami_type", "parameter"),
    [
        ("m6i.large", None, "AL2023_x86_64_STANDARD", "1.34/amazon-linux-2023/x86_64/standard/recommended"),
        ("g5g.xlarge", None, "AL2023_ARM_64_NVIDIA", "1.34/amazon-linux-2023/arm64/nvidia/recommended"),
        ("inf2.xlarge", None, "AL2023_x86_64_NEURON", "1.34/amazon-linux-2023/x86_64/neuron/recommended"),
        ("m7g.large", "bottlerocket", "BOTTLEROCKET_ARM_64", "bottlerocket/aws-k8s-1.34/arm64/latest"),
        ("p5.48xlarge", "bottlerocket", "BOTTLEROCKET_x86_64_NVIDIA", "aws-k8s-1.34-nvidia/x86_64/latest"),
    ],
)
def test_the_instances_choose_an_image_that_eks_knows(instance, os, ami_type, parameter):
    image = Image.checked("group", [instance], os, None)
    assert image.ami_type == ami_type
    assert ami_type in botocore.session.get_session().get_service_model("eks").shape_for("AMITypes").enum
    assert image.parameter("1.34").endswith(f"/{parameter}/image_id")


def test_managed_groups(stack):
    cluster = stack.cluster()
    fixed = cluster.add_node_group("a")
    scaled = cluster.add_node_group("b", max_size=5, spot=True, max_unavailable_percent=25, disk_key=KEY)
    custom = cluster.add_node_group("c", image_id="ami-0abc", taints=[APPS])
    output = stack.synth()
    template = output[fixed.launch_template]
    assert template["metadata_options"]["http_tokens"] == "required"
    assert template["metadata_options"]["http_put_response_hop_limit"] == 1
    assert template["block_device_mappings"][0]["ebs"]["encrypted"] == "true"
    assert not template.keys() & {"image_id", "instance_type", "iam_instance_profile", "user_data"}
    assert output[fixed.resource]["lifecycle"] == {"ignore_changes": ["node_group_name"], "create_before_destroy": True}
    body = output[scaled.resource]
    assert "scaling_config[0].desired_size" in body["lifecycle"]["ignore_changes"]
    assert (body["capacity_type"], body["update_config"]) == ("SPOT", {"max_unavailable_percentage": 25})
    assert output[scaled.launch_template]["block_device_mappings"][0]["ebs"]["kms_key_id"] == KEY
    assert not output[custom.resource].keys() & {"version", "release_version"}
    assert output[custom.resource]["ami_type"] == "CUSTOM", "so that giving a group an image replaces it"
    assert "--register-with-taints=dedicated=apps:NoSchedule" in user_data(output, custom)


def test_al2023_user_data_has_the_node_config_and_then_the_users_parts(stack):
    cluster = stack.cluster(prefix_delegation=True)
    script = '#!/bin/bash\necho "${HOME}"\n'
    group = cluster.add_self_managed_group("a", labels={"team": "web"}, user_data=[script, "#cloud-config\n{}"])
    managed = cluster.add_node_group("b", user_data=script)
    output = stack.synth()
    config, shell, cloud = email.message_from_string(user_data(output, group)).get_payload()
    assert config.get_content_type() == "application/node.eks.aws"
    spec = json.loads(config.get_payload())["spec"]
    assert spec["cluster"].keys() == {"name", "apiServerEndpoint", "certificateAuthority", "cidr"}
    assert spec["kubelet"] == {"config": {"maxPods": 110}, "flags": ["--node-labels=team=web"]}
    assert (shell.get_content_type(), cloud.get_content_type()) == ("text/x-shellscript", "text/cloud-config")
    assert 'echo "$${HOME}"' in shell.get_payload()
    assert "NodeConfig" not in user_data(output, managed)
    assert output.values("vpc-cni")["env"]["ENABLE_PREFIX_DELEGATION"] == "true"


def test_self_managed_bottlerocket_on_spot(stack):
    settings = '[settings.kubernetes]\nmax-pods = 50\n[settings.kernel.sysctl]\n"vm.max_map_count" = "262144"\n'
    group = stack.cluster().add_self_managed_group(
        "a",
        os="bottlerocket",
        instance_types=["m6i.large", "m7i.large"],
        spot=True,
        max_size=4,
        max_unavailable_percent=20,
        labels={"example.com/team": "web"},
        taints=[APPS, Taint("dedicated", "apps", "NoExecute")],
        user_data=settings,
    )
    output = stack.synth()
    written = tomllib.loads(user_data(output, group))["settings"]
    assert written["kernel"] == {"sysctl": {"vm.max_map_count": "262144"}}
    assert written["kubernetes"].keys() > {"cluster-name", "api-server", "cluster-certificate", "max-pods"}
    assert written["kubernetes"]["node-labels"] == {"example.com/team": "web"}
    assert written["kubernetes"]["node-taints"] == {"dedicated": ["apps:NoExecute", "apps:NoSchedule"]}
    disks = {
        x["device_name"]: x["ebs"].get("volume_size") for x in output[group.launch_template]["block_device_mappings"]
    }
    assert disks == {"/dev/xvda": 4, "/dev/xvdb": 50}
    body = output[group.resource]
    assert body["mixed_instances_policy"]["instances_distribution"]["on_demand_percentage_above_base_capacity"] == 0
    assert body["instance_refresh"]["preferences"]["min_healthy_percentage"] == 80
    assert body["lifecycle"] == {"ignore_changes": ["desired_capacity"]}


def test_fargates_role_is_for_this_clusters_profiles_only(stack):
    stack.cluster().add_fargate_profile("all", namespaces=["*"])
    output = stack.synth()
    (role,) = (each for each in output.all("aws_iam_role") if "fargate" in each["name_prefix"])
    (trust,) = output.value(role["assume_role_policy"])["Statement"]
    assert trust["Condition"]["ArnLike"]["aws:SourceArn"].endswith(":fargateprofile/main/*")


def test_a_profile_cannot_have_a_name_that_aws_reserves(stack):
    with pytest.raises(ValueError, match="reserves the names that start with eks-"):
        stack.cluster().add_fargate_profile("eks-jobs", namespaces=["jobs"])


def test_auto_mode_leaves_out_what_it_replaces(stack):
    cluster = stack.cluster(auto_mode=True, auto_mode_pools=["system"])
    cluster.add_addon("amazon-cloudwatch-observability")
    output = stack.synth()
    body = output[cluster.resource]
    assert body["compute_config"]["enabled"] and body["storage_config"]["block_storage"]["enabled"]
    assert body["kubernetes_network_config"]["elastic_load_balancing"]["enabled"]
    assert len(output.policies(cluster.role)) == 5
    assert "AmazonEKSWorkerNodeMinimalPolicy" in output.policies(cluster.auto_mode_role)
    assert list(output.addons) == ["amazon-cloudwatch-observability"]
    assert output.values("amazon-cloudwatch-observability")["manager"]["tolerations"][0]["key"] == "CriticalAddonsOnly"
    assert output.warnings == []


def test_auto_mode_with_other_nodes_keeps_the_core_addons(stack):
    cluster = stack.cluster(auto_mode=True, auto_mode_pools=[])
    cluster.add_node_group("main")
    output = stack.synth()
    assert output.addons.keys() == {"coredns", "vpc-cni", "kube-proxy", "eks-pod-identity-agent"}
    assert output[cluster.resource]["compute_config"] == {"enabled": True}
    assert [each["type"] for each in output.all("aws_eks_access_entry")] == ["EC2"]


def test_karpenter_runs_on_the_system_group_and_touches_only_its_own(stack):
    cluster = stack.cluster()
    karpenter = cluster.add_karpenter()
    cluster.add_node_group("system", taints=[SYSTEM], system=True)
    cluster.add_addon("metrics-server", configuration={"nodeSelector": {"karpenter.sh/nodepool": "tools"}})
    output = stack.synth()
    (values,) = (each for each in output.locals.values() if "settings" in each)
    assert values["tolerations"][0] == output.values("coredns")["tolerations"][0] == toleration(SYSTEM)
    assert "aws_eks_pod_identity_association" in values["serviceAccount"]["name"]
    for action in ("ec2:TerminateInstances", "ec2:CreateTags", "ec2:CreateLaunchTemplate"):
        allowing = [each for each in output.statements(karpenter.controller_role) if action in each["Action"]]
        assert allowing, action
        for statement in allowing:
            assert any(key.endswith("kubernetes.io/cluster/main") for key in statement["Condition"]["StringEquals"])
    assert [(each["key"], each["value"]) for each in output.all("aws_ec2_tag")] == [
        ("karpenter.sh/discovery", "main")
    ] * 3
    assert [each["type"] for each in output.all("aws_eks_access_entry")] == ["EC2_LINUX"]
    assert output.warnings == []


def test_karpenter_on_fargate_gets_irsa(stack):
    cluster = stack.cluster()
    karpenter = cluster.add_karpenter(namespace="karpenter")
    cluster.add_fargate_profile("karpenter", namespaces=["karpenter"])
    output = stack.synth()
    claims = output.trust(karpenter.controller_role)["Condition"]["StringEquals"]
    assert "system:serviceaccount:karpenter:karpenter" in claims.values()
    assert output.all("aws_eks_pod_identity_association") == []


def test_karpenter_needs_a_place_for_its_controller(stack):
    stack.cluster().add_karpenter()
    with pytest.raises(RuntimeError, match="Add a group with system=True"):
        stack.synth()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"instance_typs": ["m6i.large"]}, "Did you mean 'instance_types'"),
        ({"instance_types": ["m6i.large", "m7g.large"]}, "separate groups"),
        ({"instance_types": ["t2.large"]}, "need Nitro"),
        ({"ami_type": "AL2023_ARM_64_STANDARD"}, "does not run on"),
        ({"min_size": 3, "max_size": 2}, "max_size is 2, below its min_size of 3. Make it at least 3"),
        ({"taints": [Taint("example.com/" + "x" * 60)]}, "up to 63 characters"),
        ({"labels": {"node-role.kubernetes.io/worker": ""}}, "reserved"),
        ({"labels": {"team": ""}}, "empty, which EKS refuses"),
        ({"user_data": "echo hello"}, "Start a script with #!"),
        ({"user_data": "#!/bin/sh\n" + "#" * 16000}, "Move some into an AMI"),
        ({"user_data": "#!/bin/sh", "os": "bottlerocket", "max_unavailable": 0}, "from 1 to 100"),
        ({"user_data": "echo hello", "os": "bottlerocket"}, "not TOML"),
        ({"user_data": '[settings.kubernetes.node-taints]\na = ["b:NoSchedule"]'}, "Write taints="),
        ({"max_unavailable": 1, "max_unavailable_percent": 5}, "Keep one of them"),
    ],
)
def test_a_wrong_option_says_what_to_write(stack, options, message):
    with pytest.raises(ValueError, match=message):
        stack.cluster(prefix_delegation=True).add_node_group("main", **options)
