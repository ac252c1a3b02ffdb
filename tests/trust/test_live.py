"""Each fault on a running cluster is named, and the printed command cures it."""

import json
from collections import Counter
from dataclasses import replace
from datetime import timedelta

import pytest

from eksready.analysis.trust.nodes import of_nodes
from eksready.model.findings import Finding, NotChecked
from eksready.model.transition import NewAccessEntry, Transition
from eksready.model.unknown import Unknown
from eksready.reconcile.diagnosis import diagnose
from eksready.sources import guard_input
from eksready.sources.terraform.clusters import describe
from tests.check import builders
from tests.doctor.estate import ACCOUNT, IMAGE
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

CRASH = "CrashLoopBackOff"
JOINING = ("nodes-cannot-join", "nodes-may-not-join")


@pytest.fixture
def account(estate):
    return Account(estate)


def irsa(account, trust=None, policies=(EBS_POLICY,)):
    return {"serviceAccountRoleArn": account.role("ebs", trust or account.web_identity(), *policies)}


def without_provider(account):
    account.iam.delete_open_id_connect_provider(OpenIDConnectProviderArn=account.provider)
    return irsa(account)


def for_another_client(account):
    provider = {"OpenIDConnectProviderArn": account.provider}
    account.iam.delete_open_id_connect_provider(**provider)
    account.iam.create_open_id_connect_provider(Url=f"https://{account.issuer}", ClientIDList=["sts"])
    return irsa(account)


def associated(account, trust, /, **more):
    account.associate(account.role("ebs", trust, EBS_POLICY), **more)
    return {}


def only_for(namespace):
    condition = {"StringEquals": {"aws:RequestTag/kubernetes-namespace": namespace}}
    return service("pods.eks", TAGGING, Condition=condition)


FAULTS = {
    "no OIDC provider": without_provider,
    "ebs-csi-driver": lambda x: irsa(x, x.web_identity("ebs-csi-driver")),
    "sts.amazon.com": lambda x: irsa(x, x.web_identity(audience="sts.amazon.com")),
    "id/OLD": lambda x: irsa(x, x.web_identity(issuer="oidc.eks.eu-west-1.amazonaws.com/id/OLD")),
    "trusts no OIDC provider": lambda x: irsa(x, service("pods.eks", TAGGING)),
    "sts:TagSession": lambda x: associated(x, service("pods.eks")),
    "does not trust pods.eks": lambda x: associated(x, service("ec2", TAGGING)),
    "StringEquals shop": lambda x: associated(x, only_for("shop")),
}


@pytest.mark.parametrize("words", FAULTS)
@pytest.mark.parametrize(("waiting", "severity"), [("", "warning"), (CRASH, "error")])
def test_a_broken_trust_is_named_before_and_after_the_pods_fail(account, words, waiting, severity):
    account.add_addon(waiting=waiting, **FAULTS[words](account))

    (finding,) = account.identity()

    assert (finding.severity, words in finding.evidence[0]) == (severity, True)
    assert ("when they restart" in finding.evidence[-1]) == (not waiting)
    account.run(finding.fix)
    assert account.identity() == []


@pytest.mark.parametrize(("waiting", "severity"), [("", "warning"), (CRASH, "error")])
def test_the_agent_needs_its_action_on_the_nodes_role(account, waiting, severity):
    role = account.role("narrow", service("ec2"), ECR)
    allowed = document({"Effect": "Allow", "Action": "ec2:Describe*", "Resource": "*"})
    account.iam.put_role_policy(RoleName=role.rpartition("/")[2], PolicyName="own", PolicyDocument=allowed)
    account.groups["apps"]["nodeRole"], account.entries = role, {role: "EC2_LINUX"}
    account.add_addon(waiting=waiting, **associated(account, service("pods.eks", TAGGING)))

    (finding,) = account.identity()

    assert (finding.severity, "eks-auth:AssumeRoleForPodIdentity" in finding.evidence[0]) == (severity, True)
    account.run(finding.fix)
    assert account.identity() == []


def test_an_association_without_session_tags_needs_no_tag_session(account):
    account.add_addon(**associated(account, service("pods.eks"), disableSessionTags=True))
    assert account.identity() == []


def test_a_role_that_only_assumes_another_needs_no_policy(account):
    account.associate(account.role("ebs", only_for("kube-system")), targetRoleArn="arn:aws:iam::1:role/other")
    account.add_addon(waiting=CRASH)
    assert account.identity() == []


def test_a_role_without_its_policy(account):
    account.add_addon(waiting=CRASH, **irsa(account, policies=()))
    (finding,) = account.identity()
    assert "does not allow ec2:DescribeAvailabilityZones" in finding.evidence[0]
    account.run(finding.fix)
    assert account.identity() == []


