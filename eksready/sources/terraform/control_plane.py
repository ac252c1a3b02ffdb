"""A cluster's own settings, key and log group, before a plan and after it."""

from functools import cached_property

from eksready.model.changes import PlannedAction
from eksready.model.cluster import log_group_name
from eksready.model.transition import ControlPlane, Key, LogGroup
from eksready.model.values import Values
from eksready.sources.terraform.resources import Resource
from eksready.sources.terraform.tracing import Tracer

# Each type of key, with the argument that turns it off.
_KEYS = {
    "aws_kms_key": "is_enabled",
    "aws_kms_external_key": "enabled",
    "aws_kms_replica_key": "enabled",
    "aws_kms_replica_external_key": "enabled",
}


def settings(values: Values) -> ControlPlane:
    network, access = values["vpc_config"], values["access_config"]
    return ControlPlane(
        key_arn=values["encryption_config"]["provider"]["key_arn"].text(),
        public_endpoint=network["endpoint_public_access"].flag(default=True),
        public_cidrs=network["public_access_cidrs"].strings(),
        authentication_mode=access["authentication_mode"].text(),
        deletion_protection=values["deletion_protection"].flag(),
        creator_is_admin=access["bootstrap_cluster_creator_admin_permissions"].flag(),
    )


class Belongings:
    """Finds the resources that a cluster uses, and that do not name it."""

    def __init__(self, tracer: Tracer) -> None:
        self._tracer, self._resources = tracer, tracer.resources

    def key(self, cluster: Resource, successor: Resource | None = None) -> Key | None:
        """The key that it has now. ``successor`` is the cluster that takes its place at another address."""
        arn = str(cluster.before["encryption_config"]["provider"]["key_arn"].raw)
        key = self._keys.get(self._aliases.get(arn, arn))
        if key is None:
            return None
        switch = _KEYS[key.type]
        named = self._tracer.origin(successor or cluster, "encryption_config", key.type).only
        renamed = named and named.action is PlannedAction.CREATE and key.action is PlannedAction.DELETE
        return Key(
            key.address,
            key.action,
            disables=key.before[switch].raw is not False and key[switch].raw is False,
            successor=named.address if named and renamed else "",
        )

    def log_group(self, cluster: Resource) -> LogGroup | None:
        # One of the same name in another region or account belongs to another cluster.
        name, place = log_group_name(cluster.identifier("name")), _place(cluster.identifier("arn"))
        found = self._log_groups.get((name, place)) or self._log_groups.get((name, ""))
        return LogGroup(found.address, found.action, found.before["skip_destroy"].raw is True) if found else None

    @cached_property
    def _keys(self) -> dict[str, Resource]:
        keys = (each for kind in _KEYS for each in self._resources.all(kind))
        return {arn: each for each in keys if (arn := each.former("arn"))}

    @cached_property
    def _aliases(self) -> dict[str, str]:
        return {each.former("arn"): each.former("target_key_arn") for each in self._resources.all("aws_kms_alias")}

    @cached_property
    def _log_groups(self) -> dict[tuple[str, str], Resource]:
        return {
            (each.former("name"), _place(each.former("arn"))): each
            for each in self._resources.all("aws_cloudwatch_log_group")
        }


def _place(arn: str) -> str:
    return ":".join(arn.split(":")[3:5])
