import pytest
from cdktf import TerraformVariable
from cdktf_cdktf_provider_aws.iam_role import IamRole
from cdktf_cdktf_provider_aws.iam_role_policy_attachment import IamRolePolicyAttachment

from eksready_cdktf import ExistingVpc, Vpc
from tests.constructs.synth import KEY, POLICY, ROLE


def test_the_control_planes_options(stack):
    cluster = stack.cluster(
        public_access_cidrs=["8.8.4.0/24"],
        service_cidr="172.20.0.0/16",
        secrets_key=KEY,
        logs=["audit"],
        log_retention_days=30,
        deletion_protection=True,
    )
    cluster.add_node_group("main")
    rule = cluster.add_ingress_rule("vpn", security_group="sg-0abc", ports=(30000, 32767))
    entry = cluster.add_access_entry("dev", principal=ROLE, policies=["AmazonEKSEditPolicy"], namespaces=["web"])
    output = stack.synth()
    body = output[cluster.resource]
    assert body["vpc_config"]["public_access_cidrs"] == ["8.8.4.0/24"]
    assert body["kubernetes_network_config"]["service_ipv4_cidr"] == "172.20.0.0/16"
    assert body["encryption_config"] == {"provider": {"key_arn": KEY}, "resources": ["secrets"]}
    assert (body["enabled_cluster_log_types"], body["deletion_protection"]) == (["audit"], True)
    assert [output[cluster.log_group][key] for key in ("name", "retention_in_days")] == ["/aws/eks/main/cluster", 30]
    assert output.waits(cluster.resource, cluster.log_group)
    assert output.statements(cluster.role)[0]["Resource"] == [KEY]
    assert (output[rule]["referenced_security_group_id"], output[rule]["to_port"]) == ("sg-0abc", 32767)
    assert output.waits("before-compute-pre", rule)
    (association,) = output.all("aws_eks_access_policy_association")
    assert association["access_scope"] == {"type": "namespace", "namespaces": ["web"]}
    assert output[entry]["principal_arn"] == ROLE


def test_tags_and_the_boundary_reach_everything_and_no_partition_is_assumed(stack):
    cluster = stack.cluster(vpc=None, tags={"team": "web"}, permissions_boundary=POLICY, secrets_key=True)
    group = cluster.add_node_group("a", system=True, tags={"size": "small"})
    cluster.add_self_managed_group("b")
    cluster.add_fargate_profile("c", namespaces=["jobs"])
    cluster.add_karpenter()
    output = stack.synth()
    assert {each["permissions_boundary"] for each in output.all("aws_iam_role")} == {POLICY}
    for kind in ("iam_role", "subnet", "eks_addon", "eks_cluster", "kms_key", "sqs_queue", "launch_template"):
        assert {each["tags"]["team"] for each in output.all(f"aws_{kind}")} == {"web"}
    for each in output[group.launch_template]["tag_specifications"]:
        assert each["tags"] == {"Name": "main-a", "team": "web", "size": "small"}
    assert "arn:aws:" not in output.text.replace(POLICY, "")


def test_roles_that_are_brought_are_waited_for_and_left_alone(stack):
    role = IamRole(stack, "mine", assume_role_policy="{}")
    attachment = IamRolePolicyAttachment(stack, "attached", role=role.name, policy_arn=POLICY)
    cluster = stack.cluster(role=role, node_role=role)
    cluster.add_addon("vpc-cni", role=role)
    cluster.add_node_group("a")
    cluster.add_self_managed_group("b", role=ROLE)
    cluster.add_self_managed_group("c", role=ROLE)
    output = stack.synth()
    assert len(output.all("aws_iam_role")) == len(output.all("aws_iam_role_policy_attachment")) == 1
    assert output.waits(cluster.resource, attachment)
    assert [each["principal_arn"] for each in output.all("aws_eks_access_entry")] == [ROLE]
    assert {each["role"] for each in output.all("aws_iam_instance_profile")} == {"mine"}


def test_without_nat_nodes_wait_for_vpc_endpoints(stack):
    cluster = stack.cluster(vpc=Vpc(stack, "vpc", zones=2, nat_gateways=0), endpoint="private")
    group = cluster.add_node_group("main")
    output = stack.synth()
    services = {each["service_name"].rpartition("}.")[2] for each in output.all("aws_vpc_endpoint")}
    assert services == {"ec2", "ecr.api", "ecr.dkr", "eks", "eks-auth", "s3", "sts"}
    assert sum(each.startswith("aws_vpc_endpoint.") for each in output[group.resource]["depends_on"]) == len(services)
    assert output.all("aws_internet_gateway") == output.all("aws_route") == []
    (subnets,) = {each["subnet_ids"] for each in output.all("aws_vpc_endpoint") if "subnet_ids" in each}
    assert ", 0, min(2, length(data.aws_availability_zones." in subnets, "one subnet in each zone at most"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cidr": "10.0.0.0/255.255.0.0"}, "no prefix length"),
        ({"cidr": "10.0.0.0/24"}, "from /16 to /20"),
        ({"cidr": "fd00::/16"}, "an IPv4 range"),
        ({"endpoints": ["com.amazonaws.us-east-1.logs"]}, "short name"),
        ({"endpoints": ["${logs}"]}, "short name"),
    ],
)
def test_a_wrong_argument_of_a_vpc_says_what_to_write(stack, options, message):
    with pytest.raises(ValueError, match=message):
        Vpc(stack, "vpc", **options)


