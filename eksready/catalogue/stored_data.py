"""What deleting an add-on's Kubernetes objects can do to the user's data."""

from enum import StrEnum


class StoredData(StrEnum):
    """Each value but ``NONE`` ends the sentence "Deleting the add-on ..."."""

    NONE = ""
    VOLUMES = "removes the driver that mounts its volumes, and can delete volumes and snapshots"
    SNAPSHOTS = "deletes its CRDs and so every VolumeSnapshot, which can delete the snapshots themselves"
    CERTIFICATES = "deletes its CRDs and so every Certificate and Issuer, which can delete their keys"
    SECRETS = "removes the driver that mounts secrets, and deletes its CRDs and so every SecretProviderClass"
    NODE_POOLS = "deletes its CRDs and so every NodePool and NodeClaim, with the nodes that Karpenter has launched"
    CUSTOM_RESOURCES = "deletes its CRDs and so every object of those kinds, with whatever those objects own"
    UNKNOWN = "deletes any namespace, claim or CRD that it owns, with the data in them"


SAFE_WHILE_UNMOUNTED = frozenset({"aws-ebs-csi-driver", "aws-efs-csi-driver"})
"""The drivers that are known to leave their volumes alone when they are deleted while no pod mounts one."""
