"""The kinds of Kubernetes object that eksready knows, and where the API server has each."""

from typing import NamedTuple
from urllib.parse import quote


class _Place(NamedTuple):
    version: str
    """With its group, if it has one."""
    is_namespaced: bool


# Many of these are read only to save a copy of an add-on's object before EKS overwrites it.
_NAMESPACED = {
    "v1": "ConfigMap Event PersistentVolumeClaim Pod ResourceQuota Secret Service ServiceAccount",
    "acme.cert-manager.io/v1": "Challenge",
    "apps/v1": "DaemonSet Deployment StatefulSet",
    "autoscaling/v2": "HorizontalPodAutoscaler",
    "batch/v1": "CronJob Job",
    "cert-manager.io/v1": "Certificate Issuer",
    "cloudwatch.aws.amazon.com/v1alpha1": "AmazonCloudWatchAgent DcgmExporter NeuronMonitor",
    "discovery.k8s.io/v1": "EndpointSlice",
    "elbv2.k8s.aws/v1beta1": "TargetGroupBinding",
    "gateway.networking.k8s.io/v1": "Gateway GRPCRoute HTTPRoute",
    "gateway.networking.k8s.io/v1alpha2": "TCPRoute TLSRoute UDPRoute",
    "networking.k8s.io/v1": "Ingress NetworkPolicy",
    "policy/v1": "PodDisruptionBudget",
    "rbac.authorization.k8s.io/v1": "Role RoleBinding",
}
_OF_THE_CLUSTER = {
    "v1": "Namespace Node PersistentVolume",
    "admissionregistration.k8s.io/v1": (
        "MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingWebhookConfiguration"
    ),
    "apiextensions.k8s.io/v1": "CustomResourceDefinition",
    "apiregistration.k8s.io/v1": "APIService",
    "crd.k8s.amazonaws.com/v1alpha1": "ENIConfig",
    "eks.amazonaws.com/v1": "NodeClass",
    "karpenter.k8s.aws/v1": "EC2NodeClass",
    "karpenter.sh/v1": "NodeClaim NodePool",
    "rbac.authorization.k8s.io/v1": "ClusterRole ClusterRoleBinding",
    "scheduling.k8s.io/v1": "PriorityClass",
    "snapshot.storage.k8s.io/v1": "VolumeSnapshotClass",
    "storage.k8s.io/v1": "CSIDriver StorageClass",
}
_PLACES = {
    kind: _Place(version, table is _NAMESPACED)
    for table in (_NAMESPACED, _OF_THE_CLUSTER)
    for version, kinds in table.items()
    for kind in kinds.split()
}


def is_known_kind(kind: str) -> bool:
    """Whether its objects may be read in order to save a copy. A Secret's may not."""
    return kind in _PLACES and kind != "Secret"


def path_of_list(kind: str, namespace: str | None) -> str:
    """Without a namespace, the list is of them all."""
    version, is_namespaced = _PLACES[kind]
    scope = f"/namespaces/{quote(namespace, safe='')}" if is_namespaced and namespace else ""
    return f"/{'apis' if '/' in version else 'api'}/{version}{scope}/{_plural(kind.lower())}"


def path_of(kind: str, namespace: str | None, name: str) -> str:
    if not name:  # The path would be the list's, and to delete that is to delete them all.
        raise ValueError(f"a {kind} needs a name")
    return f"{path_of_list(kind, namespace or 'default')}/{quote(name, safe=':')}"


def _plural(word: str) -> str:
    if word.endswith("policy"):
        return f"{word.removesuffix('y')}ies"
    return f"{word}es" if word.endswith("s") else f"{word}s"
