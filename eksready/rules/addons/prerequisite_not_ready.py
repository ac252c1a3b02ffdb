from collections.abc import Iterator

from eksready.analysis import health, installations, ordering, releases, slips
from eksready.model.addons import Addon
from eksready.model.changes import creates, keeps
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.fixes import instruct
from eksready.model.installations import Installation
from eksready.rules import fixes, pod_commands
from eksready.rules.rule import Concern, Result, Rule

NAME = "prerequisite-not-ready"


def check(cluster: Cluster) -> Iterator[Result]:
    for addon in cluster.addons:
        if addon.applied and addon.status and health.is_healthy(addon.status):
            continue
        for name in dict.fromkeys((*ordering.prerequisites(cluster, addon), *sorted(addon.spec.after))):
            needed = cluster.addon(name)
            yield from _unhealthy(cluster, addon, needed) if needed else _missing(cluster, addon, name)
    # One that runs shows for itself whether it has credentials.
    for release in (each for each in releases.in_code(cluster) if not keeps(each.change) and not each.status):
        for name in ordering.prerequisites(cluster, release):
            needed = cluster.addon(name)
            yield from _unhealthy(cluster, release, needed) if needed else _missing(cluster, release, name)


def _unhealthy(cluster: Cluster, addon: Installation, needed: Addon) -> Iterator[Result]:
    status = needed.status
    # One that is planned is about to be created or changed, and how it is now says little.
    if status is None or not needed.applied or health.pods_are_healthy(status):
        return
    # One ready pod serves a webhook, and an agent that is down on one node says nothing of the others.
    down = [each for each in health.unhealthy_workloads(status) if each.ready == 0]
    if not down and (status.phase == "ACTIVE" or health.unhealthy_workloads(status)):
        return
    evidence = (f"{needed.name} is {status.phase}", *(line for each in down for line in health.describe(each)))
    if status.phase == "CREATE_FAILED" or any(health.is_failing(pod) for each in down for pod in each.pods):
        message = f"{addon.name} needs {needed.name}, which is failing."
        fix = pod_commands.heal_first(cluster, needed)
        yield Finding(NAME, Severity.ERROR, addon.address, message, evidence, fix, cause=needed.address)
    else:
        message = f"{addon.name} is waiting for {needed.name}."
        yield Finding(NAME, Severity.NOTE, addon.address, message, evidence, converging=True, cause=needed.address)


def _missing(cluster: Cluster, addon: Installation, name: str) -> Iterator[Result]:
    if own := cluster.installation(name):
        yield from _self_managed(addon, own)
        return
    message, fix = (
        f"{addon.name} needs {name}, which is not among the cluster's add-ons.",
        fixes.add_addon(cluster, name, [addon.address]),
    )
    if cluster.status is None or cluster.status.search_failure:
        if cluster.status or (cluster.unseen_compute and not creates(cluster.change)):
            yield NotChecked(NAME, addon.address, f"whether the cluster already has {name} is not known")
        elif name in addon.spec.after:
            yield Finding(NAME, Severity.ERROR, addon.address, message, fix=instruct(fix, ", or do not wait for it"))
        elif ordering.is_vital(name, addon) and installations.has_only_what_is_planned(cluster, addon.address):
            evidence = (
                "the cluster is new, and nothing else in the plan installs it",
                *slips.about_addon(cluster, name),
            )
            yield Finding(NAME, Severity.ERROR, addon.address, message, evidence, fix)
        else:
            evidence = (*filter(None, [installations.doubt(cluster, addon.address)]), *slips.about_addon(cluster, name))
            unless = ", unless you install it otherwise"
            fix = instruct(fix, unless, purpose=f"add {name}{unless}")
            yield Finding(NAME, Severity.WARNING, addon.address, message, evidence, fix)
        return
    yield Finding(
        NAME, Severity.ERROR, addon.address, message, ("nor is it installed in another way",), fix, cause=name
    )


def _self_managed(addon: Installation, needed: Installation) -> Iterator[Result]:
    found = needed.seen_workloads
    if down := [line for each in found if each.desired and not each.ready for line in health.describe(each)]:
        waiting = f"{addon.name} is waiting for {needed.name}."
        yield Finding(NAME, Severity.NOTE, addon.address, waiting, tuple(down), converging=True, cause=needed.address)


RULE = Rule(
    NAME,
    "Something that an add-on needs is missing or unhealthy.",
    "For example, ADOT needs cert-manager, and an add-on that uses Pod Identity needs the Pod Identity agent. A "
    "prerequisite that keeps failing is an error, and one that is still starting is a note.\n\n"
    "A prerequisite may be an EKS add-on, or be installed in another way. So a missing one is an error only when the "
    "live cluster shows that it is missing, or when the plan creates the cluster and has nothing else that could "
    "install it.",
    check,
    caused_by=("nodes-cannot-join",),
    concern=Concern.ADDON,
)