def test_a_provider_needs_the_client_id_of_sts(account):
    account.add_addon(**for_another_client(account))
    assert ["client IDs" in each.evidence[0] for each in account.identity()] == [True]


def test_a_role_that_was_deleted(account):
    account.add_addon(serviceAccountRoleArn=f"arn:aws:iam::{ACCOUNT}:role/gone")
    assert [each.evidence[0] for each in account.identity()] == ["its role gone does not exist"]


@pytest.mark.parametrize(
    ("whose", "named"),
    [({"account": "ebs-csi-controller"}, "ebs-csi-controller,"), ({"namespace": "default"}, f"default/{ACCOUNT_NAME}")],
)
def test_an_association_for_another_service_account(account, whose, named):
    account.add_addon(waiting=CRASH, **associated(account, service("pods.eks", TAGGING), **whose))
    (finding,) = account.identity()
    assert (finding.severity, f"the role goes to {named}" in finding.evidence[0]) == ("error", True)
    account.run(finding.fix)
    assert account.identity() == []


def found(account, *rules):
    own = (each for each in diagnose(account.read()).findings if each.rule in rules)
    return [" ".join((each.severity, each.message, *each.evidence)) for each in own]


def by_pod_identity(account):
    return associated(account, service("pods.eks", TAGGING)) | {"podIdentityAssociations": ["arn:a/0"]}


def test_pod_identity_needs_its_agent(account):
    account.add_addon(waiting=CRASH, **by_pod_identity(account))
    (text,) = found(account, "prerequisite-not-ready")
    assert text.startswith(f"error {EBS} needs eks-pod-identity-agent")
    account.add_addon("eks-pod-identity-agent")
    assert found(account, "prerequisite-not-ready") == []


@pytest.mark.parametrize(("no_proxy", "expected"), [(".internal", ["warning"]), (".internal,169.254.170.23", [])])
def test_a_proxy_has_to_leave_out_the_agent(account, no_proxy, expected):
    values = json.dumps({"proxy": {"http_proxy": "http://proxy.internal:3128", "no_proxy": no_proxy}})
    account.add_addon(waiting=CRASH, configurationValues=values, **by_pod_identity(account))
    assert [x.split()[0] for x in found(account, "aws-unreachable") if "169.254.170.23" in x] == expected


@pytest.mark.parametrize(
    ("identity", "name"),
    [(by_pod_identity, "AWS_CONTAINER_CREDENTIALS_FULL_URI"), (irsa, "AWS_WEB_IDENTITY_TOKEN_FILE")],
)
def test_a_pod_that_is_older_than_its_identity(account, identity, name):
    account.add_addon(waiting=CRASH, **identity(account))
    account.objects[-1]["spec"]["serviceAccountName"] = ACCOUNT_NAME
    assert "pods-need-restart" in {each.rule for each in diagnose(account.read()).findings}
    variable = {"name": name, "value": "injected"}
    account.objects[-1]["spec"]["containers"] = [{"name": "ebs", "env": [variable]}]
    assert "pods-need-restart" not in {each.rule for each in diagnose(account.read()).findings}


@pytest.mark.parametrize(
    ("name", "tokens", "hops", "is_hidden"),
    [
        (EBS, "required", 1, True),
        (EBS, "required", 2, False),
        (EBS, "optional", 1, False),
        ("vpc-cni", "required", 1, False),
    ],
)
def test_the_hop_limit_hides_the_nodes_role(account, name, tokens, hops, is_hidden):
    account.iam.attach_role_policy(RoleName=f"{account.prefix}-node", PolicyArn=MANAGED + EBS_POLICY)
    instance = account.objects[0]["spec"]["providerID"].rpartition("/")[2]
    account.ec2.modify_instance_metadata_options(InstanceId=instance, HttpTokens=tokens, HttpPutResponseHopLimit=hops)
    account.add_addon(name, waiting=CRASH)
    found = account.identity()
    assert ["hop limit of 1" in each.evidence[0] for each in found] == [True] * is_hidden
    for each in found:
        account.run(each.fix)
    assert account.identity() == []


def test_a_cni_whose_node_role_has_lost_its_policy(account):
    account.iam.detach_role_policy(RoleName=f"{account.prefix}-node", PolicyArn=MANAGED + "AmazonEKS_CNI_Policy")
    account.add_addon("vpc-cni", waiting=CRASH)
    (finding,) = account.identity()
    assert (finding.severity, "ec2:AssignPrivateIpAddresses" in finding.evidence[0]) == ("error", True)
    account.iam.attach_role_policy(RoleName=f"{account.prefix}-node", PolicyArn=MANAGED + "AmazonEKS_CNI_Policy")
    assert account.identity() == []


