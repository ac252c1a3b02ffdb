from collections.abc import Iterator

from eksready.analysis import commands, installations, stale_pods
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.fixes import instruct
from eksready.model.wording import some
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "pods-need-restart"


def check(cluster: Cluster) -> Iterator[Result]:
    for addon in installations.with_known_pods(cluster):
        for stale in () if not addon.applied else stale_pods.created_too_early(cluster, addon):
            words = ("rollout", "restart", stale.workload.kind.lower(), stale.workload.name)
            restart = commands.kubectl(cluster, *words, namespace=stale.workload.pod.namespace)
            how = fixes.heal(cluster) if isinstance(addon, Addon) else f"`{restart}`"
            yield Finding(
                NAME,
                Severity.ERROR,
                addon.address,
                f"{addon.name} has pods {stale.why}, and they will not recover.",
                (f"{stale.workload}: {some(pod.name for pod in stale.pods)}",),
                instruct("delete those pods, so that they are created again: ", how),
            )


RULE = Rule(
    NAME,
    "An add-on's pods are older than their Fargate profile or their IAM identity.",
    "A pod is assigned to Fargate, and is given its AWS credentials, only when it is created. A pod that is older "
    "than its Fargate profile stays Pending, and one that is older than its identity keeps crashing. `eksready heal` "
    "replaces such pods of an add-on.",
    check,
    needs_kubernetes=True,
    concern=Concern.POD_CREATION,
)
