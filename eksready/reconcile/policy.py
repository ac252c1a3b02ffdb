"""The terms of one run of the reconcile step. Pre, watch, post, heal, apply and recover differ only in these."""

from collections.abc import Mapping
from dataclasses import field
from datetime import datetime, timedelta
from enum import Enum
from typing import Any

from eksready.frozen import frozen
from eksready.model.compute import NodeGroup
from eksready.model.guard_input import GuardedAddon, GuardedRelease
from eksready.model.timeouts import Deadlines


class Goal(Enum):
    """What the run is waiting for."""

    READY_TO_CREATE = "before Terraform"
    """Terraform could create or update the add-ons as planned, and their pods would run."""
    TERRAFORM_DONE = "while Terraform waits"
    """Terraform, which is waiting on the add-ons, sees them ACTIVE. The run does not end before Terraform does."""
    GROUPS_CREATED = "while Terraform waits for nodes"
    """Terraform, which is creating node groups, sees them ACTIVE. The run does not end before Terraform does."""
    HEALTHY = "until healthy"
    """The add-ons stay healthy, and their repairs last."""
    NODES_STARTED = "until nodes start"
    """No node is stuck that could be replaced."""


@frozen
class Policy:
    goal: Goal
    addons: tuple[GuardedAddon, ...] = ()
    """Those that the run is for, each with its timeouts."""
    allowed: frozenset[str] = frozenset()
    """The names of the repairs that may be made."""
    enforcing: bool = True
    """Otherwise the run reports what it sees and would do, and neither waits nor changes anything."""
    patience: timedelta | None = None
    """How long EKS may ignore a patch before the next repair. Default: each add-on's health lag."""
    approved_values: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By add-on, values in an approved plan that let its pods run. They serve where EKS refuses every update."""
    consented: frozenset[str] | None = None
    """If the user was asked, what the question named: add-ons, and the targets of other actions. No more is changed."""
    reads_everything: bool = False
    """Each look is a whole diagnosis. Only that shows that an add-on's workload is gone and nothing has its place."""
    terraform_started: datetime | None = None
    """An add-on that is younger than this is one that Terraform is creating."""
    heals_afterwards: bool = False
    """The caller stops Terraform for a stuck add-on and goes on repairing, so a fix for that can wait."""
    groups: tuple[NodeGroup, ...] = ()
    """Those that Terraform is creating, as planned."""
    releases: tuple[GuardedRelease, ...] = ()
    """The Helm releases that the run is for."""

    @property
    def terraform_waits(self) -> bool:
        return self.goal is Goal.TERRAFORM_DONE

    @property
    def replaces_nodes(self) -> bool:
        return self.goal in (Goal.READY_TO_CREATE, Goal.NODES_STARTED)

    def guarded(self, name: str) -> GuardedAddon | None:
        return next((each for each in self.addons if each.addon.name == name), None)

    def guarded_release(self, release_id: str) -> GuardedRelease | None:
        return next((each for each in self.releases if each.release.id == release_id), None)

    @property
    def deadlines(self) -> list[Deadlines]:
        return [*(each.deadlines for each in self.addons), *(each.deadlines for each in self.releases)]

    def patience_for(self, guarded: GuardedAddon) -> timedelta:
        return self.patience or guarded.deadlines.health_lag
