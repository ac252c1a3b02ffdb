"""The sandbox's own answers about roles and keys, asked of moto in this process."""

import itertools
import json

import pytest

from eksready_sandbox.aws import iam, keys, trust
from eksready_sandbox.aws.policies import Request, judge
from tests.support.account import account

ACCOUNT = "arn:aws:iam::123456789012"
HOST, SUBJECT = "oidc.eks.us-east-1.invalid/id/TRUST", "system:serviceaccount:kube-system:web"
CLUSTER = "arn:aws:eks:us-east-1:123456789012:cluster/main"
SCALING = f"{ACCOUNT}:role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling"
NAMES = (f"trust-{number}" for number in itertools.count())


def statement(action, effect="Allow", **more):
    return {"Effect": effect, "Action": action, **more}


def document(*statements):
    return json.dumps({"Version": "2012-10-17", "Statement": statements})


def role(*trusted, may=()):
    client, name = account().client("iam"), next(NAMES)
    made = client.create_role(RoleName=name, AssumeRolePolicyDocument=document(*trusted))
    if may:
        client.put_role_policy(RoleName=name, PolicyName="own", PolicyDocument=document(*may))
    return made["Role"]["Arn"]


@pytest.mark.parametrize(
    ("test", "key", "wanted", "holds"),
    [
        ("StringEquals", "A", ["x", "one"], True),
        ("StringEquals", "a", "o*", False),
        ("StringLike", "a", "o?e*", True),
        ("StringLike", "a", "[o]ne", False),
        ("StringEqualsIgnoreCase", "a", "ONE", True),
        ("StringNotEquals", "a", ["x", "one"], False),
        ("StringNotEquals", "absent", "one", True),
        ("StringEquals", "absent", "one", False),
        ("StringEqualsIfExists", "absent", "one", True),
        ("ForAllValues:StringEquals", "absent", "one", True),
        ("ForAllValues:StringEquals", "many", "one", False),
        ("ForAnyValue:StringEquals", "many", "one", True),
        ("ForAnyValue:StringNotEquals", "absent", "one", False),
        ("Null", "absent", True, True),
        ("Null", "a", "true", False),
        ("StringEquals", "many", "${a}", True),
        ("NumericLessThan", "a", 3, False),
        ("StringEquals", "aws:SourceOrgID", "o-1", None),
    ],
)
def test_a_condition(test, key, wanted, holds):
    """One that cannot be judged lets an Allow apply, and not a Deny."""
    request = Request("s3:Get", keys={"a": "one", "many": ("one", "two")}, has_all_keys=True)
    allow, deny = (statement("s3:*", effect, Condition={test: {key: wanted}}) for effect in ("Allow", "Deny"))
    assert (judge([allow], request) == "allowed", judge([deny], request) == "explicitDeny") == (
        holds is not False,
        holds is True,
    )


def test_what_a_role_may_do():
    abroad = {"StringNotEquals": {"aws:RequestedRegion": "us-east-1"}}
    arn = role(
        may=[
            statement("ec2:Describe*", Resource="*"),
            statement("ecr:*", Resource="arn:aws:ecr:*:*:repository/ours"),
            statement("*", "Deny", Resource="*", Condition=abroad),
        ]
    )

    def may(*question):
        return iam.allows(account(), arn, *question)

    assert [may("ec2:DescribeInstances", "*", region) for region in ("us-east-1", "eu-west-1")] == [True, False]
    assert [may("ecr:BatchGetImage", f"arn:aws:ecr:r:1:repository/{x}") for x in ("ours", "eks")] == [True, False]
    assert not may("ecr:GetAuthorizationToken", "*")
    boundary = "arn:aws:iam::aws:policy/AmazonEC2ContainerRegistryPullOnly"
    account().client("iam").put_role_permissions_boundary(RoleName=iam.role_name(arn), PermissionsBoundary=boundary)
    assert not may("ec2:DescribeInstances", "*", "us-east-1")


