"""What doctor foresees of a healthy cluster's next nodes and pods, from moto through the live source to the rules."""

from datetime import timedelta

import botocore.session
import pytest

from eksready.analysis import next_nodes
from eksready.model.iam import IRSA_ANNOTATION
from eksready.reconcile.diagnosis import diagnose
from eksready.reports.fixes import render
from tests.doctor import objects
from tests.doctor.estate import IMAGE, Estate
from tests.support import aws_cli
from tests.support.models import group, live, node
from tests.trust.account import (
    ACCOUNT_NAME,
    EBS,
    EBS_POLICY,
    ECR,
    MANAGED,
    NODE_POLICIES,
    TAGGING,
    Account,
    document,
    service,
)

JOINING, IDENTITY, AGENT = "nodes-may-not-join", "identity-missing", "eks-pod-identity-agent"
EFS, BALANCER = "aws-efs-csi-driver", "aws-load-balancer-controller"
AS_EBS = {"serviceAccountName": ACCOUNT_NAME}


@pytest.fixture
def account(estate):
    """Unlike the others of its kind, it has its network read."""
    account = Account(estate)
    account.denied, account.profiles = set(), {}
    return account


def outlook(account, rule):
    """A rule's findings, its reasons for what it did not check, and its proofs as one text."""
    report = diagnose(account.read(ahead=True))
    assert report.failed_rules == ()
    findings = [each for each in report.findings if each.rule == rule]
    for words in (x for each in findings for x in aws_cli.printed(render(each.fix))):
        aws_cli.parsed(botocore.session.Session().get_service_model(words[1]), words)
    reasons = [each.reason for each in report.not_checked if each.rule == rule]
    return findings, reasons, " ".join(each.statement for each in report.proved if each.rule == rule)


def foretold(account, rule, name, *words):
    (finding,), _, proved = outlook(account, rule)
    said = "\n".join((finding.message, *finding.evidence, render(finding.fix)))
    assert (finding.severity, finding.message[:5], name in proved) == ("warning", "When ", False)
    assert all(each in said for each in (name, *words)), said
    return finding


def is_proved(account, rule, name):
    findings, reasons, proved = outlook(account, rule)
    assert (findings, reasons) == ([], [])
    return name in proved


def add_pool(account, kind="EC2NodeClass", entry="EC2_LINUX", ready="True", status=None, **spec):
    """`batch`, with a role and a class of its own. Returns the role's name."""
    arn = account.role("pool", service("ec2"), *NODE_POLICIES)
    account.entries |= {arn: entry} if entry else {}
    metadata = {"name": "batch", "namespace": None, "creationTimestamp": (account.now - timedelta(days=1)).isoformat()}
    template = {"spec": {"nodeClassRef": {"kind": kind, "name": "batch"}}}
    conditions = {"conditions": [{"type": "Ready", "status": ready}]}
    selected = {"subnets": [{"id": account.a}], "securityGroups": [{"id": account.cluster_group}]} | (status or {})
    spec = {"role": arn.rpartition("/")[2], "amiSelectorTerms": [{"alias": "al2023@latest"}]} | spec
    account.objects += [
        objects.deployment("karpenter"),
        {"kind": "NodePool", "metadata": metadata, "spec": {"template": template}, "status": conditions},
        {"kind": kind, "metadata": metadata, "spec": spec, "status": selected},
    ]
    return spec["role"]


@pytest.mark.parametrize(
    ("kind", "entry", "right"),
    [("EC2NodeClass", "", "EC2_LINUX"), ("EC2NodeClass", "STANDARD", "EC2_LINUX"), ("NodeClass", "EC2_LINUX", "EC2")],
)
def test_a_pool_needs_an_access_entry_of_its_type(account, kind, entry, right):
    account.description["computeConfig"] = {"enabled": kind == "NodeClass"}
    add_pool(account, kind, entry)
    account.run(foretold(account, JOINING, "batch", f"--type {right}").fix)
    assert is_proved(account, JOINING, "group apps and pool batch")


def test_a_pool_of_windows_nodes_is_given_their_type_of_entry(account):
    add_pool(account, entry="")
    account.objects[-2]["spec"]["template"]["metadata"] = {"labels": {"kubernetes.io/os": "windows"}}
    foretold(account, JOINING, "batch", "--type EC2_WINDOWS")