@pytest.mark.parametrize(
    ("family", "policies", "action"),
    [("ipv4", (), "ec2:AssignPrivateIpAddresses"), ("ipv6", ("AmazonEKS_CNI_Policy",), "ec2:AssignIpv6Addresses")],
)
def test_a_cni_whose_own_role_lacks_the_policy_for_its_family(account, family, policies, action):
    account.description["kubernetesNetworkConfig"] = {"ipFamily": family}
    account.add_addon("vpc-cni", waiting=CRASH, **irsa(account, account.web_identity("aws-node"), policies))
    (finding,) = account.identity()
    assert (finding.severity, action in finding.evidence[0]) == ("error", True)
    rights = document({"Effect": "Allow", "Action": "ec2:*", "Resource": "*"})
    account.iam.put_role_policy(RoleName=f"{account.prefix}-ebs", PolicyName="own", PolicyDocument=rights)
    assert account.identity() == []


def test_an_add_on_whose_pods_have_yet_to_start_is_not_given_up(account):
    account.add_addon(waiting="ContainerCreating", status="CREATING", **without_provider(account))
    assert [each.severity for each in account.identity()] == ["warning"]


@pytest.mark.parametrize(("subject", "expected"), [("ebs-csi-driver", ["error"]), (ACCOUNT_NAME, [])])
def test_pre_judges_the_role_before_the_add_on_exists(account, subject, expected):
    role = account.role("ebs", account.web_identity(subject))
    cluster = {"name": account.name, "arn": account.description["arn"]}
    addons = [{"name": EBS, "identity": "irsa", "role": role}]
    wave = guard_input.parse(json.dumps({"schema_version": 1, "cluster": cluster, "wave": "w", "addons": addons}))
    assert [each.severity for each in account.identity([wave.addons[0].addon])] == expected


@pytest.mark.parametrize(("subject", "expected"), [("ebs-csi-driver", Finding), (ACCOUNT_NAME, NotChecked)])
def test_a_plan_is_judged_with_the_trust_of_a_role_from_another_stack(account, subject, expected):
    role = account.role("ebs", account.web_identity(subject))
    code = builders.plan(builders.cluster(), builders.group(), builders.addon(EBS, service_account_role_arn=role))
    (result,) = account.identity(describe(code).clusters[0].model.addons)
    assert type(result) is expected


@pytest.mark.parametrize("is_planned", [False, True])
def test_an_entry_that_the_plan_makes_counts(account, is_planned):
    account.entries.clear()
    entries = (NewAccessEntry("aws_eks_access_entry.nodes", account.node_role, False),) * is_planned
    cluster = replace(account.read(), transition=Transition(new_entries=entries))
    assert all(each is True for each in of_nodes(cluster, cluster.node_groups[0])) == is_planned


def test_a_healthy_cluster_costs_one_call_for_each_role(account):
    account.add_nodes("more")
    account.add_addon(**irsa(account))
    account.associate(account.role("cni", service("pods.eks", TAGGING)), "aws-node")
    account.add_addon("vpc-cni")

    assert account.identity() == account.barriers() == []
    assert Counter(account.asked) == {
        "list_addons": 1,
        "list_pod_identity_associations": 1,
        "describe_pod_identity_association": 1,
        "GetRole": 2,
        "GetOpenIDConnectProvider": 1,
        "ListAttachedRolePolicies": 1,
        "list_access_entries": 1,
    }


@pytest.mark.parametrize("call", ["GetRole", "GetOpenIDConnectProvider", "list_pod_identity_associations"])
def test_what_may_not_be_read_of_a_pods_role_is_not_checked(account, call):
    account.add_addon(**without_provider(account))
    account.denied.add(call)
    (result,) = account.identity()
    assert (type(result), call in result.reason) == (NotChecked, True)


@pytest.mark.parametrize("call", ["ListAttachedRolePolicies", "list_access_entries"])
def test_what_may_not_be_read_of_a_nodes_role_is_unknown(account, call):
    account.denied.add(call)
    cluster = account.read()
    answers = [each for each in of_nodes(cluster, cluster.node_groups[0]) if each is not True]
    assert {(type(each), call in each.reason) for each in answers} == {(Unknown, True)}


def detach(*policies):
    def change(account):
        for each in policies:
            account.iam.detach_role_policy(RoleName=f"{account.prefix}-node", PolicyArn=MANAGED + each)

    return change


