"""Trust, through the live source, against the sandbox on random policies. EKSREADY_PATH_SEEDS=3000 tries that many."""

import json
import random
from types import SimpleNamespace

from eksready.analysis.trust import assuming, irsa, pod_identity, rights
from eksready.model.iam import Grant
from eksready.model.identities import Identities
from eksready.model.installations import Installation
from eksready.sources.live.roles import Roles
from eksready_sandbox.aws import iam, trust
from tests.agreement.verdicts import SEEDS, hold
from tests.support.account import account
from tests.support.models import live

HOME, REGION = "arn:aws:iam::123456789012", "us-east-1"
ISSUER, OLD_ISSUER = (f"oidc.eks.us-east-1.invalid/id/{each}" for each in ("RANDOM", "OLD"))
ARN = f"arn:aws:eks:{REGION}:123456789012:cluster/main"
SUBJECT = "system:serviceaccount:kube-system:web"
CLUSTER = live(arn=ARN, identities=Identities(ISSUER))
CALLS = ("ec2:DescribeInstances", "ecr:GetAuthorizationToken")
STRINGS = ("StringEquals",) * 4 + ("StringLike",) * 3
RARER = ("StringNotEquals", "StringNotLike", "StringEqualsIfExists", "StringEqualsIgnoreCase")
SETS = ("ForAnyValue:StringEquals", "ForAllValues:StringLike", "ForAnyValue:StringLike")
SUBJECTS = (SUBJECT, SUBJECT, SUBJECT.upper(), f"{SUBJECT}-sa", "system:serviceaccount:kube-system:*", "*", "*:we?")
KINDS = {
    "irsa": (
        [{"Federated": f"{HOME}:oidc-provider/{each}"} for each in (ISSUER, ISSUER, ISSUER, ISSUER, OLD_ISSUER)],
        ["sts:AssumeRoleWithWebIdentity"] * 4 + ["sts:AssumeRole", "sts:*", "sts:assumerolewith*"],
        {
            f"{ISSUER}:sub": SUBJECTS,
            f"{ISSUER}:aud": ("sts.amazonaws.com", "sts.amazonaws.com", "sts.*", "other"),
            f"{OLD_ISSUER}:sub": SUBJECTS,
        },
    ),
    "pod identity": (
        [{"Service": "pods.eks.amazonaws.com"}] * 4 + [{"Service": ["ec2.amazonaws.com", "eks.amazonaws.com"]}],
        [["sts:AssumeRole", "sts:TagSession"]] * 4 + ["sts:AssumeRole", "sts:TagSession", "sts:*"],
        {
            "aws:RequestTag/kubernetes-namespace": ("kube-system", "kube-*", "shop"),
            "aws:RequestTag/kubernetes-service-account": ("web", "web", "Web", "w*", "api"),
            "aws:RequestTag/eks-cluster-arn": (ARN, f"{ARN}-old", "arn:aws:eks:*"),
            "aws:SourceAccount": ("123456789012", "123456789012", "111122223333"),
        },
    ),
    "node": (
        [{"Service": each} for each in ("ec2.amazonaws.com", "eks.amazonaws.com", ["x.aws", "ec2.amazonaws.com"])],
        ["sts:AssumeRole"] * 3 + ["sts:*", "sts:TagSession"],
        {},
    ),
}


def statement(dice, action, keys, **more):
    made = {"Effect": "Allow" if dice.random() < 0.88 else "Deny", **more}
    made["Action" if dice.random() < 0.94 else "NotAction"] = action
    for key in dice.sample(sorted(keys), min(len(keys), dice.choice((0, 1, 1, 2)))):
        values = dice.sample(keys[key], dice.choice((1, 1, 2)))
        test = dice.choice(STRINGS if dice.random() < 0.7 else RARER + SETS)
        made.setdefault("Condition", {}).setdefault(test, {})[key] = values if values[1:] else values[0]
    return made


def document(dice, make):
    made = [make() for _ in range(dice.choice((1, 1, 2, 3)))]
    return json.dumps({"Version": "2012-10-17", "Statement": made if made[1:] or dice.random() < 0.7 else made[0]})


def right(dice):
    actions = dice.sample((*CALLS, "ec2:Describe*", "ecr:*", "s3:GetObject", "*", "EC2:describe?nstances", "logs:*"), 2)
    resource = dice.choice(("*", "*", "*", "*", f"arn:aws:ecr:{REGION}:123456789012:repository/app"))
    return statement(dice, actions, {"aws:RequestedRegion": (REGION, "eu-west-1", "us-*")}, Resource=resource)


def questions(seed):
    dice, box = random.Random(seed), account()
    client, name, kind = box.client("iam"), f"random-{seed}", dice.choice(("irsa", "irsa", *KINDS, "pod identity"))
    principals, actions, keys = KINDS[kind]
    trusted = document(dice, lambda: statement(dice, dice.choice(actions), keys, Principal=dice.choice(principals)))
    own = document(dice, lambda: right(dice))
    arn = client.create_role(RoleName=name, AssumeRolePolicyDocument=trusted)["Role"]["Arn"]
    client.put_role_policy(RoleName=name, PolicyName="own", PolicyDocument=own)
    connection = SimpleNamespace(arn=ARN, aws=SimpleNamespace(iam=client), recently=lambda _, read: read())
    role = Roles(connection).whole(arn)
    if kind == "irsa":
        answer = irsa.assumes(CLUSTER, Installation("web", "web"), role, "kube-system", "web")
        yield trusted, answer, trust.web_identity_refusal(box, arn, ISSUER, SUBJECT) is None
    elif kind == "pod identity":
        answer = pod_identity.assumes(CLUSTER, Grant(role), role, "kube-system", "web")
        yield trusted, answer, trust.trusts_pod_identity(box, arn, ARN, "kube-system", "web")
    else:
        service = "ec2.amazonaws.com"
        yield trusted, assuming.by_service(role, service), trust.trusts_service(box, arn, service)
    call = dice.choice(CALLS)
    yield (own, call), rights.allows(role, call, REGION), iam.allows(box, arn, call, "*", REGION)


def test_trust_agrees_with_the_sandbox():
    account().client("iam").create_open_id_connect_provider(Url=f"https://{ISSUER}", ClientIDList=["sts.amazonaws.com"])
    hold(case for seed in range(SEEDS or 150) for case in questions(seed))
