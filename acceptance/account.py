"""Where the caller's credentials lead."""

from dataclasses import dataclass

from eksready.clients.aws import Aws, asking
from eksready.errors import InputError
from eksready.model.access import AwsAccess


@dataclass(frozen=True)
class Caller:
    account: str
    arn: str
    region: str


def chosen_region() -> str:
    return Aws(AwsAccess()).region


def identify(region: str) -> Caller:
    aws = Aws(AwsAccess(region))
    if not aws.has_credentials:
        raise InputError("No AWS credentials were found. Set AWS_PROFILE, or the AWS_ACCESS_KEY_ID variables.")
    with asking():
        identity = aws.client("sts").get_caller_identity()
    return Caller(identity["Account"], identity["Arn"], region)


def default_version(region: str) -> str:
    """A version written here would in time pass into extended support, which costs six times as much."""
    with asking():
        offered = Aws(AwsAccess(region)).eks.describe_cluster_versions(defaultOnly=True)
    return offered["clusterVersions"][0]["clusterVersion"]
