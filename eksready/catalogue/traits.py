"""The shape of a catalogue entry."""

import re
from collections.abc import Mapping
from dataclasses import field
from typing import Literal, NamedTuple

from eksready.catalogue.stored_data import StoredData
from eksready.frozen import frozen
from eksready.model.configuration import Path
from eksready.model.installations import DAEMON_SET, DEPLOYMENT
from eksready.model.scheduling import Requirement, ResourceList, Toleration
from eksready.model.timeouts import Timeouts
from eksready.model.unknown import Maybe, Unknown

PLACEMENT_KEYS = frozenset(
    {"affinity", "computeType", "controller", "node", "nodeSelector", "replicaCount", "replicas", "tolerations"}
)
"""Keys that sit at the top of some add-ons' configuration, and so get copied to the top of others'."""
_ALSO_READ = ("autoScaling", "corefile", "podDisruptionBudget")
_ENDPOINT_NAMES = {
    "aps": "aps-workspaces",
    "sagemaker": "sagemaker.api",
    "networkflowmonitor": "networkflowmonitorreports",
}


def version_key(version: str) -> tuple[int, ...]:
    """Orders versions such as ``v1.9.3-eksbuild.3``."""
    return tuple(int(number) for number in re.findall(r"\d{1,9}", version))


def at_least(version: Maybe[str], minimum: str) -> bool:
    """An unknown version is EKS's default, which is newer than every minimum in the catalogue."""
    return isinstance(version, Unknown) or version_key(version) >= version_key(minimum)


class Port(NamedTuple):
    """A TCP port of a workload's pods that the control plane must reach."""

    number: int
    serves: Literal["webhook", "api"] = "webhook"
    """Admission or conversion webhooks, or an aggregated API such as that of metrics."""
    key: str = ""
    """The key under the workload's ``prefix`` that changes it."""
    switch: str = ""
    """The key that closes it when it is false."""


@frozen
class WorkloadTraits:
    """One of an add-on's workloads as its defaults make it, and where its configuration can change that."""

    name: str
    kind: str = DEPLOYMENT
    kind_key: str = ""
    """The key under ``prefix`` with which a DaemonSet can be made a Deployment."""
    since: str = ""
    """The first version of the add-on that has this workload."""
    switch: Path = ()
    """The key of the add-on's configuration that leaves it out when it is false."""
    always_there: bool = True
    """False if a healthy add-on can lack it, or if no source confirms its name. Then it is never called missing."""
    replicas: int = 1
    labels: Mapping[str, str] = field(default_factory=dict)
    """The pod labels that we know of. There may be more, unless ``labels_complete``."""
    labels_complete: bool = False
    tolerations: tuple[Toleration, ...] = ()
    tolerations_doubt: str = ""
    """Why the real default may be wider than ``tolerations``."""
    node_selector: Mapping[str, str] = field(default_factory=dict)
    affinity: tuple[Requirement, ...] = ()
    requests: ResourceList = field(default_factory=ResourceList)
    privileged: bool = False
    prefix: Path = ()
    """Where its ``tolerations``, ``nodeSelector``, ``affinity`` and ``resources`` sit in the configuration."""
    tolerations_since: str | None = ""
    """The first version whose configuration takes tolerations for it. None if no version does."""
    replicas_key: str = ""
    fargate_values: Mapping[str, str] = field(default_factory=dict)
    """Configuration without which its pods refuse Fargate."""
    ports: tuple[Port, ...] | None = ()
    """None if they are not known."""

    resources_path: Path = ("resources",)
    """Where under ``prefix`` its requests sit."""

    @property
    def scheduling_paths(self) -> tuple[Path, ...]:
        """The paths of the values that decide where its pods go."""
        below = (self.resources_path if key == "resources" else (key,) for key in self.scheduling_keys)
        return tuple((*self.prefix, *each) for each in below)

    @property
    def scheduling_keys(self) -> tuple[str, ...]:
        """The keys under ``prefix`` that decide where its pods go."""
        keys = ("tolerations", "nodeSelector", "affinity", "resources", "podLabels", self.replicas_key, self.kind_key)
        return tuple(filter(None, keys))

    def tolerations_path(self, version: Maybe[str]) -> Path | None:
        if self.tolerations_since is None or not at_least(version, self.tolerations_since):
            return None
        return (*self.prefix, "tolerations")


