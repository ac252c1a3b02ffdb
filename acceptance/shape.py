"""What the stack, the notice and the scenarios have to agree on."""

from enum import StrEnum

TAG = "eksready-test-aws"
"""The key of the tag whose value is the run's name."""

NODES = 3
INSTANCE_TYPE = "t3.medium"
DISK_GIB = 20
TAINT = {"key": "dedicated", "value": "apps", "effect": "NoSchedule"}
EBS_DRIVER = "aws-ebs-csi-driver"
ZONES_ACTION = "ec2:DescribeAvailabilityZones"
DENIAL_POLICY = "deny-zones"


class Fault(StrEnum):
    """A Terraform variable that breaks the cluster."""

    NO_ACCESS_ENTRY = "no_access_entry"
    ZONES_DENIED = "zones_denied"
