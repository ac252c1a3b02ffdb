"""What controllers and the AWS SDKs say as they exit, and what each phrase shows."""

from enum import Enum, auto


class Lack(Enum):
    """What a container has exited for want of."""

    REGION = auto()
    """Its region or VPC, which it asks the instance metadata service for unless it is told."""
    CREDENTIALS = auto()
    RIGHTS = auto()
    WAY_TO_AWS = auto()
    MEMORY = auto()


LAST_WORDS = {
    "failed to get VPC ID": Lack.REGION,
    "failed to introspect vpcID": Lack.REGION,
    "failed to introspect region": Lack.REGION,
    "unable to determine region from IMDS": Lack.REGION,
    "MissingRegion": Lack.REGION,
    "NoCredentialProviders": Lack.CREDENTIALS,
    "failed to refresh cached credentials": Lack.CREDENTIALS,
    "failed to retrieve credentials": Lack.CREDENTIALS,
    "Unable to locate credentials": Lack.CREDENTIALS,
    "AccessDenied": Lack.RIGHTS,
    "UnauthorizedOperation": Lack.RIGHTS,
    "ec2 api connectivity check failed": Lack.WAY_TO_AWS,
    "OOMKilled": Lack.MEMORY,
}
"""Where a message has several, the first here is the nearest to its cause."""
