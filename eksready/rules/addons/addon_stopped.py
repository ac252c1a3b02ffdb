from collections.abc import Iterator
from dataclasses import replace

from eksready.analysis import installations, services, stopped
from eksready.catalogue import traits_of
from eksready.catalogue.system_software import Service
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.fixes import Fix, ShellCommand, instruct
from eksready.model.installations import Installation, InstallationStatus, Workload
from eksready.model.releases import Release
from eksready.model.unknown import known_or
from eksready.rules import addon_commands, fixes, pod_commands
from eksready.rules.rule import Concern, Result, Rule

NAME = "addon-stopped"


def check(cluster: Cluster) -> Iterator[Result]:
    for addon in installations.with_known_pods(cluster) if cluster.seen.is_whole else ():
        status = addon.status
        # What a chart's values leave out or scale to zero cannot be seen.
        if status is None or isinstance(addon, Release):
            continue
        other = services.stand_in(cluster, addon)
        if gone := stopped.missing(addon):
            yield _excused(cluster, _deleted(cluster, addon, status, gone), addon, other)
        elif status.phase == "ACTIVE" and status.workloads == ():
            yield NotChecked(NAME, addon.address, "no workload of its was found, and their names are not known")
        if (idle := stopped.scaled_to_zero(addon)) and not other:
            yield _scaled_to_zero(cluster, addon, status, idle)


def _deleted(cluster: Cluster, addon: Installation, status: InstallationStatus, gone: tuple[str, ...]) -> Finding:
    return Finding(
        NAME,
        Severity.ERROR,
        addon.address,
        f"{addon.name} is {status.phase}, and lacks a workload that EKS made for it{_harm(addon)}.",
        (*(f"not found: {each}" for each in gone), *(f"EKS: {issue}" for issue in status.issues)),
        instruct("an update of the add-on creates it again: ", fixes.heal(cluster)),
    )


def _excused(cluster: Cluster, finding: Finding, addon: Installation, other: str) -> Finding:
    if not other:
        return finding
    return replace(
        finding,
        severity=Severity.WARNING,
        message=f"{addon.name} lacks its workload, and its next update will create that again, beside {other}.",
        fix=fixes.with_command(
            cluster,
            f"if its job is now done by {other}, remove the add-on. Otherwise update it",
            addon_commands.forget(cluster, addon),
            more=". To remove it, take it out of your code, and run this, which deletes none of its objects",
        ),
    )


def _scaled_to_zero(
    cluster: Cluster, addon: Installation, status: InstallationStatus, idle: tuple[Workload, ...]
) -> Finding:
    traits = traits_of(addon)

    def command(workload: Workload) -> ShellCommand:
        usual = traits.workload(workload.name)
        return pod_commands.scale(cluster, workload, usual.replicas if usual else 1)

    fix: Fix = instruct("scale it up, or remove the add-on if it is not needed", *map(command, idle))
    if addon.name == Service.DNS:
        configured = any(each.scaled_by_eks for each in idle)
        fix = (
            fixes.with_command(
                cluster,
                "raise replicaCount in the add-on's configuration",
                command(idle[0]),
                more=". Until EKS next applies that, this brings DNS back",
            )
            if configured
            else instruct("scale it up", command(idle[0]))
        )
    # An operator that we do not know may keep a Deployment at 0 until it is needed.
    sure = any(traits.workload(x.name) for x in idle) or not any(x.desired for x in known_or(status.workloads, ()))
    return Finding(
        NAME,
        Severity.ERROR if sure else Severity.WARNING,
        addon.address,
        f"{addon.name} is scaled to 0{_harm(addon)}.",
        tuple(f"{each} has 0 replicas" for each in idle),
        fix,
    )


def _harm(addon: Installation) -> str:
    return ", so no pod can resolve a name" if addon.name == Service.DNS else ""


RULE = Rule(
    NAME,
    "An add-on's Deployment or DaemonSet has been deleted, or scaled to 0.",
    "EKS may go on reporting such an add-on as ACTIVE. An update of the add-on creates a deleted workload again. A "
    "workload that the add-on's own configuration turns off is not reported, unless it is the cluster's only DNS.\n\n"
    "When Auto Mode or other software may be doing the add-on's job, a deleted workload is only a warning, and `heal` "
    "leaves it alone.",
    check,
    caused_by=("webhook-blocks", "addon-health-issue", "configuration-conflict"),
    needs_kubernetes=True,
    concern=Concern.SYMPTOM,
)
