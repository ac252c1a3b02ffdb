"""Commands about a live cluster's add-ons. None sends or prints configuration values, which may be secret."""

from eksready.analysis import commands
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.fixes import ShellCommand
from eksready.model.installations import Installation
from eksready.model.unknown import known_or


def update(cluster: Cluster, addon: Addon, version: str = "") -> ShellCommand:
    """To this version, or to the one that it has. Its values, its role and any edits of its objects stay."""
    return _update(cluster, addon, version, "PRESERVE")


def overwrite(cluster: Cluster, addon: Addon) -> ShellCommand:
    """Has EKS apply the add-on as it is, over any edits of its objects."""
    return _update(cluster, addon, "", "OVERWRITE")


def _update(cluster: Cluster, addon: Addon, version: str, resolution: str) -> ShellCommand:
    # Left out, the role would fall back to the node's.
    role = ("--service-account-role-arn", addon.status.role_arn) if addon.status and addon.status.role_arn else ()
    wanted = ("--addon-version", version or _version(addon), "--resolve-conflicts", resolution)
    return _about(cluster, addon, "update-addon", *wanted, *role)


def forget(cluster: Cluster, addon: Installation) -> ShellCommand:
    """Deletes the add-on, and none of its objects."""
    return _about(cluster, addon, "delete-addon", "--preserve", "--query", "addon.status")


def health(cluster: Cluster, addon: Installation) -> ShellCommand:
    return _about(cluster, addon, "describe-addon", "--query", "addon.health")


def describe_configuration(cluster: Cluster, addon: Installation, part: str) -> ShellCommand:
    which = ("--addon-name", addon.name, "--addon-version", _version(addon))
    return commands.aws(cluster.region, "eks", "describe-addon-configuration", *which, "--query", part)


def cluster_health(cluster: Cluster) -> ShellCommand:
    return commands.aws(cluster.region, "eks", "describe-cluster", "--name", cluster.name, "--query", "cluster.health")


def admission_policies(cluster: Cluster) -> ShellCommand:
    kinds = "validatingwebhookconfigurations,mutatingwebhookconfigurations,validatingadmissionpolicybindings"
    return commands.kubectl(cluster, "get", kinds)


def _version(addon: Installation) -> str:
    return addon.status.version if isinstance(addon, Addon) and addon.status else known_or(addon.spec.version, "")


def _about(cluster: Cluster, addon: Installation, operation: str, *more: str) -> ShellCommand:
    return commands.eks(cluster, operation, "--addon-name", addon.name, *more)
