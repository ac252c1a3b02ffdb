from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from eksready.analysis import health, installations
from eksready.analysis.answers import Barrier
from eksready.analysis.trust import pods, restarts
from eksready.catalogue import traits_of
from eksready.model.changes import PlannedAction, creates
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, NotChecked, Proved, Severity
from eksready.model.fixes import together
from eksready.model.installations import Installation
from eksready.model.releases import Matter, Release
from eksready.model.unknown import Unknown
from eksready.model.wording import some
from eksready.rules.rule import Concern, Result, Rule

NAME = "identity-missing"

_TRIGGER = "its pods fail when they restart, or when the credentials that they hold expire"


def check(cluster: Cluster) -> Iterator[Result]:
    # Pods that are well may all lack one thing, such as the OIDC provider or the agent.
    threatened: dict[str, list[tuple[Installation, Barrier]]] = defaultdict(list)
    proved = []
    for addon in (*installations.at_stake(cluster, Matter.IDENTITY), *installations.other_controllers(cluster)):
        is_well = pods.is_well(cluster, addon)
        answer = restarts.of_next_pods(cluster, addon) if is_well else pods.of_pods(cluster, addon)
        if isinstance(answer, Unknown):
            yield NotChecked(NAME, addon.address, answer.reason)
        elif isinstance(answer, Barrier) and is_well:
            threatened[answer.cause].append((addon, answer))
        elif isinstance(answer, Barrier):
            # Nodes are not Ready without the CNI.
            affected = frozenset({cluster.address}) if addon.name == "vpc-cni" else None
            yield replace(_finding(cluster, addon, answer), affects=affected)
        elif restarts.is_proved(cluster, addon):
            proved.append(addon.name)
    yield from map(_foretold, threatened.values())
    if proved:
        yield Proved(NAME, f"IAM would give new pods of {some(dict.fromkeys(proved))} the rights that they need.")


def _foretold(found: list[tuple[Installation, Barrier]]) -> Finding:
    (first, barrier), names = found[0], some(each.name for each, _ in found)
    outcome = "may not" if barrier.doubt else "will not"
    message = f"When the pods of {names} next start, or their credentials expire, they {outcome} be able to call AWS."
    evidence = (barrier.cause, *([f"this is not certain: {barrier.doubt}"] if barrier.doubt else []))
    return Finding(NAME, Severity.WARNING, first.address, message, evidence, together(x.fix for _, x in found))


def _finding(cluster: Cluster, addon: Installation, barrier: Barrier) -> Finding:
    def finding(severity: Severity, words: str, *more: str) -> Finding:
        evidence = (barrier.cause, *filter(None, more))
        return Finding(NAME, severity, addon.address, f"{addon.name} {words}.", evidence, barrier.fix)

    running = addon.status if addon.applied else None
    sick = health.unhealthy_workloads(running) if running else ()
    if any(pod.waiting == "CrashLoopBackOff" for workload in sick for pod in workload.pods):
        return finding(Severity.ERROR, "cannot call AWS, and its pods are crashing")
    if doubt := barrier.doubt or (addon.spec.doubt if isinstance(addon, Release) and not running else ""):
        return finding(Severity.WARNING, "may not be able to call AWS", f"this is not certain: {doubt}")
    if running and health.pods_are_healthy(running):
        return finding(Severity.WARNING, "runs, but will not be able to call AWS", _TRIGGER)
    # Others may start, and serve some purpose, without a role.
    if traits_of(addon).useless_without_identity:
        # While its pods have yet to start, Terraform may still be making what is missing.
        if running and pods.may_lack_credentials(addon):
            return finding(Severity.ERROR, "cannot call AWS")
        if not running and _has_no_other_way(cluster, addon):
            return finding(Severity.ERROR, "will not be able to call AWS")
    return finding(Severity.WARNING, "may not be able to call AWS")


def _has_no_other_way(cluster: Cluster, addon: Installation) -> bool:
    """An add-on that exists, and that no plan changes, may have an association from elsewhere, which would win."""
    if addon.change is None:
        return addon.status is None
    return addon.change.action is not PlannedAction.KEEP or creates(cluster.change)


RULE = Rule(
    NAME,
    "An add-on that calls AWS has no identity that lets it.",
    "For an add-on with a role of its own, the rule checks that the role's trust policy admits its service account, "
    "by IRSA or by Pod Identity, and that the role has the policy that it needs. It also finds a role that is given "
    "to another service account. IRSA needs an OIDC provider for the cluster, and Pod Identity needs "
    "`eks-auth:AssumeRoleForPodIdentity` on the nodes' role.\n\n"
    "An add-on without a role of its own uses its node's. That role then needs the policy, and the node needs a "
    "metadata hop limit of 2, unless the pods are on the host network.\n\n"
    "It is an error if the pods are crashing. For the VPC CNI, the EBS driver, Karpenter and Cluster Autoscaler, "
    "which do nothing without AWS, it is also an error if the cause is proved and their pods are not running on "
    "credentials that they already hold. Otherwise it is a warning. `doctor` also asks whether healthy pods would get "
    "credentials at their next start, and so finds an association, an annotation or a Pod Identity agent that has "
    "been deleted.",
    check,
    concern=Concern.NODE_JOIN,
)
