"""What to tell the user when a patch on the Deployment is not enough."""

from collections.abc import Mapping
from typing import Any

from eksready.guard.spec import GuardedAddon
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.repairs.action import Action
from eksready.repairs.repairer import MAX_ATTEMPTS
from eksready.rules import fixes


def patch_reverted(cluster: Cluster, addon: Addon, action: Action, change: Mapping[str, Any]) -> Finding:
    return Finding(
        "repair-reverted",
        Severity.ERROR,
        addon.address,
        f"EKS has undone the same repair {MAX_ATTEMPTS} times, so the guard has stopped making it.",
        (f"{action.repair} on {action.target}: {action.summary}",),
        _in_code(cluster, addon, change),
    )


def patch_ignored(cluster: Cluster, addon: Addon, change: Mapping[str, Any]) -> Finding:
    status = addon.state.status if addon.state else "absent"
    return Finding(
        "repair-ignored",
        Severity.WARNING,
        addon.address,
        f"The repair has made the pods of {addon.name} healthy, but EKS still reports {status}.",
        ("EKS may only be slow, or it may not count pods from a Deployment that was patched directly",),
        _in_code(cluster, addon, change),
    )


def patch_not_in_code(cluster: Cluster, addon: Addon, change: Mapping[str, Any]) -> Finding:
    why = "Terraform declares its configuration" if addon.declared else "its configuration could not be updated"
    return Finding(
        "repair-not-durable",
        Severity.WARNING,
        addon.address,
        f"{addon.name} runs only because its Deployment was patched, and EKS's next update of it can undo that.",
        (why,),
        _in_code(cluster, addon, change),
    )


def after_a_timeout(guarded: GuardedAddon) -> str:
    workloads = "its workloads keep running (preserve)" if guarded.preserve else "its workloads are recreated with it"
    return f"Make the fix above and deploy again: Terraform replaces {guarded.addon.name}, and {workloads}."


def _in_code(cluster: Cluster, addon: Addon, change: Mapping[str, Any]) -> str:
    return fixes.configuration_change(cluster, addon, change) if change else fixes.tolerate_by_hand("the nodes' taints")