@frozen
class AddonTraits:
    """What is particular to one add-on: its workloads, its place in the order, and the rights that it needs."""

    name: str
    namespace: str = "kube-system"
    workloads: tuple[WorkloadTraits, ...] = ()
    runs_on: str = ""
    """The compute that it is made for, if no source shows that. Its pods are then judged only once they exist."""
    core: bool = False
    """The cluster stops working without it, so it is never deleted without ``preserve``."""
    before_compute: bool = False
    """Nodes need it in order to become useful, so it must not wait for them."""
    prerequisites: tuple[str, ...] = ()
    service_account: str = ""
    """Set when it calls AWS."""
    policies: tuple[str, ...] = ()
    """AWS managed policies, after ``arn:<partition>:iam::aws:policy/``."""
    narrower_policies: tuple[str, ...] = ()
    """The names of AWS managed policies that can take their place."""
    policies_give_way: bool = False
    """Any policy that the user gives takes their place."""
    timeouts: Timeouts | None = None
    actions: tuple[str, ...] = ()
    """IAM actions that it cannot work without. A sample that tells its policy from others, not the whole policy."""
    useless_without_identity: bool = False
    """It does nothing but call AWS. Others may start, and serve some purpose, without a role."""
    host_network: bool = False
    """The pods that call AWS are on the host's network, so no hop limit keeps their node's role from them."""
    ipv6_actions: tuple[str, ...] = ()
    """What it needs instead in an IPv6 cluster, where the managed policy does not do."""
    top_level: frozenset[str] | None = None
    """Which of ``PLACEMENT_KEYS`` some version takes at the top of its configuration. None if it takes any key."""
    bootstrapped: bool = False
    """EKS installs a self-managed copy in a new cluster, unless told not to."""
    in_auto_mode: bool = False
    """Auto Mode does its job."""
    startup_taint: str = ""
    """The key of the taint that its node pod removes."""
    stored_data: StoredData = StoredData.UNKNOWN
    has_service: bool = False
    """It creates a Service. So does any that has a port for the control plane."""

    @property
    def has_sure_workload(self) -> bool:
        """Whether there is a workload that every healthy installation has, under a name that we know."""
        return any(each.always_there for each in self.workloads)

    @property
    def calls(self) -> tuple[str, ...]:
        """The AWS services of its ``actions``, as their VPC endpoints are named."""
        services = (each.partition(":")[0] for each in self.actions)
        return tuple(dict.fromkeys(_ENDPOINT_NAMES.get(each, each) for each in services))

    @property
    def owns_data(self) -> bool:
        """Deleting it without ``preserve`` is known to put the user's data at risk."""
        return self.stored_data not in (StoredData.NONE, StoredData.UNKNOWN)

    @property
    def needs_preserve(self) -> bool:
        return self.core or self.owns_data

    def decides(self, path: Path) -> bool:
        """Whether a rule reads the value at this path of its configuration, or one below it."""
        read = [(*each.prefix, key) for each in self.workloads for key in each.scheduling_keys]
        read += [(key,) for key in (*PLACEMENT_KEYS - {"controller", "node"}, *_ALSO_READ)]
        return any(each[: len(path)] == path[: len(each)] for each in (*read, ("env", "ENABLE_PREFIX_DELEGATION")))

    def deployments(self, version: Maybe[str]) -> tuple[WorkloadTraits, ...]:
        return tuple(each for each in self.workloads if each.kind != DAEMON_SET and at_least(version, each.since))

    def workload(self, name: str) -> WorkloadTraits | None:
        return next((each for each in self.workloads if each.name == name), None)