@pytest.mark.parametrize("used", [4, 8])
def test_a_pool_at_its_limit_is_not_said_to_launch(account, used):
    add_pool(account)
    pool = account.objects[-2]
    pool["spec"]["limits"], pool["status"]["resources"] = {"cpu": 8}, {"cpu": used}
    assert is_proved(account, JOINING, "batch") == (used < 8)


def test_the_type_of_a_running_groups_entry_is_read(account):
    account.entries[account.node_role] = "STANDARD"
    account.run(foretold(account, JOINING, "apps", "of type STANDARD").fix)
    assert is_proved(account, JOINING, "apps")


def test_a_cluster_without_entries_is_offered_them(account):
    account.description["accessConfig"] = {"authenticationMode": "CONFIG_MAP"}
    account.entries.clear()
    account.run(foretold(account, JOINING, "apps", "aws-auth, map", "cannot be undone").fix)
    assert is_proved(account, JOINING, "apps")


def test_a_pool_in_a_subnet_with_no_way_out(account):
    subnet = account.subnet(77)
    account.route_table(subnet)
    add_pool(account, status={"subnets": [{"id": subnet}]})
    account.run(foretold(account, JOINING, "batch", "no default route").fix)
    assert is_proved(account, JOINING, "batch")


def test_a_pool_that_sets_up_a_proxy_is_not_checked(account):
    add_pool(account, status={"subnets": [{"id": account.subnet(78)}]}, userData="HTTPS_PROXY=proxy.example")
    findings, reasons, proved = outlook(account, JOINING)
    assert (findings, "proxy" in reasons[0], "batch" in proved) == ([], True, False)


@pytest.mark.parametrize("free", [0, 100])
def test_a_pool_needs_addresses(account, free):
    subnet = account.subnet(80 + free)
    account.ec2.associate_route_table(RouteTableId=account.table, SubnetId=subnet)
    add_pool(account, status={"subnets": [{"id": subnet}]})
    own = lambda reply: [x.update(AvailableIpAddressCount=free) for x in reply["Subnets"] if x["SubnetId"] == subnet]  # noqa: E731
    account.replies = {"DescribeSubnets": own}
    assert is_proved(account, JOINING, "batch") if free else foretold(account, JOINING, "batch", "subnets are full")


def test_a_pool_whose_instance_profile_is_gone(account):
    role = add_pool(account, ready="False", instanceProfile=account.prefix)
    account.run(foretold(account, JOINING, "batch", "does not exist", f"--role-name {role}").fix)
    account.objects[-2]["status"]["conditions"][0]["status"] = "True"
    assert is_proved(account, JOINING, "batch")


def test_a_pool_whose_role_is_gone(account):
    add_pool(account, role=f"{account.prefix}-gone")
    account.run(foretold(account, JOINING, "batch", "create-role").fix)
    account.run(foretold(account, JOINING, "batch", "no access entry").fix)
    assert is_proved(account, JOINING, "batch")


def test_a_class_that_is_not_ready_or_is_gone(account):
    condition = {"type": "SubnetsReady", "status": "False", "reason": "SubnetsNotFound"}
    add_pool(account, ready="False", status={"subnets": None, "conditions": [condition]})
    foretold(account, JOINING, "batch", "SubnetsNotFound", "kubectl describe ec2nodeclass batch")
    account.objects.pop()
    foretold(account, JOINING, "batch", "EC2NodeClass batch does not exist")
    account.objects[-1]["spec"]["limits"] = {"cpu": 0}
    assert not is_proved(account, JOINING, "batch")


def test_a_class_that_may_not_be_listed_is_not_checked(account):
    add_pool(account, entry="")
    account.forbidden = ("EC2NodeClass",)
    findings, reasons, proved = outlook(account, JOINING)
    assert (findings, "403" in reasons[0], "batch" in proved) == ([], True, False)


@pytest.mark.parametrize("call", ["ListRolePolicies", "list_access_entries", "DescribeRouteTables", "DescribeSubnets"])
def test_nothing_is_proved_of_a_group_past_a_refused_read(account, call):
    account.denied = {call}
    findings, reasons, proved = outlook(account, JOINING)
    assert (findings, call in reasons[0], proved) == ([], True, "")


