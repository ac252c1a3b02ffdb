"""Calls go to the account and region that Terraform's AWS provider would use."""

import base64
import json
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl

import pytest

from eksready.clients.aws import Aws, AwsError, asking
from eksready.model.access import AssumedRole, AwsAccess
from tests.check.builders import run

CONFIG = """
[default]
region = us-east-1
[profile one]
region = eu-north-1
aws_access_key_id = ONE
aws_secret_access_key = x
[profile two]
region = eu-south-1
aws_access_key_id = TWO
aws_secret_access_key = x
[profile role]
region = us-east-1
role_arn = arn:aws:iam::111111111111:role/PROFILE
source_profile = one
[profile mixed]
region = us-east-1
aws_access_key_id = MIXED
aws_secret_access_key = x
credential_process = echo '{"Version": 1, "AccessKeyId": "PROCESS", "SecretAccessKey": "x"}'
"""
KEYS = {"AWS_ACCESS_KEY_ID": "ENVIRONMENT", "AWS_SECRET_ACCESS_KEY": "x"}
WEB = {"AWS_WEB_IDENTITY_TOKEN_FILE": "~/.aws/credentials", "AWS_ROLE_ARN": "arn:aws:iam::111111111111:role/WEB"}
GIVEN_ROLE = (AssumedRole("arn:aws:iam::111111111111:role/GIVEN"),)


def answer(request):
    """A role's access key is its name."""
    if match := re.search(r"Action=(AssumeRole\w*).*role%2F(\w+)", request.body):
        keys = f"<AccessKeyId>{match[2]}</AccessKeyId><SecretAccessKey>x</SecretAccessKey>"
        keys += "<SessionToken>x</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>"
        request.reply(f"<Response><{match[1]}Result><Credentials>{keys}</Credentials></{match[1]}Result></Response>")
    else:
        request.reply({"clusters": []})


def signer(request):
    return re.search(r"Credential=(\w+)/\d+/([\w-]+)/", request.headers["Authorization"]).groups()


@pytest.mark.parametrize(
    ("variables", "access", "key", "region"),
    [
        ({}, AwsAccess(), "DEFAULT", "us-east-1"),
        ({"AWS_REGION": "eu-west-1"}, AwsAccess(), "DEFAULT", "eu-west-1"),
        ({"AWS_REGION": "eu-west-1", "AWS_DEFAULT_REGION": "eu-west-2"}, AwsAccess(), "DEFAULT", "eu-west-1"),
        ({"AWS_REGION": "", "AWS_DEFAULT_REGION": "eu-west-2"}, AwsAccess(), "DEFAULT", "eu-west-2"),
        ({"AWS_REGION": "eu-west-1"}, AwsAccess(profile="one"), "ONE", "eu-west-1"),
        ({"AWS_REGION": "eu-west-1"}, AwsAccess("eu-west-3"), "DEFAULT", "eu-west-3"),
        ({"AWS_REGION": "eu-west-1"}, AwsAccess(roles=GIVEN_ROLE), "GIVEN", "eu-west-1"),
        ({"AWS_PROFILE": "one"}, AwsAccess(roles=GIVEN_ROLE), "GIVEN", "eu-north-1"),
        ({"AWS_PROFILE": "one", "AWS_DEFAULT_PROFILE": "two"}, AwsAccess(), "ONE", "eu-north-1"),
        ({"AWS_PROFILE": "", "AWS_DEFAULT_PROFILE": "two"}, AwsAccess(), "TWO", "eu-south-1"),
        ({"AWS_PROFILE": "", "AWS_DEFAULT_REGION": "", "AWS_CONFIG_FILE": ""}, AwsAccess(), "DEFAULT", "us-east-1"),
        ({"AWS_PROFILE": "one", **KEYS}, AwsAccess(), "ENVIRONMENT", "eu-north-1"),
        (KEYS, AwsAccess(profile="one"), "ONE", "eu-north-1"),
        ({"AWS_ACCESS_KEY": "OLDNAME", "AWS_SECRET_KEY": "x"}, AwsAccess(), "OLDNAME", "us-east-1"),
        ({"AWS_ACCESS_KEY_ID": "HALF"}, AwsAccess(), "DEFAULT", "us-east-1"),
        ({"AWS_PROFILE": "role", **WEB}, AwsAccess(), "WEB", "us-east-1"),
        (WEB, AwsAccess(profile="role"), "PROFILE", "us-east-1"),
        ({"AWS_PROFILE": "mixed"}, AwsAccess(), "MIXED", "us-east-1"),
    ],
)
def test_who_signs_and_for_where(aws, monkeypatch, tmp_path, variables, access, key, region):
    aws.answer = answer
    (tmp_path / ".aws/config").write_text(CONFIG)
    for name, value in variables.items():
        monkeypatch.setenv(name, value.replace("~", str(tmp_path)))

    Aws(access).eks.list_clusters()

    assert signer(aws.requests[-1]) == (key, region)


