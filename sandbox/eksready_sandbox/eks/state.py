"""What EKS knows. Each `document` is what the matching Describe call returns."""

import threading
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from eksready_sandbox.json_types import Json
from eksready_sandbox.kube.control_plane import ControlPlane


@dataclass
class Resource:
    """Something with a status and health issues."""

    document: Json
    since: float = field(default_factory=time.monotonic, kw_only=True)
    """When the current creation or update began."""

    @property
    def status(self) -> str:
        return str(self.document["status"])

    @property
    def elapsed(self) -> float:
        """Seconds since the current creation or update began."""
        return time.monotonic() - self.since

    def report(self, status: str, *issues: Json) -> None:
        """Set the status and the health issues."""
        change = {"status": status, "health": {"issues": list(issues)}}
        if any(self.document.get(key) != value for key, value in change.items()):
            self.document.update(change, modifiedAt=time.time())


@dataclass
class Update:
    """An update of a cluster, or of one of its node groups or add-ons."""

    document: Json
    nodegroup: str | None = None
    addon: str | None = None

    def finish(self, error: Json | None = None) -> None:
        """End it, as Failed if there is an error."""
        self.document.update(status="Failed" if error else "Successful", errors=[error] if error else [])


@dataclass
class Rollout:
    """A node group's version update."""

    outdated: list[str]
    """The instances that it has yet to replace."""
    force: bool
    old_fields: Json
    old_launch_data: Json
    """With `old_fields`, what the group goes back to if the update fails."""
    surged: bool = False
    draining_since: float | None = None


@dataclass
class Nodegroup(Resource):
    """A managed node group."""

    group_name: str = ""
    template_id: str = ""
    custom_image: bool = False
    fault: Json | None = None
    """The health issue that fails its creation before it has an Auto Scaling group."""
    update: Update | None = None
    rollout: Rollout | None = None
    launch_data: Json = field(default_factory=dict)
    node_changes: Json | None = None
    """Labels and taints that an update has yet to change on existing nodes."""


@dataclass
class Addon(Resource):
    """An add-on, and what the add-on manager has been asked to do with it."""

    resolve_conflicts: str = "NONE"
    needs_apply: bool = True
    update: Update | None = None
    update_is_empty: bool = False
    """Whether the latest update changed neither its version, its values nor its roles."""
    preserve: bool = False


@dataclass
class AccessEntry:
    """An access entry and its policies, by ARN."""

    document: Json
    policies: dict[str, Json] = field(default_factory=dict)
    automatic: bool = False
    """Whether EKS made it, for a managed node group or a Fargate profile."""


@dataclass
class Cluster(Resource):
    """A cluster and all that belongs to it. Hold `lock` to change any of it."""

    region: str = ""
    preinstall: bool = True
    zones: frozenset[str] = frozenset()
    """Those of the subnets that it was created with."""
    kubeconfig: Path | None = None
    plane: ControlPlane | None = None
    auto_machines: list[str] = field(default_factory=list)
    """The instances that Auto Mode launched. They go with the cluster, unlike Karpenter's."""
    nodegroups: dict[str, Nodegroup] = field(default_factory=dict)
    profiles: dict[str, Resource] = field(default_factory=dict)
    addons: dict[str, Addon] = field(default_factory=dict)
    entries: dict[str, AccessEntry] = field(default_factory=dict)
    associations: dict[str, Json] = field(default_factory=dict)
    updates: dict[str, Update] = field(default_factory=dict)
    lock: threading.RLock = field(default_factory=threading.RLock)
    changed: threading.Event = field(default_factory=threading.Event)

    @property
    def name(self) -> str:
        return str(self.document["name"])

    @property
    def version(self) -> str:
        return str(self.document["version"])

    @property
    def authentication_mode(self) -> str:
        return str(self.document["accessConfig"]["authenticationMode"])

    @property
    def is_ipv6(self) -> bool:
        return bool(self.document["kubernetesNetworkConfig"]["ipFamily"] == "ipv6")

    def child_arn(self, kind: str, name: str) -> str:
        """An ARN for something in this cluster."""
        return f"{self.document['arn'].partition(':cluster/')[0]}:{kind}/{self.name}/{name}"

    def start_update(
        self, kind: str, parameters: Mapping[str, str], *, nodegroup: str | None = None, addon: str | None = None
    ) -> Update:
        """Record an update that is in progress."""
        document: Json = {
            "id": str(uuid.uuid4()),
            "status": "InProgress",
            "type": kind,
            "params": [{"type": key, "value": value} for key, value in parameters.items()],
            "createdAt": time.time(),
            "errors": [],
        }
        update = self.updates[document["id"]] = Update(document, nodegroup, addon)
        return update

    def association_for(self, namespace: str, service_account: str) -> Json | None:
        """The Pod Identity association of a service account."""
        wanted = (namespace, service_account)
        return next(
            (a for a in list(self.associations.values()) if (a["namespace"], a["serviceAccount"]) == wanted), None
        )

    def associations_of(self, addon: Addon) -> dict[str, Json]:
        """The Pod Identity associations that an add-on owns, by service account."""
        owner = addon.document["addonArn"]
        return {a["serviceAccount"]: a for a in self.associations.values() if a.get("ownerArn") == owner}

    def roles_of(self, addon: Addon) -> dict[str, str]:
        """The role of each association that an add-on owns, by service account."""
        return {account: association["roleArn"] for account, association in self.associations_of(addon).items()}

    def drop_unused_entries(self) -> None:
        """Remove the access entries that EKS made for node groups and Fargate profiles that are gone."""
        used = {group.document["nodeRole"] for group in self.nodegroups.values()}
        used |= {profile.document["podExecutionRoleArn"] for profile in self.profiles.values()}
        self.entries = {arn: entry for arn, entry in self.entries.items() if arn in used or not entry.automatic}
