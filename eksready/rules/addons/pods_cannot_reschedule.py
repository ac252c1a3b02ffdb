from collections.abc import Iterator

from eksready.analysis.restart import rescheduling, system_pods
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, NotChecked, Proved, Severity
from eksready.model.unknown import Unknown
from eksready.model.wording import some
from eksready.rules import placement_fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "pods-cannot-reschedule"


def check(cluster: Cluster) -> Iterator[Result]:
    if not cluster.seen.looks_ahead or isinstance(cluster.seen.nodes, Unknown):
        return
    answer = rescheduling.on_present_nodes(cluster)
    for refusal in answer.refusals.values():
        names = some((each.workload.name for each in refusal.workloads), 5)
        yield Finding(
            NAME,
            Severity.WARNING,
            system_pods.subject_of(cluster, refusal.workloads),
            f"No node would take the pods of {names} again. They run now, and will stay Pending once they are "
            "evicted, deleted or updated.",
            (f"they run on {some(refusal.nodes, 3)}: {'; '.join(refusal.mismatch.reasons)}",),
            placement_fixes.for_present_nodes(cluster, refusal),
        )
    yield from (NotChecked(NAME, address, reason) for address, reason in answer.unknowns.items())
    if answer.is_yes and system_pods.were_all_read(cluster):
        yield Proved(NAME, "No taint, cordon or selector keeps a system Deployment from being placed again.")


RULE = Rule(
    NAME,
    "A system pod runs, and no node would take it again.",
    "The scheduler looks at NoSchedule taints, cordons and labels only when it places a pod, so a later change to "
    "them shows when the pod is next created. Only `doctor` looks for this, and it is a warning.\n\n"
    "The rule covers the add-ons and the Helm releases that the cluster depends on. It also covers CoreDNS, the "
    "autoscalers and well-known controllers, however they were installed. A node that a running autoscaler would add "
    "counts as a place for a pod, except for that autoscaler's own pods.",
    check,
    concern=Concern.PLACEMENT,
)
