"""Follows the managed node groups that Terraform is creating. EKS takes 20 minutes to say that no node has joined."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from eksready.clients.terraform.events import Progress
from eksready.commands.recover.planned import InCluster, Planned
from eksready.errors import EksreadyError
from eksready.model.compute import NodeGroup
from eksready.model.findings import Finding
from eksready.reconcile.driver import Driver
from eksready.reconcile.live_cluster import LiveCluster
from eksready.reconcile.policy import Goal
from eksready.reconcile.state import GroupMemory
from eksready.reports.console import Console
from eksready.sources.terraform.clusters import PlannedCluster

# Each look reads the whole network, and a healthy group takes minutes.
_INTERVAL = timedelta(seconds=10)
# While Terraform works on one of these, what the nodes lack may be on its way.
_ON_THE_PATH = re.compile(
    r"(?:^|\.)aws_(?:nat_|eip|route|vpc|subnet|internet_|egress_|security_|network_|default_|ec2_transit|iam_|eks_access)"
)


@dataclass
class GroupWatch:
    planned: Planned
    console: Console
    open: Callable[[InCluster], LiveCluster]
    _drivers: dict[str, Driver] = field(default_factory=dict)
    """By the address of the cluster."""
    _due: dict[str, datetime] = field(default_factory=dict)

    def look(self, progress: Progress, now: datetime) -> None:
        if any(map(_ON_THE_PATH.search, progress.running)):
            self._drivers.clear()
            return
        for home in self.planned.clusters:
            key = home.model.address
            creating = tuple(
                x for x in home.model.node_groups if x.managed and progress.running.get(x.address) == "create"
            )
            if not creating:
                self._due.pop(key, None)
            elif now >= self._due.setdefault(key, now + _INTERVAL):
                self._due[key] = now + _INTERVAL
                try:
                    self._look(home, creating)
                except (EksreadyError, OSError) as error:
                    self._drivers.pop(key, None)
                    self.console.say(f"eksready cannot watch {creating[0].address} just now: {error}")

    def _look(self, home: PlannedCluster, creating: tuple[NodeGroup, ...]) -> None:
        key = home.model.address
        driver = self._drivers[key] = self._drivers.get(key) or self.open(InCluster(creating[0], home)).driver(
            Goal.GROUPS_CREATED
        )
        driver.policy = replace(driver.policy, groups=creating)
        driver.act_on(driver.look())

    def causes(self, address: str) -> tuple[Finding, ...]:
        """Why Terraform's wait for a group can only time out. Empty for any other address."""
        memories = (each.memory.groups.get(address, GroupMemory()) for each in self._drivers.values())
        return next((each.causes for each in memories if each.causes), ())
