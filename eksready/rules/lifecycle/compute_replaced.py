from collections.abc import Iterator
from dataclasses import replace

from eksready.analysis.turnover import Compute, Turnover
from eksready.analysis.workloads import deployments_of
from eksready.model.addons import Addon
from eksready.model.changes import PlannedAction, creates, destroys
from eksready.model.cluster import Cluster
from eksready.model.compute import NodeGroup
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.fixes import AddBlock, Block, Fix, instruct
from eksready.model.scheduling import PodSpec
from eksready.model.unknown import Unknown, known_or
from eksready.model.wording import some
from eksready.rules.rule import Concern, Result, Rule

NAME = "compute-replaced"

_CREATE_FIRST = Block("lifecycle", {"create_before_destroy": True})


def check(cluster: Cluster) -> Iterator[Result]:
    transition = cluster.transition
    if destroys(cluster.change) or cluster.spec.auto_mode or not (transition.old_groups or transition.old_profiles):
        return
    for addon in _running(cluster):
        results = (_judge(cluster, addon, *pods) for pods in _pods(addon))
        yield from sorted(filter(None, results), key=lambda each: isinstance(each, NotChecked))[:1]


def _running(cluster: Cluster) -> Iterator[Addon]:
    """CoreDNS usually runs before it is an add-on, and where it never becomes one."""
    for addon in cluster.addons:
        is_new = addon.change is not None and addon.change.action is PlannedAction.CREATE
        if not is_new or (addon.name == "coredns" and cluster.spec.bootstraps_addons is not False):
            yield addon
    leaving = next((each for each in cluster.transition.departing if each.name == "coredns"), None)
    if cluster.addon("coredns") is None and (leaving is None or leaving.transition.preserved):
        yield leaving or Addon("coredns", address="")


def _pods(addon: Addon) -> Iterator[tuple[PodSpec, PodSpec]]:
    """The pod of each Deployment, as it is and as it will be."""
    planned = replace(
        addon,
        spec=replace(
            addon.spec, configuration=known_or(addon.spec.configuration, addon.transition.previous_configuration or {})
        ),
    )
    current = (
        replace(addon, spec=replace(addon.spec, configuration=addon.transition.previous_configuration or {}))
        if addon.change
        else planned
    )
    now = {each.name: each.pod for each in known_or(deployments_of(current), ())}
    yield from ((now.get(each.name, each.pod), each.pod) for each in known_or(deployments_of(planned), ()))


def _judge(cluster: Cluster, addon: Addon, now: PodSpec, then: PodSpec) -> Result | None:
    turnover = Turnover(cluster)
    lost, answers = turnover.lost(now), [turnover.keeps_a_place(pod) for pod in (now, then)]
    if not lost or any(each is True for each in answers):
        return None
    coming, subject = turnover.coming(then), addon.address or lost[0].address
    if turnover.is_handed_over(lost, coming) or not (coming or _is_stripped(cluster)):
        return None
    if any(isinstance(each, Unknown) for each in answers):
        doubt = f": {answers[1].reason}" if isinstance(answers[1], Unknown) else ""
        return NotChecked(NAME, subject, f"{_titles(lost)} will go, and what stays may not take {addon.name}{doubt}")
    replaced = [each for each in lost if creates(each.change)]
    deleted = [each for each in lost if not creates(each.change)]
    evidence = [f"{_titles(replaced)}: destroyed first, and only then created again"] if replaced else []
    order = f"without waiting for {_titles(coming)}" if coming else "with nothing in its place"
    evidence += [f"{_titles(deleted)}: deleted {order}"] if deleted else []
    evidence += [f"no compute that stays takes its pods{_caveat(cluster)}"]
    if replaced:
        advice = f"give {replaced[0].address} a new name (or a name prefix), and create the new one first"
        fix: Fix = instruct(advice, AddBlock(_CREATE_FIRST, replaced[0].address))
    else:
        new = some(each.address for each in coming) or "other compute"
        fix = f"create {new} first, and remove the old compute in a second apply"
    message = f"{addon.name} will have nowhere to run until new compute is up."
    return Finding(NAME, Severity.WARNING, subject, message, tuple(evidence), fix)


def _is_stripped(cluster: Cluster) -> bool:
    """The plan keeps the cluster and deletes its last compute. In a live one, that is no-compute's."""
    return cluster.change is not None and not (cluster.status or cluster.node_groups or cluster.fargate_profiles)


def _caveat(cluster: Cluster) -> str:
    return f", but {cluster.unseen_compute}" if cluster.unseen_compute else ""


def _titles(compute: list[Compute]) -> str:
    return some(f"{'node group' if isinstance(x, NodeGroup) else 'Fargate profile'} {x.name}" for x in compute)


RULE = Rule(
    NAME,
    "The plan takes away all the compute that an add-on can use, before the new compute is up.",
    "By default, Terraform destroys a node group, an Auto Scaling group or a Fargate profile before it creates the "
    "replacement. It also does not hold back a deletion until an unrelated resource has been created. If no other "
    "compute takes an add-on's pods, the add-on is down in between, so this is a warning. CoreDNS is judged even "
    "where the plan has no add-on for it, by its default settings.\n\n"
    "The fix is usually `create_before_destroy` and a new name. Terraform extends that setting to everything that the "
    "group depends on, so an add-on that the group depends on can then no longer be replaced.",
    check,
    concern=Concern.CHANGE,
)