def test_irsa():
    client, provider = account().client("iam"), f"{ACCOUNT}:oidc-provider/{HOST}"

    def trusting(effect="Allow", federated=provider, **tests):
        return statement("sts:AssumeRoleWithWebIdentity", effect, Principal={"Federated": federated}, Condition=tests)

    def answer(*statements, **token):
        return trust.web_identity_refusal(account(), role(*statements), f"https://{HOST}", SUBJECT, **token)

    right = trusting(StringEquals={f"{HOST}:sub": SUBJECT, f"{HOST}:aud": "sts.amazonaws.com"})
    assert "No OpenIDConnect provider found in your account" in answer(right)
    client.create_open_id_connect_provider(Url=f"https://{HOST}", ClientIDList=["sts.amazonaws.com"], ThumbprintList=[])
    assert [answer(x) for x in (right, trusting(), trusting(StringLike={f"{HOST}:sub": "system:*"}))] == [None] * 3
    assert "Incorrect token audience" in answer(trusting(), audience="other")
    for wrong in (
        [trusting(StringEquals={f"{HOST}:sub": f"{SUBJECT}-sa"})],
        [trusting(StringEquals={f"{HOST}:sub": "system:*"})],
        [trusting(StringEquals={f"https://{HOST}:sub": SUBJECT})],
        [trusting(StringEquals={f"{HOST}:aud": "sts.amazon.com"})],
        [trusting(federated=f"{provider}0")],
        [right, trusting("Deny", StringLike={f"{HOST}:sub": "*:kube-system:*"})],
    ):
        assert answer(*wrong) == "AccessDenied: Not authorized to perform sts:AssumeRoleWithWebIdentity"


def test_pod_identity():
    def trusts(actions="sts:*", service="pods.eks", tagged=True, **equal):
        principal = {"Service": f"{service}.amazonaws.com"}
        arn = role(statement(actions, Principal=principal, Condition={"StringEquals": equal}))
        return trust.trusts_pod_identity(account(), arn, CLUSTER, "shop", "web", tagged=tagged)

    assert (trusts(), trusts(service="eks")) == (True, False)
    assert (trusts("sts:AssumeRole"), trusts("sts:AssumeRole", tagged=False)) == (False, True)
    assert [trusts(**{"aws:RequestTag/kubernetes-namespace": each}) for each in ("shop", "blog")] == [True, False]
    assert [trusts(**{"aws:SourceArn": each}) for each in (CLUSTER, f"{CLUSTER}2")] == [True, False]


def test_one_role_assumes_another():
    plain, permitted = role(), role(may=[statement("sts:AssumeRole", Resource="*")])
    by_name, by_account = (role(statement("sts:*", Principal={"AWS": each})) for each in (plain, f"{ACCOUNT}:root"))
    assert [trust.trusts_role(account(), by_name, each) for each in (plain, permitted)] == [True, False]
    assert [trust.trusts_role(account(), by_account, each) for each in (plain, permitted)] == [False, True]
    assert not trust.trusts_role(account(), by_account, permitted, tagged=True)


def test_a_disk_key():
    kms = account().client("kms")
    key = kms.create_key()["KeyMetadata"]["Arn"]
    kms.create_alias(AliasName="alias/disks", TargetKeyId=key)

    def works(name=key):
        return keys.encrypts_disks(account(), "us-east-1", name)

    def allow(*actions):
        policy = document(statement(actions, Principal={"AWS": SCALING}, Resource="*"))
        kms.put_key_policy(KeyId=key, PolicyName="default", Policy=policy)

    assert (works(), works("alias/aws/ebs"), works("alias/absent")) == (False, True, False)
    allow("kms:Decrypt", "kms:ReEncrypt*", "kms:GenerateDataKey*")
    assert not works()
    kms.create_grant(KeyId=key, GranteePrincipal=SCALING, Operations=["CreateGrant"])
    assert (works(), works("alias/disks")) == (True, True)
    kms.disable_key(KeyId=key)
    assert not works()
