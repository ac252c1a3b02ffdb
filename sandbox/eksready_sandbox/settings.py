"""What can be changed about the sandbox. Settings are causes; outcomes follow from them."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

_UNCERTAIN_STATUSES = ("ACTIVE", "DEGRADED", "CREATE_FAILED", "UPDATE_FAILED")
NEVER_UPDATED_IN = ("CREATING", "UPDATING", "DELETING")
# The health codes that have no known cause. No message of EKS's is known for them either, so these are the sandbox's.
ADDON_FAULTS = {
    "InternalFailure": "An internal error occurred.",
    "ClusterUnreachable": "The cluster's API server could not be reached.",
    "UnsupportedAddonModification": "The add-on was modified in a way that is not supported.",
    "AddonPermissionFailure": "The add-on lacks a permission that it needs.",
}
LATE_TAINT = re.compile(
    r"(?P<addons>[\w,-]+):(?P<key>[\w./-]+)(=(?P<value>[\w.-]*))?:(?P<effect>NoSchedule|PreferNoSchedule|NoExecute)"
)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How a sandbox behaves. docs/sandbox.md describes each setting.

    Times are in seconds. The defaults are quick and free of faults.
    """

    # What AWS does not document about add-ons.
    update_refused_in: tuple[str, ...] = ()
    health_lag: float = 0
    empty_update_shortens_lag: bool = False
    stays_creating: bool = False
    create_limit: float | None = None
    update_limit: float | None = None
    reverts_edits_after: float | None = None
    owns_tolerations: bool = True
    concurrent_update_limit: int | None = None
    ignores_patched_health: bool = False
    patch_conflicts: bool = False
    coredns_prefers_ec2: bool = False

    # Add-ons.
    create_delay: float = 0
    taint_on_addon_create: str | None = None
    addon_data: Path | str | None = None
    addon_fault: str | None = None
    subscriptions: tuple[str, ...] = ()

    # Nodes.
    join_delay: float = 0
    join_deadline: float = 60
    node_grace: float = 3
    instance_quota: int | None = None
    check_routes: bool = True
    check_node_role: bool = True
    autoscaler: bool = False
    karpenter: bool = False
    cloud_controller_misses: int = 0
    drain_limit: float = 3
    eviction_deadline: float = 60
    leaks_interfaces: bool = False
    job_duration: float = 0

    # Access to Kubernetes.
    kubernetes_reachable: bool = True
    token_lifetime: float = 900
    old_certificates: bool = False

    # The account, and AWS calls.
    ready_made: bool = False
    enforce_iam: bool = False
    organization_denies: tuple[str, ...] = ()
    throttle_rate: float = 0
    failure_rate: float = 0
    call_latency: float = 0
    page_size: int | None = None
    empty_pages: bool = False
    fault_user_agent: str | None = None
    fault_seed: int = 0

    def __post_init__(self) -> None:
        for name, kind in _KINDS.items():
            object.__setattr__(self, name, _coerce(name, kind, getattr(self, name)))
        for name in ("throttle_rate", "failure_rate"):
            if getattr(self, name) > 1:
                raise ValueError(f"{name} is a share from 0 to 1, not {getattr(self, name)}")
        if self.page_size == 0:
            raise ValueError("page_size is at least 1, or none")
        if self.addon_fault and self.addon_fault.partition(":")[2] not in ADDON_FAULTS:
            raise ValueError(
                f"addon_fault is ADDON:CODE, with one of {', '.join(ADDON_FAULTS)}, not {self.addon_fault!r}"
            )
        if unknown := set(self.update_refused_in) - {*_UNCERTAIN_STATUSES, *NEVER_UPDATED_IN}:
            raise ValueError(f"update_refused_in takes {', '.join(_UNCERTAIN_STATUSES)}, not {', '.join(unknown)}")
        if self.taint_on_addon_create and not LATE_TAINT.fullmatch(self.taint_on_addon_create):
            raise ValueError(
                f"taint_on_addon_create is like coredns:dedicated=apps:NoSchedule, not {self.taint_on_addon_create!r}"
            )
        if self.addon_data is not None and not any(Path(self.addon_data).glob("*/addon.json")):
            raise ValueError(f"addon_data must be a folder that holds <name>/addon.json, and {self.addon_data} is not")

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        """A copy with some settings changed. A value may be text, as it is on the command line."""
        if unknown := sorted(set(changes) - set(_KINDS)):
            raise ValueError(f"There is no setting {unknown[0]!r}. The settings are: {', '.join(_KINDS)}")
        return Settings(**{**vars(self), **changes})


def _boolean(value: Any) -> bool:
    return {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}[str(value).lower()]


def _number(value: Any) -> float:
    number = float(value)
    if number < 0 or not math.isfinite(number):
        raise ValueError(value)
    return number


def _count(value: Any) -> int:
    if not _number(value).is_integer():
        raise ValueError(value)
    return int(value)


def _words(value: str | Iterable[str]) -> tuple[str, ...]:
    return tuple(value.replace(",", " ").split() if isinstance(value, str) else value)


_READERS: dict[object, tuple[Callable[[Any], object], str]] = {
    bool: (_boolean, "true or false"),
    float: (_number, "a number that is not negative"),
    float | None: (_number, "a number that is not negative, or none"),
    int: (_count, "a whole number that is not negative"),
    int | None: (_count, "a whole number that is not negative, or none"),
    tuple[str, ...]: (_words, "a comma-separated list"),
    str | None: (str, "text, or none"),
    Path | str | None: (lambda value: str(Path(value).absolute()), "a path, or none"),
}
_KINDS: dict[str, Any] = {field.name: field.type for field in fields(Settings)}


def _coerce(name: str, kind: Any, value: object) -> object:
    if type(None) in getattr(kind, "__args__", ()) and str(value).lower() in ("none", ""):
        return None
    read, expected = _READERS[kind]
    try:
        return read(value)
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"{name} takes {expected}, not {value!r}") from None
