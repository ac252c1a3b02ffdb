from collections.abc import Iterator

from eksready.analysis import commands, webhooks
from eksready.catalogue import traits_of
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding
from eksready.model.fixes import Fix, instruct
from eksready.rules import addon_commands, health_codes
from eksready.rules.rule import Concern, Result, Rule

NAME = "addon-health-issue"

_ELSEWHERE = (health_codes.TOO_FEW_REPLICAS, health_codes.CONFLICT)
_OF_THE_CLUSTER = ("AccessDenied", "ClusterUnreachable")


def check(cluster: Cluster) -> Iterator[Result]:
    for addon in cluster.addons:
        status = addon.status
        if status is None or not addon.applied or status.phase == "DELETING":
            continue
        for issue in status.issues:
            if issue.code not in _ELSEWHERE and not webhooks.refusal_in(issue.message):
                meaning = health_codes.meaning_of(issue.code)
                severity = health_codes.severity_of(status, passes=meaning.passes)
                message, fix = meaning.what.format(addon.name), _fix(cluster, addon, issue.code, meaning.fix)
                cause = issue.code if issue.code in _OF_THE_CLUSTER else ""
                yield Finding(NAME, severity, addon.address, message, (f"EKS: {issue}",), fix, cause=cause)


def _fix(cluster: Cluster, addon: Addon, code: str, advice: str) -> Fix:
    if not commands.gives_commands(cluster):
        return advice
    if code == "AccessDenied":
        ask = ("auth", "can-i", "--list", "--as", "eks:addon-manager")
        namespace = addon.spec.namespace or traits_of(addon).namespace
        return instruct(f"{advice}. See what it may do", commands.kubectl(cluster, *ask, namespace=namespace))
    if code == "AddonPermissionFailure":
        advice = "give it a role with the policies that EKS recommends (in code: its pod_identity_association)"
        return instruct(advice, addon_commands.describe_configuration(cluster, addon, "podIdentityConfiguration"))
    if code == "AddonSubscriptionNeeded":
        which = ("--addon-name", addon.name, "--query", "addons[].marketplaceInformation")
        return instruct(
            f"{advice}. See its page", commands.aws(cluster.region, "eks", "describe-addon-versions", *which)
        )
    if code == "AdmissionRequestDenied":
        return instruct(f"{advice}. See which there are", addon_commands.admission_policies(cluster))
    if code == "ClusterUnreachable":
        return instruct(advice, addon_commands.cluster_health(cluster))
    if code in ("InternalFailure", "K8sResourceNotFound") and not addon.phase.endswith("ING"):
        return instruct(f"{advice}. This update keeps its version and values", addon_commands.update(cluster, addon))
    return instruct(f"{advice}. See the objects that EKS names", addon_commands.health(cluster, addon))


RULE = Rule(
    NAME,
    "EKS reports why it cannot manage an add-on.",
    "The finding says what one of EKS's health codes means, and what to do about it. It covers AccessDenied, "
    "AddonPermissionFailure, AddonSubscriptionNeeded, AdmissionRequestDenied, ClusterUnreachable, InternalFailure, "
    "K8sResourceNotFound and UnsupportedAddonModification. It is an error once the add-on has failed, or is DEGRADED "
    "for a cause that will not pass by itself. Otherwise it is a warning.\n\n"
    "Other rules report the remaining issues. configuration-conflict reports ConfigurationConflict, and "
    "webhook-blocks reports a refusal by a webhook. InsufficientNumberOfReplicas is reported by whichever rule finds "
    "what is wrong with the pods.",
    check,
    caused_by=("cluster-unhealthy", "prerequisite-not-ready", "identity-missing", "aws-unreachable", "port-closed"),
    concern=Concern.ADDON,
)
