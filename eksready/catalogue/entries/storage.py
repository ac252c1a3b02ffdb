"""The storage drivers, and the controller of their snapshots."""

from eksready.catalogue.entries.defaults import (
    CRITICAL,
    LINUX_SELECTOR,
    MIB,
    NO_EXECUTE_BRIEFLY,
    ONE_WORKLOAD,
    daemon_set,
)
from eksready.catalogue.stored_data import StoredData
from eksready.catalogue.traits import AddonTraits, WorkloadTraits
from eksready.model.installations import DAEMON_SET
from eksready.model.scheduling import ResourceList, Toleration

_CSI_DRIVER = frozenset({"controller", "node"})

ENTRIES = (
    AddonTraits(
        "aws-ebs-csi-driver",
        workloads=(
            WorkloadTraits(
                "ebs-csi-controller",
                replicas=2,
                labels={"app": "ebs-csi-controller", "app.kubernetes.io/name": "aws-ebs-csi-driver"},
                tolerations=(CRITICAL, NO_EXECUTE_BRIEFLY),
                node_selector=LINUX_SELECTOR,
                requests=ResourceList(10, 40 * MIB),
                prefix=("controller",),
                tolerations_since="1.14.0",
                replicas_key="replicaCount",
            ),
            daemon_set("ebs-csi-node", ("node",), "1.14.0", switch=("node", "enableLinux")),
        ),
        service_account="ebs-csi-controller-sa",
        policies=("service-role/AmazonEBSCSIDriverPolicy",),
        narrower_policies=("AmazonEBSCSIDriverPolicyV2",),
        actions=("ec2:DescribeAvailabilityZones", "ec2:CreateVolume"),
        useless_without_identity=True,
        top_level=_CSI_DRIVER,
        in_auto_mode=True,
        startup_taint="ebs.csi.aws.com/agent-not-ready",
        stored_data=StoredData.VOLUMES,
    ),
    AddonTraits(
        "aws-efs-csi-driver",
        workloads=(
            WorkloadTraits(
                "efs-csi-controller",
                replicas=2,
                labels={"app": "efs-csi-controller", "app.kubernetes.io/name": "aws-efs-csi-driver"},
                tolerations=(CRITICAL, Toleration("efs.csi.aws.com/agent-not-ready", "Exists")),
                tolerations_doubt="the add-on's schema says that it tolerates every taint, and its chart does not",
                node_selector=LINUX_SELECTOR,
                privileged=True,
                prefix=("controller",),
                replicas_key="replicaCount",
            ),
            daemon_set("efs-csi-node", ("node",)),
        ),
        service_account="efs-csi-controller-sa",
        policies=("service-role/AmazonEFSCSIDriverPolicy",),
        actions=("elasticfilesystem:DescribeFileSystems",),
        top_level=_CSI_DRIVER | {"replicaCount"},
        startup_taint="efs.csi.aws.com/agent-not-ready",
        stored_data=StoredData.VOLUMES,
    ),
    AddonTraits(
        "aws-mountpoint-s3-csi-driver",
        workloads=(
            WorkloadTraits("s3-csi-controller", since="2.0.0", prefix=("controller",), tolerations_since="2.1.0"),
            daemon_set("s3-csi-node", ("node",), "1.8.0"),
        ),
        # No managed policy fits: only the user knows the buckets.
        service_account="s3-csi-driver-sa",
        actions=("s3:ListBucket",),
        top_level=_CSI_DRIVER,
        startup_taint="s3.csi.aws.com/agent-not-ready",
        stored_data=StoredData.VOLUMES,
    ),
    AddonTraits(
        "snapshot-controller",
        workloads=(
            WorkloadTraits(
                "snapshot-controller",
                tolerations=(CRITICAL, NO_EXECUTE_BRIEFLY),
                node_selector=LINUX_SELECTOR,
                requests=ResourceList(100, 40 * MIB),
                tolerations_since="8.0.0",
            ),
        ),
        top_level=ONE_WORKLOAD,
        stored_data=StoredData.SNAPSHOTS,
    ),
    AddonTraits(
        "aws-fsx-csi-driver",
        workloads=(
            WorkloadTraits(
                "fsx-csi-controller",
                replicas=2,
                labels={"app": "fsx-csi-controller"},
                tolerations=(CRITICAL, NO_EXECUTE_BRIEFLY),
                node_selector=LINUX_SELECTOR,
                requests=ResourceList(100, 128 * MIB),
                prefix=("controller",),
                replicas_key="replicaCount",
            ),
            # The schema gives it a shorter list, which its chart ignores in favour of tolerating everything.
            daemon_set("fsx-csi-node", ("node",)),
        ),
        service_account="fsx-csi-controller-sa",
        policies=("AmazonFSxFullAccess",),
        policies_give_way=True,
        actions=("fsx:DescribeFileSystems",),
        top_level=_CSI_DRIVER,
        startup_taint="fsx.csi.aws.com/agent-not-ready",
        stored_data=StoredData.VOLUMES,
    ),
    AddonTraits(
        "aws-ec2-local-instance-store-csi-driver",
        workloads=(WorkloadTraits("ec2-instance-store-plugin", DAEMON_SET, tolerations_since="1.0.4-eksbuild.2"),),
        top_level=ONE_WORKLOAD,
        stored_data=StoredData.VOLUMES,
    ),
)
