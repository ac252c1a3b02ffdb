"""Where the caller's credentials lead."""

import os
from dataclasses import dataclass

import boto3

from eksready.clients.aws import Aws, asking
from eksready.errors import InputError
from eksready.model.access import AwsAccess


@dataclass(frozen=True)
class Caller:
    account: str
    arn: str
    region: str


def chosen_region() -> str:
    """As Terraform chooses it: AWS_REGION comes first."""
    with asking():
        region = os.environ.get("AWS_REGION") or boto3.Session().region_name
    if not region:
        raise InputError("No AWS region is set. Set AWS_REGION, or give your profile one.")
    return region


def identify(region: str) -> Caller:
    with asking():
        if boto3.Session().get_credentials() is None:
            raise InputError("No AWS credentials were found. Set AWS_PROFILE, or the AWS_ACCESS_KEY_ID variables.")
        identity = Aws(AwsAccess(region)).client("sts").get_caller_identity()
    return Caller(identity["Account"], identity["Arn"], region)


def default_version(region: str) -> str:
    """A version written here would in time pass into extended support, which costs six times as much."""
    with asking():
        offered = Aws(AwsAccess(region)).eks.describe_cluster_versions(defaultOnly=True)
    return offered["clusterVersions"][0]["clusterVersion"]
