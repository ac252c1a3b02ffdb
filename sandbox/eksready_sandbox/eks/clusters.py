"""Cluster operations."""

import contextlib
import re
import threading
import time
import uuid
from datetime import UTC, datetime

from botocore.exceptions import ClientError

from eksready_sandbox.aws import network
from eksready_sandbox.controllers.loop import run_cluster
from eksready_sandbox.eks import access
from eksready_sandbox.eks.call import Call, update_parameters
from eksready_sandbox.eks.errors import in_use, invalid_parameter, invalid_request
from eksready_sandbox.eks.refusals import auto_mode, cluster_network, existence
from eksready_sandbox.eks.state import Cluster
from eksready_sandbox.eks.versions import DEFAULT_VERSION, KUBERNETES_VERSIONS, minor
from eksready_sandbox.environment import ACCOUNT_ID
from eksready_sandbox.json_types import Json, dig

_LOG_TYPES = ("api", "audit", "authenticator", "controllerManager", "scheduler")
_AUTHENTICATION_MODES = ("CONFIG_MAP", "API_AND_CONFIG_MAP", "API")
_VPC_DEFAULTS: Json = {"endpointPublicAccess": True, "endpointPrivateAccess": False, "securityGroupIds": []}
_UPDATE_TYPES = {
    "resourcesVpcConfig": "EndpointAccessUpdate",
    "logging": "LoggingUpdate",
    "accessConfig": "AccessConfigUpdate",
    "upgradePolicy": "UpgradePolicyUpdate",
    "zonalShiftConfig": "ZonalShiftConfigUpdate",
    "computeConfig": "AutoModeUpdate",
    "deletionProtection": "DeletionProtectionUpdate",
}


def create_cluster(call: Call) -> Json:
    name, world, version = call["name"], call.world, call.get("version", DEFAULT_VERSION)
    if not re.fullmatch(r"[0-9A-Za-z][\w-]{0,99}", name):
        raise invalid_parameter("The name parameter contains invalid characters.")
    if version not in KUBERNETES_VERSIONS:
        raise invalid_parameter(f"unsupported Kubernetes version {version}")
    vpc_config = _VPC_DEFAULTS | call["resourcesVpcConfig"]
    cluster_network.check_creation(call, vpc_config)
    auto_mode.check(call.parameters)
    existence.check_cluster_role(call, call["roleArn"])
    _check_auto_mode_role(call)
    subnets = existence.subnets(call, vpc_config["subnetIds"])
    with world.lock:
        if (call.region, name) in world.clusters:
            raise in_use(f"Cluster already exists with name: {name}")
        document = {
            "tags": {},
            "upgradePolicy": {"supportType": "EXTENDED"},
            "deletionProtection": False,
            **call.echo("bootstrapSelfManagedAddons"),
            "arn": f"arn:aws:eks:{call.region}:{ACCOUNT_ID}:cluster/{name}",
            "version": version,
            "platformVersion": "eks.1",
            "createdAt": time.time(),
            "status": "CREATING",
            "health": {"issues": []},
            "resourcesVpcConfig": _placed(call, vpc_config, subnets[0]["VpcId"]),
            "kubernetesNetworkConfig": _network_config(call.get("kubernetesNetworkConfig", {})),
            "logging": _logging({}, call.get("logging", {})),
            "accessConfig": {
                "authenticationMode": dig(call.parameters, "accessConfig", "authenticationMode") or "CONFIG_MAP"
            },
        }
        cluster = Cluster(document, region=call.region, preinstall=call.get("bootstrapSelfManagedAddons", True))
        cluster.zones = network.zones_of(subnets)
        if call.caller and dig(
            call.parameters, "accessConfig", "bootstrapClusterCreatorAdminPermissions", default=True
        ):
            access.admit_creator(cluster, call.caller.principal)
        world.clusters[call.region, name] = cluster
        reply = {"cluster": dict(document)}
        threading.Thread(target=run_cluster, args=(world, cluster, world.take_control_plane()), daemon=True).start()
    return reply


def describe_cluster(call: Call) -> Json:
    document = dict(call.cluster.document)
    if "endpoint" in document and not call.world.settings.kubernetes_reachable:
        document["endpoint"] = call.world.unreachable_url
    return {"cluster": document}


def list_clusters(call: Call) -> Json:
    return call.page("clusters", sorted(name for region, name in list(call.world.clusters) if region == call.region))


def delete_cluster(call: Call) -> Json:
    cluster = call.cluster
    if cluster.document["deletionProtection"]:
        raise invalid_request("Cluster has deletion protection enabled. Disable it and try again.")
    if cluster.nodegroups:
        raise in_use("Cluster has nodegroups attached")
    if cluster.profiles:
        raise in_use("Cluster has Fargate profiles attached")
    cluster.report("DELETING")
    reply = describe_cluster(call)
    for machine in cluster.auto_machines:
        call.world.fleet.terminate(machine)
    # Gone at once, because each poll that still finds it costs Terraform ten seconds.
    with contextlib.suppress(ClientError):  # The group is left behind while an interface uses it.
        group = cluster.document["resourcesVpcConfig"]["clusterSecurityGroupId"]
        call.world.account.client("ec2", call.region).delete_security_group(GroupId=group)
    with call.world.lock:
        del call.world.clusters[call.region, cluster.name]
    return reply


