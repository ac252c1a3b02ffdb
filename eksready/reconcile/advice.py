"""The findings that come of a run's own repairs: what the user has to do when one is not enough, or does not last."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import reduce
from typing import Any

from eksready.analysis import health, patches
from eksready.catalogue import traits_of
from eksready.clock import format_duration
from eksready.model import configuration
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster, Dialect
from eksready.model.findings import Finding, Link, Severity
from eksready.model.fixes import Alternatives, Fix, ShellCommand, instruct
from eksready.model.guard_input import GuardedAddon
from eksready.model.releases import Release
from eksready.reconcile.attempts import MAX_ATTEMPTS
from eksready.repairs.action import Action
from eksready.rules import fixes

_DECLARED = "Terraform declares its configuration and would undo an update, so eksready sends none"


def patch_reverted(cluster: Cluster, addon: Addon, action: Action) -> Finding:
    return Finding(
        "repair-reverted",
        Severity.ERROR,
        addon.address,
        f"The same repair has been undone {MAX_ATTEMPTS} times, so eksready has stopped making it.",
        (f"{action.repair} on {action.target}: {action.summary}",),
        _in_code(cluster, addon, patches.needed_change(cluster, addon)),
        link=Link.PLACEMENT,
    )


def patch_ignored(cluster: Cluster, addon: Addon) -> Finding:
    return Finding(
        "repair-ignored",
        Severity.WARNING,
        addon.address,
        f"The pods of {addon.name} have been patched so that they can run, but EKS still reports {addon.phase}.",
        ("EKS may only be slow, or it may not count pods from a Deployment that was patched directly",),
        _in_code(cluster, addon, patches.needed_change(cluster, addon)),
        link=Link.PLACEMENT,
    )


def patch_not_in_code(cluster: Cluster, addon: Addon) -> Finding:
    why = "its configuration has not been updated" if addon.spec.declared is False else _DECLARED
    return Finding(
        "repair-not-durable",
        Severity.WARNING,
        addon.address,
        f"{addon.name} runs only because its Deployment was patched, and EKS's next update of it can undo that.",
        (why,),
        _in_code(cluster, addon, patches.needed_change(cluster, addon)),
    )


def updated_outside_code(cluster: Cluster, addon: Addon, changes: Sequence[Mapping[str, Any]]) -> Finding:
    # A cluster that was read without its code is most likely written in HCL.
    in_code = replace(cluster, dialect=Dialect.HCL) if cluster.dialect is Dialect.JSON else cluster
    return Finding(
        "repair-outside-code",
        Severity.NOTE,
        addon.address,
        f"The configuration of {addon.name} has been changed in EKS. Code that declares it will undo that.",
        fix=_in_code(in_code, addon, reduce(configuration.merge, changes)),
    )


def still_sick(cluster: Cluster, addon: Addon, waited: timedelta) -> Finding:
    """The wait is over, and no rule has an error to show for it. One that is missing is Terraform's to create."""
    severity = Severity.ERROR if addon.status else Severity.WARNING
    state = "not healthy" if addon.phase == "ACTIVE" else addon.phase
    message = f"{addon.name} is still {state} after {format_duration(waited)}."
    return Finding(
        "repair-exhausted", severity, addon.address, message, fix=f"see why: `eksready doctor {cluster.name}`"
    )


def release_still_sick(cluster: Cluster, release: Release, waited: timedelta) -> Finding:
    """As ``still_sick``."""
    state = "not ready" if release.status and release.status.is_settled else release.phase
    message = f"{release.name} is still {state} after {format_duration(waited)}."
    sick = health.unhealthy_workloads(release.status) if release.status else ()
    evidence = tuple(line for each in sick for line in health.describe(each))
    fix = f"see why: `eksready doctor {cluster.name}`" if release.status else "deploy again, which installs it"
    return Finding("repair-exhausted", Severity.ERROR, release.address, message, evidence, fix)


def nodes_left(cluster_name: str, obstacles: tuple[str, ...]) -> Finding:
    message, fix = "Not every stuck node can be replaced.", "clear what is named above, then run heal again"
    return Finding("repair-exhausted", Severity.WARNING, cluster_name, message, obstacles, fix)


def dead_end(cluster: Cluster, addon: Addon, looping: Action | None, opt_in: str) -> Finding:
    """Nothing that is allowed can heal the add-on. ``opt_in`` names the repair that can, if there is one."""
    change = patches.needed_change(cluster, addon)
    if looping:
        finding = patch_reverted(cluster, addon, looping)
    elif not addon.phase.endswith("_FAILED"):
        finding = replace(patch_ignored(cluster, addon), severity=Severity.ERROR)
    else:
        message = f"{addon.name} is {addon.phase}, and the repairs that are allowed have not changed that."
        fix = _in_code(cluster, addon, change) if change else "remove the cause that EKS names"
        finding = Finding("repair-exhausted", Severity.ERROR, addon.address, message, fix=fix)
    if change and addon.spec.declared is not False:
        finding = replace(finding, evidence=(*finding.evidence, _DECLARED))
    if not opt_in:
        return finding
    how = f'allow_repairs=["{opt_in}"]' if cluster.dialect is Dialect.PYTHON else f"--allow {opt_in}"
    return replace(finding, fix=Alternatives((f"run again with {how}", finding.fix)))


def now_tainted(guarded: GuardedAddon) -> Finding:
    name = guarded.addon.name
    workloads = "its workloads keep running (preserve)" if guarded.preserve else "its workloads are recreated with it"
    return Finding(
        "addon-still-tainted",
        Severity.ERROR,
        guarded.addon.address,
        f"Terraform taints {name}, so the next deploy replaces it, and {workloads}.",
        fix="remove the cause first. `eksready apply` and `eksready recover` then heal and keep the add-on instead",
    )


def association_left(addon: Addon, commands: Sequence[ShellCommand]) -> Finding:
    return Finding(
        "addon-replaced",
        Severity.WARNING,
        addon.address,
        f"The earlier {addon.name} has left its Pod Identity association, which a new one cannot adopt.",
        fix=instruct(f"if EKS refuses to create {addon.name}, run this and deploy again at once", *commands),
    )


def _in_code(cluster: Cluster, addon: Addon, change: Mapping[str, Any]) -> Fix:
    for workload in patches.patched_workloads(cluster, addon):
        traits = traits_of(addon).workload(workload.name)
        if traits and traits.tolerations_since is None:
            return fixes.takes_no_tolerations(workload.name, "these taints")
    return fixes.configuration_change(cluster, addon, change) if change else fixes.tolerate_by_hand("the nodes' taints")