def test_groups_that_share_a_fault_get_one_warning(account):
    account.groups["more"] = account.groups["apps"] | {"nodegroupName": "more", "scalingConfig": {"desiredSize": 0}}
    account.iam.detach_role_policy(RoleName=f"{account.prefix}-node", PolicyArn=MANAGED + ECR)
    account.run(foretold(account, JOINING, "apps", "any of group apps, group more").fix)
    assert is_proved(account, JOINING, "groups apps, more")


@pytest.mark.parametrize("actions", [["ecr:BatchGetImage"], ["ecr:BatchGetImage", "s3:*"]])
def test_an_inline_deny_is_seen_and_only_its_action_is_taken_out(account, actions):
    which = {"RoleName": f"{account.prefix}-node", "PolicyName": "fence"}
    account.iam.put_role_policy(
        **which, PolicyDocument=document({"Effect": "Deny", "Action": actions, "Resource": "*"})
    )
    account.run(foretold(account, JOINING, "apps", "denies", "fence").fix)
    assert is_proved(account, JOINING, "apps")
    assert account.iam.list_role_policies(RoleName=which["RoleName"])["PolicyNames"] == ["fence"] * len(actions[1:])


def test_a_fargate_profile_needs_its_role(account):
    arn = account.role("fargate", service("ec2"))
    usual = {"status": "ACTIVE", "selectors": [{"namespace": "shop"}], "subnets": [account.a]}
    account.profiles["shop"] = usual | {"podExecutionRoleArn": arn}
    account.run(foretold(account, JOINING, "shop", "eks-fargate-pods", "FARGATE_LINUX", "cannot pull").fix)
    assert is_proved(account, JOINING, "Fargate profile shop")


@pytest.fixture
def own(estate):
    """In a VPC of its own, with a self-managed group whose template has a profile and a security group."""
    account = Account(Estate(estate.aws), node_group="")
    account.denied = set()
    account.iam.create_instance_profile(InstanceProfileName=account.prefix)
    account.iam.add_role_to_instance_profile(InstanceProfileName=account.prefix, RoleName=f"{account.prefix}-node")
    account.extra = account.security_group("extra")
    groups, profile = [account.cluster_group, account.extra], {"Name": account.prefix}
    settings = {"ImageId": IMAGE, "InstanceType": "m5.large", "SecurityGroupIds": groups, "IamInstanceProfile": profile}
    account.add_group("own", size=0, managed=False, **settings)
    return account


def test_what_a_template_names_has_to_exist(own):
    assert is_proved(own, JOINING, "own")
    own.iam.remove_role_from_instance_profile(InstanceProfileName=own.prefix, RoleName=f"{own.prefix}-node")
    own.run(foretold(own, JOINING, "own", "has no role").fix)
    own.ec2.delete_security_group(GroupId=own.extra)
    assert own.cluster_group in render(foretold(own, JOINING, "own", f"no security group {own.extra}").fix)
    own.ec2.delete_subnet(SubnetId=own.b)
    own.replies = {"DescribeImages": lambda reply: reply["Images"].clear()}
    foretold(own, JOINING, "own", f"no image {IMAGE}", f"{own.b}, among", f"--vpc-zone-identifier {own.a}")
    own.replies = {"DescribeLaunchTemplateVersions": lambda reply: reply["LaunchTemplateVersions"].clear()}
    foretold(own, JOINING, "own", "has no version")


def test_a_network_with_no_nat_gateway_or_no_endpoint_gets_the_commands(own):
    own.cut()
    own.ec2.delete_nat_gateway(NatGatewayId=own.nat)
    foretold(own, JOINING, "own", f"create-nat-gateway --vpc-id {own.vpc}")
    own.endpoint("ec2")
    own.run(foretold(own, JOINING, "own", "create-vpc-endpoint", "sends the whole VPC there").fix)
    assert is_proved(own, JOINING, "own")