def update_cluster_config(call: Call) -> Json:
    cluster, changes = call.active_cluster, call.echo("name")
    if not changes:
        raise invalid_parameter("The type for cluster update was not provided.")
    updated = {}
    for key, value in changes.items():
        current = cluster.document.get(key, {})
        if key == "logging":
            updated[key] = _logging(current, value)
        else:
            updated[key] = current | value if isinstance(value, dict) else value
    if "resourcesVpcConfig" in updated:
        cluster_network.check_update(call, updated["resourcesVpcConfig"])
    if "accessConfig" in updated:
        old, new = cluster.authentication_mode, updated["accessConfig"]["authenticationMode"]
        if new not in _AUTHENTICATION_MODES[_AUTHENTICATION_MODES.index(old) :][:2]:
            raise invalid_parameter(f"Unsupported authentication mode update from {old} to {new}")
    auto_mode.check(cluster.document | updated)
    _check_auto_mode_role(call)
    kind = next((_UPDATE_TYPES[key] for key in changes if key in _UPDATE_TYPES), "ConfigUpdate")
    return _update(cluster, kind, changes, updated)


def associate_encryption_config(call: Call) -> Json:
    cluster, changes = call.active_cluster, call.echo("clusterName")
    if cluster.document.get("encryptionConfig"):
        raise invalid_request(f"Encryption is already enabled for cluster {cluster.name}, and cannot be changed.")
    return _update(cluster, "AssociateEncryptionConfig", changes, changes)


def update_cluster_version(call: Call) -> Json:
    cluster, version = call.active_cluster, call["version"]
    if version not in KUBERNETES_VERSIONS:
        raise invalid_parameter(f"unsupported Kubernetes version {version}")
    if minor(version) != minor(cluster.version) + 1:
        raise invalid_parameter(f"Unsupported Kubernetes minor version update from {cluster.version} to {version}")
    return _update(cluster, "VersionUpdate", {"version": version}, {"version": version})


def describe_cluster_versions(call: Call) -> Json:
    now, found = datetime.now(UTC), []
    for version, dates in KUBERNETES_VERSIONS.items():
        released, standard_ends = (datetime.fromisoformat(date).replace(tzinfo=UTC) for date in dates)
        extended_ends = standard_ends.replace(year=standard_ends.year + 1)
        # Every version can be created here, so none is ever reported as unsupported.
        status = "STANDARD_SUPPORT" if now < standard_ends else "EXTENDED_SUPPORT"
        if (
            version in call.get("clusterVersions", [version])
            and call.get("versionStatus", status) == status
            and (version == DEFAULT_VERSION or not call.get("defaultOnly"))
        ):
            found.append(
                {
                    "clusterVersion": version,
                    "clusterType": "eks",
                    "defaultPlatformVersion": "eks.1",
                    "defaultVersion": version == DEFAULT_VERSION,
                    "releaseDate": released.timestamp(),
                    "endOfStandardSupportDate": standard_ends.timestamp(),
                    "endOfExtendedSupportDate": extended_ends.timestamp(),
                    "status": status.lower().replace("_", "-"),
                    "versionStatus": status,
                    "kubernetesPatchVersion": f"{version}.3",
                }
            )
    return call.page("clusterVersions", found)


def _check_auto_mode_role(call: Call) -> None:
    if role := dig(call.parameters, "computeConfig", "nodeRoleArn"):
        existence.check_node_role(call, role)


def _update(cluster: Cluster, kind: str, requested: Json, updated: Json) -> Json:
    # Nothing has to restart, so the update is over by the first time anyone asks.
    update = cluster.start_update(kind, update_parameters(requested))
    reply = {"update": dict(update.document)}
    cluster.document.update(updated)
    update.finish()
    return reply


def _placed(call: Call, config: Json, vpc_id: str) -> Json:
    """The `resourcesVpcConfig` of a new cluster, whose security group this makes."""
    account = call.world.account
    group = network.create_cluster_security_group(account, call.region, call["name"], vpc_id, uuid.uuid4().hex[:9])
    is_ipv6 = dig(call.parameters, "kubernetesNetworkConfig", "ipFamily") == "ipv6"
    public_cidrs = config.get("publicAccessCidrs") or ["0.0.0.0/0", *(["::/0"] if is_ipv6 else [])]
    return config | {"vpcId": vpc_id, "clusterSecurityGroupId": group, "publicAccessCidrs": public_cidrs}


def _network_config(requested: Json) -> Json:
    is_ipv6 = requested.get("ipFamily") == "ipv6"
    services = {"serviceIpv6Cidr": "fd00:ec2::/108"} if is_ipv6 else {"serviceIpv4Cidr": "10.100.0.0/16"}
    return {"ipFamily": "ipv4", "elasticLoadBalancing": {"enabled": False}, **services, **requested}


def _logging(current: Json, requested: Json) -> Json:
    enabled = dict.fromkeys(_LOG_TYPES, False)
    for setup in [*current.get("clusterLogging", []), *requested.get("clusterLogging", [])]:
        enabled.update(dict.fromkeys(setup.get("types", []), setup.get("enabled", False)))
    setups = [{"types": [kind for kind in enabled if enabled[kind] == on], "enabled": on} for on in (True, False)]
    return {"clusterLogging": [setup for setup in setups if setup["types"]]}
