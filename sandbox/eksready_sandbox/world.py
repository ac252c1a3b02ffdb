"""Everything that one sandbox holds."""

import itertools
import json
import random
import socket
import threading
from pathlib import Path

from eksready_sandbox.addons.versions import AddonVersions, addon_versions
from eksready_sandbox.aws import foundation, simulator
from eksready_sandbox.aws.account import Account
from eksready_sandbox.aws.addresses import Addresses
from eksready_sandbox.aws.consoles import Consoles
from eksready_sandbox.aws.fleet import Fleet
from eksready_sandbox.aws.interfaces import Leaks
from eksready_sandbox.aws.leftovers import leftovers
from eksready_sandbox.eks.state import Cluster
from eksready_sandbox.environment import REGION
from eksready_sandbox.json_types import Json
from eksready_sandbox.kube.control_plane import ControlPlane
from eksready_sandbox.settings import Settings


class World:
    """A sandbox's settings, AWS account, clusters and control planes.

    Locks are taken in this order: a cluster's, the world's, the account's.
    """

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.settings = settings
        self.misses_left = settings.cloud_controller_misses
        self.dice = random.Random(settings.fault_seed)
        self.account = Account(lambda: self.settings.organization_denies)
        simulator.serve(self.account)
        self.fleet = Fleet(self.account, lambda: self.settings.instance_quota)
        self.addresses = Addresses(self.account, self.fleet)
        self.consoles = Consoles()
        self.leaks = Leaks(lambda: self.settings.leaks_interfaces)
        self.clusters: dict[tuple[str, str], Cluster] = {}
        """By region and name."""
        self.lock = threading.RLock()
        self.furnished = threading.Event()
        """AWS calls wait for it, so that the first one finds the ready-made resources."""
        self._folder = folder
        self._numbers = itertools.count(1)
        self._planes: list[ControlPlane] = []
        self._ready_made: set[str] = set()
        self._spare: ControlPlane | None = None
        # Bound but not listening: it refuses connections, and no other program can be given its port.
        self._closed = socket.socket()
        self._closed.bind(("127.0.0.1", 0))

    @property
    def unreachable_url(self) -> str:
        """What a private endpoint is to a runner outside the VPC."""
        return f"https://127.0.0.1:{self._closed.getsockname()[1]}"

    @property
    def addon_versions(self) -> AddonVersions:
        """The versions and schemas that the settings select."""
        return addon_versions(self.settings.addon_data)

    def configure(self, changes: Json) -> None:
        """Change settings. A count or a seed starts afresh whenever it is given."""
        with self.lock:
            self.settings = self.settings.changed(changes)
            if "cloud_controller_misses" in changes:
                self.misses_left = self.settings.cloud_controller_misses
            if "fault_seed" in changes:
                self.dice.seed(self.settings.fault_seed)
            with self.account.lock:
                self.account.decisions.clear()
            self._furnish()

    def leftovers(self) -> list[str]:
        """The resources that a new account would not have, apart from the ready-made ones."""
        clusters = [f"eks:cluster {name}" for _, name in list(self.clusters)]
        return clusters + [each for each in leftovers(self.account) if each not in self._ready_made]

    def _furnish(self) -> None:
        if self.settings.ready_made and not self._ready_made:
            with self.account.lock:
                before = leftovers(self.account)
                foundation.make(self.account)
                self._ready_made = set(leftovers(self.account)).difference(before)

    def take_miss(self) -> bool:
        """Whether the cloud controller loses a new node."""
        with self.lock:
            missed, self.misses_left = self.misses_left > 0, max(self.misses_left - 1, 0)
            return missed

    def warm_up(self) -> None:
        """Start the first cluster's control plane, and load EC2, while Terraform is still planning."""
        with self.lock:
            if not self._planes:
                self._spare = self.take_control_plane()
            self._furnish()
        self.furnished.set()
        self.account.read("ec2", "describe_subnets", REGION)

    def take_control_plane(self) -> ControlPlane:
        """A control plane that has started or is starting."""
        with self.lock:
            plane, self._spare = self._spare, None
            if plane is None:
                folder = self._folder / f"control-plane-{next(self._numbers)}"
                plane = ControlPlane(folder, old_certificates=self.settings.old_certificates)
                self._planes.append(plane)
            return plane

    def write_kubeconfig(self) -> None:
        """Give the shared kubeconfig a context for each running cluster, the newest being current."""
        with self.lock:
            merged: Json = {"apiVersion": "v1", "kind": "Config", "clusters": [], "users": [], "contexts": []}
            for cluster in self.clusters.values():
                if cluster.kubeconfig:
                    config = json.loads(cluster.kubeconfig.read_text())
                    merged["current-context"] = config["current-context"]
                    for section in ("clusters", "users", "contexts"):
                        merged[section] += config[section]
            draft = self._folder / "kubeconfig.new"
            draft.write_text(json.dumps(merged))
            draft.replace(self._folder / "kubeconfig")

    def kill(self) -> None:
        """End every control plane. The lock is kept, so that no new one can start."""
        self.lock.acquire()
        for plane in self._planes:
            plane.kill()
