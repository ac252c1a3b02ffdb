"""What a plan does to a resource. Other sources leave this out, and the rules that need it stay silent."""

from collections.abc import Mapping
from dataclasses import field
from datetime import timedelta
from enum import StrEnum

from eksready.frozen import frozen
from eksready.model.unknown import Maybe


class PlannedAction(StrEnum):
    """What Terraform will do to a resource."""

    KEEP = "keep"
    CREATE = "create"
    UPDATE = "update"
    REPLACE = "replace"
    DELETE = "delete"


@frozen
class Change:
    """A resource's entry in a plan, with what it waits for."""

    action: PlannedAction
    tainted: bool = False
    create_first: bool = False
    """A replacement under ``create_before_destroy``."""
    forced_by: tuple[str, ...] = ()
    """The arguments whose change forces the replacement."""
    changed: frozenset[str] = frozenset()
    """The arguments that an update changes."""
    previous_version: str = ""
    waits_for: frozenset[str] = frozenset()
    """The addresses of this cluster's add-ons, compute and identities that it surely follows, directly or not."""
    hidden_edges: bool = False
    """It also depends on locals, which a plan does not describe, so it may follow more."""
    follows_guard: bool = False
    """It waits for a guard node of the constructs, which order it by looking at the cluster and not by edges."""
    timeouts: Mapping[str, Maybe[timedelta]] = field(default_factory=dict)
    """Those that are declared, by operation."""


ENI_CONFIG = "ENIConfig"
"""The ``software`` of a manifest that gives the VPC CNI a subnet for custom networking."""

CRD = "CustomResourceDefinition"
"""The ``software`` of a manifest that is one."""


@frozen
class Installer:
    """A Helm release, a manifest or a script in a plan."""

    address: str
    software: str = ""
    """Empty if it may install anything."""
    waits_for: frozenset[str] = frozenset()
    """The addresses of the add-ons and the compute that it surely follows."""
    has_pool: bool = False
    """It is seen to make a node pool of Karpenter's."""


def creates(change: Change | None) -> bool:
    return change is not None and change.action in (PlannedAction.CREATE, PlannedAction.REPLACE)


def updates(change: Change | None, argument: str) -> bool:
    return change is not None and argument in change.changed


def keeps(change: Change | None) -> bool:
    return change is not None and change.action is PlannedAction.KEEP


def destroys(change: Change | None) -> bool:
    return change is not None and change.action in (PlannedAction.DELETE, PlannedAction.REPLACE)


def is_guarded(change: Change | None) -> bool:
    return change is not None and change.follows_guard


def follows(change: Change | None, address: str) -> bool:
    return change is not None and address in change.waits_for
