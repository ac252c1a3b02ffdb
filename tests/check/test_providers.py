"""What a plan shows of its AWS provider's way into AWS."""

import pytest

from eksready.model.access import AssumedRole, AwsAccess
from eksready.model.unknown import Unknown
from eksready.sources.terraform.clusters import describe
from tests.check.builders import cluster, plan

ROLE = "arn:aws:iam::111122223333:role/deploy"
VARIABLES = {
    "aws_profile": "ops",
    "env": "prod",
    "region": "eu-west-1",
    "area": "eu-west",
    "role": ROLE,
    "roles": "arn:aws:iam::111122223333:role",
    "is_prod": True,
    "profiles": {"prod": "ops"},
    "unset": None,
    "key": "AKIAEXAMPLE",
}


def constant(value):
    return {"constant_value": value}


def variable(name):
    """Terraform writes the same for a template around the variable, or a condition on it."""
    return {"references": [f"var.{name}"]}


def planned(expressions):
    document = plan(cluster())
    document["variables"] = {name: {"value": value} for name, value in VARIABLES.items()}
    document["configuration"]["provider_config"] = {"aws": {"name": "aws", "expressions": expressions}}
    return describe(document).clusters[0]


def access(expressions):
    return planned(expressions).access


@pytest.fixture(autouse=True)
def _default_files(monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    monkeypatch.delenv("AWS_CONFIG_FILE", raising=False)
    monkeypatch.delenv("AWS_SHARED_CREDENTIALS_FILE", raising=False)


@pytest.mark.parametrize(
    ("expressions", "expected"),
    [
        ({"region": variable("region"), "profile": variable("aws_profile")}, AwsAccess("eu-west-1", "ops")),
        ({"assume_role": [{"role_arn": variable("role")}]}, AwsAccess(roles=(AssumedRole(ROLE),))),
        ({"assume_role": [{"role_arn": variable("unset")}]}, AwsAccess()),
        ({"access_key": variable("unset"), "token": constant("")}, AwsAccess()),
        ({"shared_config_files": constant(["~/.aws/config"]), "profile": constant("ops")}, AwsAccess(profile="ops")),
        ({"shared_credentials_files": constant(["/home/me/.aws/credentials"])}, AwsAccess()),
        ({"shared_credentials_file": constant("$HOME/.aws/credentials")}, AwsAccess()),
        ({"region": variable("region") | constant("${var.region}")}, AwsAccess("eu-west-1")),
    ],
)
def test_what_is_followed(expressions, expected):
    assert access(expressions) == expected


@pytest.mark.parametrize(
    ("expressions", "named"),
    [
        ({"access_key": constant("AKIAEXAMPLE"), "secret_key": constant("x")}, "access_key"),
        ({"access_key": variable("key")}, "access_key"),
        ({"access_key": {"references": ["data.vault_aws_access_credentials.this.access_key"]}}, "access_key"),
        ({"access_key": variable("ephemeral")}, "access_key"),
        ({"shared_config_files": constant(["/ci/config"])}, "shared_config_files"),
        ({"shared_credentials_files": constant(["/ci/keys"])}, "shared_credentials_files"),
        ({"assume_role_with_web_identity": [{"role_arn": constant(ROLE)}]}, "assume_role_with_web_identity"),
        ({"profile": variable("env")}, "profile"),
        ({"profile": variable("profiles")}, "profile"),
        ({"profile": variable("aws_profile") | constant("${var.aws_profile}-admin")}, "profile"),
        ({"assume_role": [{"role_arn": variable("roles")}]}, "role_arn"),
    ],
)
def test_what_may_lead_elsewhere_is_unknown(expressions, named):
    found = access(expressions)
    assert isinstance(found, Unknown)
    assert (named in found.reason, "AKIAEXAMPLE" in found.reason) == (True, False)


@pytest.mark.parametrize("region", [variable("area"), variable("is_prod"), {"references": ["local.region"]}])
def test_an_unknown_region_leaves_the_profile_known(region):
    found = planned({"region": region, "profile": constant("ops")})
    assert (isinstance(found.region, Unknown), found.access) == (True, AwsAccess(profile="ops"))


def test_unknown_credentials_leave_the_region_known():
    assert planned({"region": constant("eu-west-1"), "profile": variable("env")}).region == "eu-west-1"
