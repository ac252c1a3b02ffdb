"""A stack's choice of the AWS provider's version, and the versions that the sandbox has."""

import pytest

from eksready_cdktf import Cluster, Vpc, set_aws_provider_version


def required(output):
    return output.json["terraform"]["required_providers"]["aws"]["version"]


@pytest.fixture
def in_sandbox(monkeypatch):
    """One that lacks the version which CDKTF's binding pins."""
    monkeypatch.setenv("EKSREADY_AWS_PROVIDER_VERSIONS", "6.100.0,6.46.0")


@pytest.mark.parametrize("version", ["6.25.0", "6.46", "= 6.46.0", "~> 6.0", "~> 6.25.0", ">= 5, < 7", "> 6.25.0"])
def test_a_version_or_a_constraint_is_written(stack, version):
    set_aws_provider_version(stack, version)
    assert stack.to_terraform()["terraform"]["required_providers"]["aws"] == {"source": "aws", "version": version}


@pytest.mark.parametrize("version", ["", "latest", "v6.46.0", "6.46.0,", "^6.46", "6.x", "${var.x}", 6.46, None])
def test_anything_else_is_refused(stack, version):
    with pytest.raises(ValueError, match=r"Write a version such as '6\.46\.0'"):
        set_aws_provider_version(stack, version)


@pytest.mark.parametrize("version", ["6.24.9", "6.3.0", "6", "~> 5.0", "~> 6.24.0", "< 6.25.0", "<= 6.25, != 6.25"])
def test_one_that_is_too_old_is_refused(stack, version):
    with pytest.raises(ValueError, match=r"written for 6\.25\.0 and later"):
        set_aws_provider_version(stack, version)


def test_it_takes_a_stack(stack):
    with pytest.raises(ValueError, match="Write the TerraformStack itself"):
        set_aws_provider_version(stack.node.root, "6.46.0")


def test_in_the_sandbox_a_pin_that_is_not_there_gives_way_and_says_so(stack, in_sandbox):
    Vpc(stack, "vpc")
    output = stack.synth()
    (warning,) = output.warnings
    assert required(output) == "6.100.0"
    assert "lacks the AWS provider 6.25.0" in warning and 'set_aws_provider_version(stack, "6.100.0")' in warning


@pytest.mark.parametrize(("version", "warns"), [("6.25.0", True), ("6.69.1", True), ("~> 6.30", False)])
def test_in_the_sandbox_a_choice_stands_and_one_that_is_not_there_is_told_what_to_write(
    stack, in_sandbox, version, warns
):
    Cluster.from_name(stack, "eks", name="old")
    set_aws_provider_version(stack, version)
    output = stack.synth()
    assert required(output) == version
    assert ['write set_aws_provider_version(stack, "6.100.0")' in each for each in output.warnings] == [True] * warns


def test_in_the_sandbox_the_users_own_override_stands(stack, in_sandbox):
    stack.add_override("terraform.required_providers.aws.version", "6.46.0")
    Cluster.from_name(stack, "eks", name="old")
    output = stack.synth()
    assert (required(output), output.warnings) == ("6.46.0", [])
