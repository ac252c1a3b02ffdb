from collections.abc import Iterator

from eksready.analysis import webhooks
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding
from eksready.rules import health_codes
from eksready.rules.rule import Concern, Result, Rule

NAME = "addon-health-issue"

_ELSEWHERE = (health_codes.TOO_FEW_REPLICAS, health_codes.CONFLICT)


def check(cluster: Cluster) -> Iterator[Result]:
    for addon in cluster.addons:
        status = addon.status
        if status is None or not addon.applied or status.phase == "DELETING":
            continue
        for issue in status.issues:
            if issue.code not in _ELSEWHERE and not webhooks.refusal_in(issue.message):
                meaning = health_codes.meaning_of(issue.code)
                severity = health_codes.severity_of(status, passes=meaning.passes)
                yield Finding(
                    NAME, severity, addon.address, meaning.what.format(addon.name), (f"EKS: {issue}",), meaning.fix
                )


RULE = Rule(
    NAME,
    "EKS reports why it cannot manage an add-on.",
    "This explains AccessDenied, AddonPermissionFailure, AddonSubscriptionNeeded, AdmissionRequestDenied, "
    "ClusterUnreachable, InternalFailure, K8sResourceNotFound and UnsupportedAddonModification. It is a warning while "
    "EKS is still trying. ConfigurationConflict is reported by configuration-conflict, a webhook's refusal by "
    "webhook-blocks, and InsufficientNumberOfReplicas by whichever rule finds what is wrong with the pods.",
    check,
    caused_by=("cluster-unhealthy", "prerequisite-not-ready", "identity-missing", "aws-unreachable", "port-closed"),
    concern=Concern.ADDON,
)
