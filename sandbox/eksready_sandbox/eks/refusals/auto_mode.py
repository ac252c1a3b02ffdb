"""What Auto Mode needs of a cluster."""

from eksready_sandbox.eks.errors import invalid_parameter
from eksready_sandbox.json_types import Json, dig

_SWITCHES = (("computeConfig",), ("kubernetesNetworkConfig", "elasticLoadBalancing"), ("storageConfig", "blockStorage"))


def check(cluster: Json) -> None:
    """Judge a CreateCluster request, or the document that an update would leave."""
    switches = [dig(cluster, *path, "enabled", default=False) for path in _SWITCHES]
    if not any(switches):
        return
    if not all(switches):
        raise invalid_parameter(
            "For EKS Auto Mode, please ensure that all required configs, including computeConfig, "
            "kubernetesNetworkConfig, and blockStorage are all either fully enabled or fully disabled."
        )
    if dig(cluster, "accessConfig", "authenticationMode", default="CONFIG_MAP") == "CONFIG_MAP":
        raise invalid_parameter(
            "When EKS Auto Mode is enabled, you must use an EKS access config authentication mode of "
            "API_AND_CONFIG_MAP or API"
        )
    if cluster["computeConfig"].get("nodePools") and not cluster["computeConfig"].get("nodeRoleArn"):
        raise invalid_parameter("When Compute Config nodeRoleArn is null or empty, nodePool list cannot be populated.")
    if cluster.get("bootstrapSelfManagedAddons"):
        raise invalid_parameter("When EKS Auto Mode is enabled, bootstrapSelfManagedAddons must be set to false.")