def test_a_role_is_assumed_with_no_more_rights_than_terraform_has(aws):
    aws.answer = answer
    policy = '{"Statement": [{"Effect": "Allow", "Action": "eks:*", "Resource": "*"}]}'
    arns = ("arn:aws:iam::aws:policy/ReadOnlyAccess", "arn:aws:iam::111111111111:policy/deploy")
    limited = AssumedRole(
        GIVEN_ROLE[0].arn, tags={"team": "a"}, policy=policy, policy_arns=arns, transitive_tag_keys=("team",)
    )
    plain = AssumedRole("arn:aws:iam::111111111111:role/NEXT")

    Aws(AwsAccess("us-east-1", roles=(limited, plain))).eks.list_clusters()

    first, second = (dict(parse_qsl(each.body, keep_blank_values=True)) for each in aws.requests[:2])
    common = {"Action": "AssumeRole", "Version": "2011-06-15", "RoleSessionName": "eksready"}
    assert first == common | {
        "RoleArn": limited.arn,
        "Policy": policy,
        "PolicyArns.member.1.arn": arns[0],
        "PolicyArns.member.2.arn": arns[1],
        "Tags.member.1.Key": "team",
        "Tags.member.1.Value": "a",
        "TransitiveTagKeys.member.1": "team",
    }
    assert second == common | {"RoleArn": plain.arn}


def test_a_file_that_terraform_does_not_read_gives_no_credentials(aws, tmp_path):
    (tmp_path / ".aws/credentials").unlink()
    (tmp_path / ".boto").write_text("[Credentials]\naws_access_key_id = BOTO\naws_secret_access_key = x\n")
    with pytest.raises(AwsError, match="Unable to locate credentials"), asking():
        Aws(AwsAccess("us-east-1")).eks.list_clusters()


COMMANDS = [("teardown", "prod", "--yes"), ("doctor", "prod"), ("heal", "prod")]
COMMANDS += [("lock", "--addon=coredns", "--kubernetes=1.34")]


@pytest.mark.parametrize("command", [*COMMANDS, ("doctor", "--all")], ids=" ".join)
def test_each_command_goes_to_the_region_in_aws_region(aws, monkeypatch, tmp_path, command):
    aws.answer = lambda request: request.reply("", 403)
    (tmp_path / ".aws/config").write_text(CONFIG)
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    monkeypatch.chdir(tmp_path)

    run(*command)

    assert {signer(each)[1] for each in aws.requests} == {"eu-west-1"}


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_no_region_is_bad_usage(aws, monkeypatch, tmp_path, command):
    monkeypatch.chdir(tmp_path)
    result = run(*command)
    assert (result.exit_code, "--region" in result.stderr, aws.requests) == (2, True, [])


def test_the_credentials_of_aws_login_can_be_used(tmp_path):
    """With no session cached, botocore gets as far as saying so."""
    (tmp_path / ".aws/config").write_text("[profile web]\nlogin_session = arn:aws:iam::111111111111:user/me\n")
    with pytest.raises(AwsError, match="login session"), asking():
        Aws(AwsAccess("us-east-1", "web")).eks.list_clusters()


CHAIN = json.dumps({"profile": "one", "assume_role": [{"arn": GIVEN_ROLE[0].arn, "external_id": "outside"}]})


@pytest.mark.parametrize(
    ("access", "options", "key"),
    [("", (), "DEFAULT"), (CHAIN, (), "GIVEN"), (CHAIN, ("--profile=two",), "TWO")],
)
def test_a_token_is_signed_as_the_provider_would(aws, monkeypatch, tmp_path, access, options, key):
    aws.answer = answer
    (tmp_path / ".aws/config").write_text(CONFIG)
    monkeypatch.setenv("EKSREADY_AWS_ACCESS", access)
    credential = json.loads(run("token", "prod", "--region=eu-west-1", *options).stdout)

    url = base64.urlsafe_b64decode(credential["status"]["token"].removeprefix("k8s-aws-v1.") + "==").decode()
    query = dict(parse_qsl(url.partition("?")[2]))
    assert query["X-Amz-Credential"].split("/")[:3:2] == [key, "eu-west-1"]
    assert "x-k8s-aws-id" in query["X-Amz-SignedHeaders"]
    left = datetime.fromisoformat(credential["status"]["expirationTimestamp"]) - datetime.now(UTC)
    assert timedelta(minutes=13) < left < timedelta(minutes=15)
    assert ["ExternalId=outside" in each.body for each in aws.requests] == ([True] if key == "GIVEN" else [])


def test_no_token_is_printed_for_access_that_cannot_be_read(monkeypatch):
    monkeypatch.setenv("EKSREADY_AWS_ACCESS", '{"assume_role": [{"role": "x"}]}')
    result = run("token", "prod", "--region=eu-west-1")
    assert (result.exit_code, result.stdout, "EKSREADY_AWS_ACCESS is not valid" in result.stderr) == (2, "", True)
