"""The add-ons for certificates, secrets and the detection of threats."""

from dataclasses import replace

from eksready.catalogue.entries.defaults import (
    CRITICAL,
    LINUX,
    MIB,
    NOT_HYBRID,
    ONE_WORKLOAD,
    USUAL_CPU,
    WITH_WEBHOOKS,
    daemon_set,
)
from eksready.catalogue.stored_data import StoredData
from eksready.catalogue.traits import AddonTraits, Port, WorkloadTraits
from eksready.model.installations import DAEMON_SET
from eksready.model.scheduling import ResourceList

_CERT_MANAGER = WorkloadTraits(
    "cert-manager",
    replicas=2,
    tolerations=(CRITICAL,),
    affinity=(LINUX, NOT_HYBRID),
    requests=ResourceList(10, 16 * MIB),
    replicas_key="replicaCount",
)

ENTRIES = (
    AddonTraits(
        "cert-manager",
        namespace="cert-manager",
        workloads=(
            _CERT_MANAGER,
            replace(
                _CERT_MANAGER, name="cert-manager-webhook", prefix=("webhook",), ports=(Port(10260, key="securePort"),)
            ),
            replace(
                _CERT_MANAGER, name="cert-manager-cainjector", prefix=("cainjector",), switch=("cainjector", "enabled")
            ),
        ),
        top_level=ONE_WORKLOAD | {"replicaCount"},
        timeouts=WITH_WEBHOOKS,
        stored_data=StoredData.CERTIFICATES,
    ),
    AddonTraits(
        "aws-privateca-connector-for-kubernetes",
        namespace="aws-privateca-issuer",
        workloads=(
            WorkloadTraits(
                "aws-privateca-issuer",
                replicas=2,
                labels={"app.kubernetes.io/name": "aws-privateca-issuer"},
                tolerations=(CRITICAL,),
                affinity=(LINUX, USUAL_CPU),
                requests=ResourceList(50, 64 * MIB),
                replicas_key="replicaCount",
            ),
        ),
        prerequisites=("cert-manager",),
        service_account="aws-privateca-issuer",
        policies=("AWSPrivateCAConnectorForKubernetesPolicy",),
        policies_give_way=True,
        actions=("acm-pca:IssueCertificate",),
        top_level=ONE_WORKLOAD | {"replicaCount"},
        stored_data=StoredData.CUSTOM_RESOURCES,
    ),
    # It has no role: it reads each secret as the pod that mounts it.
    AddonTraits(
        "aws-secrets-store-csi-driver-provider",
        namespace="aws-secrets-manager",
        workloads=(
            daemon_set("aws-secrets-store-csi-driver-provider"),
            WorkloadTraits(
                "secrets-store-csi-driver",
                DAEMON_SET,
                switch=("secrets-store-csi-driver", "install"),
                prefix=("secrets-store-csi-driver",),
                tolerations_since=None,
            ),
        ),
        top_level=ONE_WORKLOAD,
        stored_data=StoredData.SECRETS,
    ),
    AddonTraits(
        "aws-guardduty-agent",
        namespace="amazon-guardduty",
        workloads=(WorkloadTraits("aws-guardduty-agent", DAEMON_SET, tolerations_since=None),),
        top_level=frozenset(),
    ),
)
