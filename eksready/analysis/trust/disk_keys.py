"""May Auto Scaling use the key that encrypts a group's disks?

Its service-linked role has no rights to KMS of its own, and can be given none. So a key policy that leaves the decision
to IAM, as the default one does, is not enough: the policy or a grant has to name the role.
"""

from eksready.analysis import commands
from eksready.analysis.answers import Answer, Barrier
from eksready.analysis.commands import runnable
from eksready.analysis.trust import policies
from eksready.analysis.trust.conditions import Context
from eksready.analysis.trust.patterns import equals
from eksready.analysis.trust.policies import Principal, Request
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeGroup
from eksready.model.fixes import Fix, ShellCommand
from eksready.model.iam import GAP, DiskKey
from eksready.model.unknown import Unknown

_ROLE = "AWSServiceRoleForAutoScaling"
_PATH = "role/aws-service-role/autoscaling.amazonaws.com/"
_NEEDED = ("kms:CreateGrant", "kms:GenerateDataKeyWithoutPlaintext")
_USUAL = ("Encrypt", "Decrypt", "ReEncryptFrom", "ReEncryptTo", "GenerateDataKey", "GenerateDataKeyWithoutPlaintext")
_OPERATIONS = (*_USUAL, "DescribeKey", "CreateGrant")


def is_usable(cluster: Cluster, group: NodeGroup, key: DiskKey) -> Answer:
    if not key.exists:
        return Barrier(f"the key of its disks, {key.name}, does not exist", _another(cluster, group))
    if not key.enabled:
        return Barrier(f"the key of its disks, {key.name}, is not enabled", _enable(key))
    if isinstance(key.policy, Unknown):
        return key.policy
    # A group of one's own may use a service-linked role with a suffix.
    arn = f"arn:{GAP}:iam::{GAP}:{_PATH}{_ROLE}{'' if group.managed else GAP}"
    context = Context({"aws:PrincipalArn": (arn,)})
    requests = (Request(each, Principal("AWS", arn), context=context) for each in _NEEDED)
    refused = [each.action for each in requests if policies.decide([key.policy], each) is False]
    if not refused:
        return True
    if isinstance(key.grantees, Unknown):
        return key.grantees
    if any(equals(each, arn) is not False for each in key.grantees):
        return True
    return Barrier(
        f"the policy of {key.name}, the key of its disks, does not allow {', '.join(refused)} to {_ROLE}, "
        "so each instance is terminated as it launches",
        _allow(cluster, key),
        key.doubt,
    )


def _another(cluster: Cluster, group: NodeGroup) -> Fix:
    advice = "name another in its launch template"
    if group.status is None or not commands.gives_commands(cluster):
        return advice
    listing = commands.aws(cluster.region, "kms", "list-aliases")
    return runnable(f"{advice}, such as one that this lists", "kms_key_id of the aws_launch_template", listing)


def _enable(key: DiskKey) -> Fix:
    advice = "enable the key, after cancelling any deletion"
    return runnable(advice, "is_enabled of the aws_kms_key", _kms(key, "enable-key")) if key.arn else advice


def _allow(cluster: Cluster, key: DiskKey) -> Fix:
    if not key.arn:
        return (
            "in the key's policy, allow kms:Encrypt, kms:Decrypt, kms:ReEncrypt*, kms:GenerateDataKey*, "
            f"kms:DescribeKey and kms:CreateGrant to the account's {_PATH}{_ROLE}"
        )
    role = f"arn:{cluster.partition}:iam::{cluster.account}:{_PATH}{_ROLE}"
    command = _kms(key, "create-grant", "--grantee-principal", role, "--operations", *_OPERATIONS)
    return runnable(f"grant {_ROLE} the use of the key", "an aws_kms_grant", command)


def _kms(key: DiskKey, command: str, *more: str) -> ShellCommand:
    return commands.aws(key.arn.split(":")[3], "kms", command, "--key-id", key.arn, *more)