def with_association(account, *policies, name=EBS, whose=ACCOUNT_NAME):
    account.associate(account.role("own", service("pods.eks", TAGGING), *policies), whose)
    return account.add_addon(name, pod_spec={"serviceAccountName": whose})


def test_a_healthy_drivers_role_needs_its_policy_and_the_agent(account):
    with_association(account)
    account.run(foretold(account, IDENTITY, EBS, "attach-role-policy").fix)
    account.run(foretold(account, IDENTITY, EBS, f"create-addon --cluster-name {account.name}").fix)
    assert is_proved(account, IDENTITY, EBS)


def test_the_agent_needs_its_action_on_every_pool_that_takes_the_pods(account):
    with_association(account, EBS_POLICY)
    account.add_addon(AGENT)
    role = add_pool(account)
    assert is_proved(account, IDENTITY, EBS)
    account.iam.detach_role_policy(RoleName=role, PolicyArn=MANAGED + NODE_POLICIES[0])
    foretold(account, IDENTITY, EBS, "on NodePool batch")
    account.objects[-2]["spec"]["template"]["spec"]["taints"] = [{"key": "batch", "effect": "NoSchedule"}]
    assert is_proved(account, IDENTITY, EBS)


def test_a_role_that_may_assume_another_is_not_checked(account):
    with_association(account)
    account.add_addon(AGENT)
    chain = document({"Effect": "Allow", "Action": "sts:AssumeRole", "Resource": "*"})
    account.iam.put_role_policy(RoleName=f"{account.prefix}-own", PolicyName="chain", PolicyDocument=chain)
    assert outlook(account, IDENTITY) == (
        [],
        [f"role {account.prefix}-own may assume another role, which is not followed"],
        "",
    )


def test_a_service_account_needs_the_annotation_of_its_add_ons_role(account):
    arn = account.role("ebs", account.web_identity(), EBS_POLICY)
    account.add_addon(pod_spec=AS_EBS, serviceAccountRoleArn=arn)
    account.objects.append(objects.service_account(ACCOUNT_NAME))
    foretold(account, IDENTITY, EBS, f"serviceaccount {ACCOUNT_NAME} {IRSA_ANNOTATION}={arn}")
    account.objects[-1]["metadata"]["annotations"] = {IRSA_ANNOTATION: arn}
    assert is_proved(account, IDENTITY, EBS)


def test_a_deleted_role_is_made_again(account):
    account.add_addon(pod_spec=AS_EBS, serviceAccountRoleArn=account.node_role.replace("role/", "role/team/gone-"))
    account.run(foretold(account, IDENTITY, EBS, "--path /team/").fix)
    assert is_proved(account, IDENTITY, EBS)


def running(account, name, whose, *variables):
    """With no role of its own. Its pod has these variables, and its template has those that are keys."""
    env = [{"name": each, "value": "x"} for each in variables]
    keys = [each for each in env if "KEY" in each["name"]]
    workload = account.add_addon(
        name, pod_spec={"serviceAccountName": whose, "containers": [{"name": "a", "env": keys}]}
    )
    pod = objects.pod(workload)
    pod["spec"]["containers"], pod["status"] = [{"name": "a", "env": env}], {}
    account.objects.append(pod)


@pytest.mark.parametrize(
    ("name", "whose", "on_fargate"), [(EFS, "efs-csi-controller-sa", False), (EBS, ACCOUNT_NAME, True)]
)
def test_pods_that_were_given_a_role_show_that_it_has_been_taken_away(account, name, whose, on_fargate):
    running(account, name, whose, "AWS_WEB_IDENTITY_TOKEN_FILE")
    if on_fargate:
        account.profiles["system"] = {"status": "ACTIVE", "selectors": [{"namespace": "kube-system"}]}
    finding = foretold(account, IDENTITY, name, "no association", "through IRSA" if on_fargate else "Pod Identity")
    account.run(finding.fix)
    assert is_proved(account, IDENTITY, name)


@pytest.mark.parametrize(
    ("name", "whose", "variables"), [(EFS, "efs-csi-controller-sa", []), (EBS, ACCOUNT_NAME, ["AWS_ACCESS_KEY_ID"])]
)
def test_pods_that_may_have_keys_or_need_none_are_not_checked(account, name, whose, variables):
    running(account, name, whose, *variables)
    findings, reasons, proved = outlook(account, IDENTITY)
    assert (findings, len(reasons), proved) == ([], 1, "")


