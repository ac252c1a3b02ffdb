"""The evaluator, against IAM's documented logic, and against itself where parts of a policy are not known."""

import json
import random

import pytest

from eksready.analysis.trust import rights
from eksready.analysis.trust.conditions import Context
from eksready.analysis.trust.policies import Principal, Request, decide
from eksready.model.iam import GAP, Role

PODS = Principal("Service", "pods.eks.amazonaws.com")
CONTEXT = Context(
    {"one": ("shop",), "many": ("a", "b"), "arn": ("arn:aws:eks:eu-west-1:1:cluster/main",), "flag": ("true",)},
    absent=("none",),
)
REQUEST = Request("sts:AssumeRole", PODS, context=CONTEXT)
ALLOW = {"Effect": "Allow", "Principal": {"Service": PODS.name}, "Action": "sts:AssumeRole"}
CONDITIONS = [
    ("StringEquals", "ONE", ["x", "shop"], True),
    ("StringEquals", "one", "SHOP", False),
    ("StringEquals", "one", "sh*", False),
    ("StringEqualsIgnoreCase", "one", "SHOP", True),
    ("StringLike", "one", "s?o*", True),
    ("StringLike", "one", "[s]hop*", False),
    ("StringNotEquals", "one", ["x", "shop"], False),
    ("StringNotLike", "one", "x*", True),
    ("StringEquals", "none", "x", False),
    ("StringNotEquals", "none", "x", True),
    ("StringEqualsIfExists", "none", "x", True),
    ("StringEqualsIfExists", "one", "x", False),
    ("ForAnyValue:StringEquals", "many", "b", True),
    ("ForAnyValue:StringNotEquals", "many", "b", True),
    ("ForAnyValue:StringNotEquals", "none", "b", False),
    ("ForAllValues:StringEquals", "many", "b", False),
    ("ForAllValues:StringEquals", "many", ["a", "b", "c"], True),
    ("ForAllValues:StringEquals", "none", "b", True),
    ("StringEquals", "many", "b", None),
    ("Null", "none", True, True),
    ("Null", "one", "true", False),
    ("Null", "unheard-of", "true", None),
    ("Bool", "flag", False, False),
    ("ArnLike", "arn", "arn:aws:eks:*:1:cluster/*", True),
    ("ArnEquals", "arn", "arn:aws:eks:*:2:cluster/main", False),
    ("ArnNotLike", "arn", "*", False),
    ("StringEquals", "unheard-of", "x", None),
    ("StringEquals", "one", "${aws:username}", None),
    ("StringEquals", "one", f"sh{GAP}", None),
    ("StringEquals", "one", f"x{GAP}", False),
    ("DateLessThan", "one", "2030-01-01", None),
    ("NumericLessThan", "none", 1, False),
]


@pytest.mark.parametrize(("operator", "key", "values", "holds"), CONDITIONS)
def test_a_condition_decides_an_allow_and_a_deny(operator, key, values, holds):
    conditional = {**ALLOW, "Condition": {operator: {key: values}}}
    assert decide([{"Statement": conditional}], REQUEST) is holds
    denied = decide([{"Statement": [ALLOW, {**conditional, "Effect": "Deny"}]}], REQUEST)
    assert denied is (None if holds is None else not holds)


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ({"Principal": "*", "Action": "STS:assume*"}, True),
        ({"Principal": {"Service": ["a", f"{PODS.name}.cn"]}, "NotAction": "s3:*"}, True),
        ({"Principal": {"Service": "*.amazonaws.com"}, "Action": "*"}, False),
        ({"Principal": {"AWS": PODS.name}, "Action": "*"}, False),
        ({"Principal": {"AWS": "*"}, "Action": "*"}, None),
        ({"Principal": "*", "NotAction": "sts:*"}, False),
        ({"NotPrincipal": {"Service": "ec2.amazonaws.com"}, "Action": "*"}, True),
        ({"NotPrincipal": {"Service": PODS.name}, "Action": "*"}, False),
        ({"Principal": GAP, "Action": "*"}, None),
        ({"Principal": GAP, "Action": "sts:TagSession"}, False),
        ({"Principal": 7, "Action": {}, "Condition": []}, False),
    ],
)
def test_principals_and_actions(statement, expected):
    assert decide([{"Statement": {"Effect": "Allow", **statement}}], REQUEST) is expected


@pytest.mark.parametrize(("region", "allowed"), [("eu-west-1", True), ("us-east-1", False), ("", True)])
def test_a_deny_for_other_regions(region, allowed):
    condition = {"StringNotEquals": {"aws:RequestedRegion": "eu-west-1"}}
    deny = {"Effect": "Deny", "Action": "*", "Resource": "*", "Condition": condition}
    role = Role("r", ({"Statement": deny},), managed=("AdministratorAccess",))
    assert rights.allows(role, "ec2:CreateVolume", region) is allowed


def _statement(dice):
    condition = {}
    for operator, key, values, _ in dice.sample(CONDITIONS, dice.randrange(3)):
        condition.setdefault(operator, {})[key] = values
    return {
        "Effect": dice.choice(["Allow", "Allow", "Deny"]),
        dice.choice(["Principal"] * 3 + ["NotPrincipal"]): {"Service": dice.choice([PODS.name, "*", "ec2"])},
        dice.choice(["Action"] * 3 + ["NotAction"]): dice.sample(["sts:*", "sts:AssumeRole", "s3:*", "sts:Tag*"], 2),
        "Condition": condition,
    }


def _hidden(value, dice):
    """With a gap in place of some parts, as in a plan."""
    if dice.random() < 0.04:
        return GAP
    if isinstance(value, dict):
        return {key: _hidden(each, dice) for key, each in value.items()}
    if isinstance(value, list):
        return [_hidden(each, dice) for each in value]
    if isinstance(value, str) and "$" not in value and dice.random() < 0.15:
        start = dice.randrange(len(value) + 1)
        return value[:start] + GAP + value[dice.randint(start, len(value)) :]
    return value


def test_what_is_decided_with_gaps_is_what_the_whole_policy_gives():
    decided = 0
    for seed in range(3000):
        dice = random.Random(seed)
        whole = [_statement(dice) for _ in range(dice.randint(1, 3))]
        partial = _hidden(whole, dice)
        answer, truth = (decide([{"Statement": each}], REQUEST) for each in (partial, whole))
        assert answer in (None, truth), json.dumps([whole, partial])
        decided += answer is not None and partial != whole
    assert decided > 1000
