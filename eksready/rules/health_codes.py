"""What each of EKS's add-on health codes means, and what to do about it."""

from eksready.frozen import frozen
from eksready.model.findings import Severity
from eksready.model.installations import InstallationStatus

TOO_FEW_REPLICAS = "InsufficientNumberOfReplicas"
"""The one code that the pods explain better than EKS does."""
CONFLICT = "ConfigurationConflict"


@frozen
class Meaning:
    what: str
    """A sentence, with ``{}`` for the add-on."""
    fix: str
    passes: bool = False
    """It may clear with nothing done."""


_UNLISTED = Meaning("EKS reports an issue with {}.", "remove the cause that EKS names", passes=True)
_MEANINGS = {
    "AccessDenied": Meaning(
        "Kubernetes refuses EKS the right to manage the objects of {}.",
        "restore the eks:addon-manager roles and bindings, or exempt that user from the policy that denies it",
    ),
    "AddonPermissionFailure": Meaning(
        "{} lacks the IAM permissions that it needs.",
        "give it a role with the policies that `aws eks describe-addon-configuration` recommends",
    ),
    "AddonSubscriptionNeeded": Meaning(
        "{} comes from AWS Marketplace, and this account has no subscription to it.",
        "subscribe to it in AWS Marketplace, then create the add-on again",
    ),
    "AdmissionRequestDenied": Meaning(
        "An admission policy refuses the objects of {}.",
        "exempt the add-on's namespace, or the user eks:addon-manager, from that policy",
    ),
    "ClusterUnreachable": Meaning(
        "EKS cannot reach the API server to manage {}.",
        "check the cluster's own health, and that its role, subnets and encryption key still exist",
        passes=True,
    ),
    "InternalFailure": Meaning(
        "EKS itself failed while it managed {}.",
        "send the same request again, and ask AWS Support if it fails in the same way",
        passes=True,
    ),
    "K8sResourceNotFound": Meaning(
        "{} needs something that is not in the cluster.",
        "install or restore what EKS names, then update the add-on or create it again",
    ),
    "UnsupportedAddonModification": Meaning(
        "The objects of {} have been changed in a way that EKS cannot reconcile.",
        "undo the edit, or save the objects and update the add-on with conflicts set to OVERWRITE",
    ),
}


def meaning_of(code: str) -> Meaning:
    return _MEANINGS.get(code, _UNLISTED)


def severity_of(status: InstallationStatus, *, passes: bool = False) -> Severity:
    """While EKS is at work, an issue may be left over from its last try."""
    is_final = status.phase.endswith("_FAILED") or (status.phase == "DEGRADED" and not passes)
    return Severity.ERROR if is_final else Severity.WARNING