def test_a_cni_that_is_no_add_on_needs_the_policy_on_the_nodes_that_it_runs_on(account):
    only_linux = {"serviceAccountName": "aws-node", "nodeSelector": {"kubernetes.io/os": "linux"}}
    account.objects.append(objects.daemon_set("aws-node", **only_linux))
    windows = {"nodegroupName": "windows", "amiType": "WINDOWS_CORE_2022_x86_64"}
    account.groups["windows"] = account.groups["apps"] | windows | {"nodeRole": account.role("w", service("ec2"))}
    assert is_proved(account, IDENTITY, "vpc-cni")
    account.iam.detach_role_policy(RoleName=f"{account.prefix}-node", PolicyArn=MANAGED + "AmazonEKS_CNI_Policy")
    account.run(foretold(account, IDENTITY, "vpc-cni", f"--role-name {account.prefix}-node").fix)
    assert is_proved(account, IDENTITY, "vpc-cni")


def test_a_controller_that_helm_did_not_install_is_followed_and_never_given_a_sample_of_its_policy(account):
    account.add_addon(AGENT)
    account.objects.append(objects.deployment(BALANCER, serviceAccountName="balancer"))
    account.associate(account.role("own", service("pods.eks", TAGGING)), "balancer")
    foretold(account, IDENTITY, BALANCER, "curl", "file://controller-policy.json")
    account.iam.attach_role_policy(
        RoleName=f"{account.prefix}-own", PolicyArn=MANAGED + "ElasticLoadBalancingFullAccess"
    )
    assert is_proved(account, IDENTITY, BALANCER)


def test_a_reader_who_does_not_look_ahead_is_told_and_asks_nothing_of_it(account):
    with_association(account)
    add_pool(account, entry="")
    report = diagnose(account.read())
    assert ([x for x in report.findings if x.rule in (JOINING, IDENTITY)], report.proved) == ([], ())
    assert "ListRolePolicies" not in account.asked


@pytest.mark.parametrize("is_own", [True, False])
def test_a_fargate_role_is_proved_only_if_its_condition_is_for_this_cluster(account, is_own):
    profiles = account.read().arn.replace(":cluster/", ":fargateprofile/") + ("/*" if is_own else "-old/*")
    trust = service("eks-fargate-pods", Condition={"ArnLike": {"aws:SourceArn": profiles}})
    arn = account.role("fargate", trust, "AmazonEKSFargatePodExecutionRolePolicy")
    account.entries[arn] = "FARGATE_LINUX"
    usual = {"status": "ACTIVE", "selectors": [{"namespace": "shop"}], "subnets": [account.a]}
    account.profiles["shop"] = usual | {"podExecutionRoleArn": arn}
    findings, reasons, proved = outlook(account, JOINING)
    assert (findings, bool(reasons), "shop" in proved) == ([], not is_own, is_own)


def test_an_entry_that_admits_running_nodes_is_not_replaced_for_a_pool(account):
    account.description["computeConfig"] = {"enabled": True}
    add_pool(account, "NodeClass", role=f"{account.prefix}-node")
    assert "delete-access-entry" not in render(foretold(account, JOINING, "batch", "a role of their own").fix)


def test_a_pools_role_is_not_taken_for_the_one_that_a_profile_has_lost(own):
    role = add_pool(own)
    own.entries.pop(own.node_role)
    own.iam.remove_role_from_instance_profile(InstanceProfileName=own.prefix, RoleName=f"{own.prefix}-node")
    (finding,), _, _ = outlook(own, JOINING)
    assert ("has no role" in finding.evidence[0], role in render(finding.fix)) == (True, False)


@pytest.mark.parametrize("system", ["linux", "windows"])
def test_the_nodes_of_a_group_with_its_own_image_show_that_it_runs_windows(system):
    cluster = live(node(labels={"kubernetes.io/os": system}), node_groups=(group(ami_type="CUSTOM"),))
    ((_, (host,)),) = next_nodes.with_hosts(cluster)
    assert host.labels["kubernetes.io/os"] == system