def test_text_beside_a_token_cannot_become_an_expression(stack):
    team = TerraformVariable(stack, "team").string_value
    with pytest.raises(ValueError, match="the tag team is"):
        stack.cluster(tags={"team": team + "-${HOME}"})


def test_ipv6_reaches_the_vpc_the_cni_and_the_user_data(stack):
    cluster = stack.cluster(vpc=None, ip_family="ipv6")
    cni, group = cluster.add_addon("vpc-cni"), cluster.add_self_managed_group("main")
    output = stack.synth()
    assert all(each["assign_ipv6_address_on_creation"] for each in output.all("aws_subnet"))
    assert sum("egress_only_gateway_id" in each for each in output.all("aws_route")) == 3
    assert output.policies(cni.role) == set()
    assert "ec2:AssignIpv6Addresses" in output.statements(cni.role)[0]["Action"]
    assert "service_ipv6_cidr" in output.value(output[group.launch_template]["user_data"])


def test_variables_can_stand_for_the_inputs(stack):
    def variable(name, kind):
        return TerraformVariable(stack, name, type=kind)

    vpc = ExistingVpc(private_subnet_ids=variable("subnets", "list(string)").list_value)
    name, version = variable("name", "string").string_value, variable("kubernetes", "string").string_value
    cluster = stack.cluster(name=name, version=version, vpc=vpc)
    types, size = variable("types", "list(string)").list_value, variable("size", "number").number_value
    group = cluster.add_node_group("main", instance_types=types, min_size=size, max_size=9, system=True)
    cluster.add_karpenter()
    output = stack.synth()
    body = output[group.resource]
    assert (body["instance_types"], body["subnet_ids"]) == ("${var.types}", "${var.subnets}")
    assert [body["scaling_config"][key] for key in ("min_size", "max_size")] == ["${var.size}", 9]
    assert "var.size" in body["scaling_config"]["desired_size"]
    (tags,) = (each for each in output.all("aws_ec2_tag") if "count" in each)
    assert (tags["count"], tags["resource_id"]) == ("${length(var.subnets)}", "${element(var.subnets, count.index)}")
    assert "TfToken" not in output.text and output.warnings == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"version": 1.3}, "as text, probably '1.30'"),
        ({"endpoint": "privat"}, "Did you mean 'private'"),
        ({"endpoint": "private", "public_access_cidrs": ["8.8.4.0/24"]}, "no public endpoint"),
        ({"public_access_cidrs": []}, "is empty, which EKS takes for every address"),
        ({"public_access_cidrs": ["203.0.113.0/24"]}, "a range for examples"),
        ({"public_access_cidrs": ["198.51.100.7/32"]}, "a range for examples"),
        ({"authentication_mode": "CONFIGMAP"}, "Did you mean 'CONFIG_MAP'"),
        ({"security_group_ids": "sg-0abc"}, "Write a list"),
        ({"moved_from": "eks"}, "the ID that this construct had before"),
        ({"public_access_cidrs": ["10.0.0.0/16"]}, "with an ingress rule"),
        ({"service_cidr": "100.64.0.0/16"}, "private range from /12 to /24"),
        ({"service_cidr": "10.0.0.0/20", "vpc": None}, "overlaps the VPC"),
        ({"service_cidr": "172.20.0.0/16", "ip_family": "ipv6"}, "Leave it out"),
        ({"log_retention_days": 10}, "Write one of 1, 3, 5"),
        ({"logs": ["controllermanager"]}, "Did you mean 'controllerManager'"),
        ({"secrets_key": "alias/mine"}, "not an alias"),
        ({"admins": ["arn:aws:sts::111122223333:assumed-role/admin/me"]}, "is a session. Write its role"),
        ({"tags": {"aws:team": "web"}}, "without aws:"),
        ({"auto_mode_pools": ["system"]}, "auto_mode=True"),
        ({"provider": "aws.other"}, "not its alias"),
    ],
)
def test_a_wrong_argument_says_what_to_write(stack, options, message):
    with pytest.raises(ValueError, match=message):
        stack.cluster(**options)


def test_a_principal_gets_one_entry(stack):
    with pytest.raises(ValueError, match="given access twice"):
        stack.cluster(admins=[ROLE]).add_access_entry("again", principal=ROLE, groups=["viewers"])


def test_a_managed_groups_role_is_not_shared_with_other_nodes(stack):
    cluster = stack.cluster(node_role=ROLE)
    cluster.add_karpenter(node_role=ROLE)
    with pytest.raises(ValueError, match="EKS owns the access entry"):
        cluster.add_node_group("main")