def distrust(account):
    account.iam.update_assume_role_policy(RoleName=f"{account.prefix}-node", PolicyDocument=document(service("eks")))
    account.objects.clear()


def retype(account):
    account.entries[account.node_role] = "STANDARD"
    account.objects.clear()


def encrypt(account):
    key = account.aws.kms.create_key()["KeyMetadata"]["Arn"]
    disk = {"DeviceName": "/dev/xvda", "Ebs": {"Encrypted": True, "KmsKeyId": key, "VolumeSize": 20}}
    account.add_nodes("encrypted", BlockDeviceMappings=[disk])


NODE_FAULTS = {
    "ecr:GetAuthorizationToken": detach(ECR),
    "ec2:DescribeInstances": detach("AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy"),
    "no access entry": lambda account: account.entries.clear(),
    "of type STANDARD": retype,
    "ec2.amazonaws.com": distrust,
    "AWSServiceRoleForAutoScaling": encrypt,
}


@pytest.mark.parametrize("words", NODE_FAULTS)
def test_what_keeps_a_new_node_out_is_proved(account, words):
    NODE_FAULTS[words](account)
    (barrier,) = account.barriers()
    assert (words in barrier.cause, barrier.doubt) == (True, "")
    assert [barrier.cause in each for each in found(account, *JOINING)] == [True]
    account.run(barrier.fix)
    assert account.barriers() == []
    assert [each for each in found(account, *JOINING) if words in each] == []


@pytest.mark.parametrize("is_on", ["true", "false"])
def test_a_node_that_is_named_by_its_id_does_not_ask_ec2(account, is_on):
    detach("AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy")(account)
    account.add_nodes(f"by-id-{is_on}", user_data=f"featureGates: {{InstanceIdNodeName: {is_on}}}")
    named = [each for each in found(account, *JOINING) if f"group by-id-{is_on} " in each]
    assert ["ec2:DescribeInstances" in each for each in named] == [True] * (is_on == "false")


@pytest.mark.parametrize(("minutes", "is_proved"), [(1, False), (60, True)])
def test_eks_is_given_time_to_admit_the_role_of_a_new_group(account, minutes, is_proved):
    account.entries.clear()
    account.objects.clear()
    account.groups["apps"]["status"] = "CREATING"
    account.now -= timedelta(minutes=60 - minutes)
    assert [not each.doubt for each in account.barriers()] == [is_proved]


@pytest.mark.parametrize(("policies", "severity"), [((), "warning"), (NODE_POLICIES, "error")])
def test_a_bastion_with_the_clusters_tag_is_not_taken_for_a_node(account, policies, severity):
    role, name = account.role("own", service("ec2"), *policies).rpartition("/")[2], f"{account.prefix}-own"
    profile = {"Arn": account.iam.create_instance_profile(InstanceProfileName=name)["InstanceProfile"]["Arn"]}
    account.iam.add_role_to_instance_profile(InstanceProfileName=name, RoleName=role)
    account.add_group(name, joined=0, managed=False, ImageId=IMAGE, InstanceType="t3.small")
    account.replies = {
        "DescribeInstances": lambda reply: [
            x.update(IamInstanceProfile=profile) for each in reply["Reservations"] for x in each["Instances"]
        ]
    }
    try:
        found = diagnose(account.read()).findings
    finally:
        account.aws.autoscaling.delete_auto_scaling_group(
            AutoScalingGroupName=f"{account.name}-{name}", ForceDelete=True
        )
    assert [each.severity for each in found if each.rule.endswith("-join")] == [severity]


def test_a_policy_of_ones_own_will_do_for_the_nodes(account):
    detach(ECR)(account)
    pull = document({"Effect": "Allow", "Action": "ecr:*", "Resource": "*"})
    account.iam.put_role_policy(RoleName=f"{account.prefix}-node", PolicyName="pull", PolicyDocument=pull)
    assert account.barriers() == []


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("- {rolearn: ROLE, groups: [system:bootstrappers, system:nodes]}", None),
        ("- {rolearn: WITH_PATH, groups: [system:nodes]}", "with its path"),
        ("- {rolearn: ROLE, groups: [admins]}", "in system:nodes"),
        ("", "no access entry and no row in aws-auth"),
        ("- {", None),
    ],
)
def test_aws_auth_is_read_for_a_role_with_no_entry(account, row, words):
    account.entries.clear()
    with_path = account.node_role.replace(":role/", ":role/eks/")
    account.map_roles(row.replace("ROLE", f'"{account.node_role}"').replace("WITH_PATH", f'"{with_path}"'))
    assert [words in each.cause for each in account.barriers()] == [True] * bool(words)
