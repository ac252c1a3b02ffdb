"""Before a managed node group is created: stop while its nodes could not join, or could not take the old ones' pods."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from eksready.analysis.commands import aws_eks
from eksready.analysis.groups import GROUP_LABEL
from eksready.clients.aws import if_present
from eksready.clients.kubernetes import KubernetesError
from eksready.errors import EksreadyError
from eksready.model import manifests
from eksready.model.compute import NAME_LABEL
from eksready.model.guard_input import Rollout
from eksready.model.manifests import Json
from eksready.model.wording import some
from eksready.reconcile.live_cluster import LiveCluster
from eksready.reconcile.polling import poll
from eksready.reports.wrapping import CODE_INDENT

# The provider retries CreateAddon for two minutes while IAM catches up. An add-on with no nodes is ACTIVE in seconds.
_PATIENCE = timedelta(minutes=2, seconds=30)
_USABLE = ("ACTIVE", "DEGRADED", "UPDATING", "UPDATE_FAILED")
_SHOWN = 3


def is_replaced(group: Mapping[str, Any], wanted: Rollout) -> bool:
    """The order of instance types counts to the provider, and that of subnets does not."""
    return any(
        sorted(value) != sorted(group.get(key) or ()) if key == "subnets" else value != group.get(key)
        for key, value in wanted.shape.items()
    )


def name_failed_group(live: LiveCluster, name: str) -> None:
    """It may hold the very quota or addresses that its successor needs."""
    arguments = ("delete-nodegroup", "--cluster-name", live.connection.name, "--nodegroup-name", name)
    live.console.write(
        f"node group {name} is CREATE_FAILED, and keeps its instances until its successor is ACTIVE.\n"
        f"To free them first:\n{CODE_INDENT}{aws_eks(live.connection.arn, *arguments)}"
    )


def await_addons(live: LiveCluster, name: str, needed: Sequence[str]) -> None:
    """Terraform has no edge from a group to the add-ons that its nodes need, so it would go on if one had failed."""

    def look() -> dict[str, str]:
        return {each: status for each in needed if (status := _status(live, each)) not in _USABLE}

    for lacking, waited in poll(look, live.connection.clock, live.console):
        if not lacking:
            return
        if not live.enforcing or "CREATE_FAILED" in lacking.values() or waited >= _PATIENCE:
            states = ", ".join(f"{addon} is {status}" for addon, status in lacking.items())
            raise EksreadyError(
                f"{states}, so new nodes would not work. Stopped before creating node group {name}.\n"
                "Mend what Terraform reports of that add-on, and deploy again."
            )


def _status(live: LiveCluster, addon: str) -> str:
    eks, cluster = live.connection.aws.eks, live.connection.name
    reply = if_present(lambda: eks.describe_addon(clusterName=cluster, addonName=addon))
    return reply["addon"]["status"] if reply else "missing"


def require_movable_pods(live: LiveCluster, old_name: str, wanted: Rollout) -> None:
    """The new group has another name in EKS, so a pod that asks for the old name would never run again."""
    try:
        found = live.connection.kubernetes.read("Pod", lambda pod: _tied_to(old_name, pod))
    except KubernetesError as error:
        live.console.say(f"{error}: pods that select node group {old_name} by its name were not looked for")
        return
    if pods := sorted(filter(None, found)):
        raise EksreadyError(
            f"Node group {wanted.group} is to be replaced by one with another name in EKS, and these pods select "
            f"{GROUP_LABEL}={old_name}: {some(pods, _SHOWN)}.\nStopped before the rollout, so no node was "
            f"replaced.\nHave them select {NAME_LABEL}={wanted.group} in a deploy of its own, or give the group "
            "force_update=True."
        )


def _tied_to(name: str, pod: Json) -> str:
    spec, metadata = pod["spec"], pod["metadata"]
    terms = manifests.required_affinity(spec.get("affinity"))
    only_there = bool(terms) and all(
        any(each.key == GROUP_LABEL and each.operator == "In" and each.values == (name,) for each in term)
        for term in terms
    )
    running = (pod.get("status") or {}).get("phase") not in ("Succeeded", "Failed")
    tied = running and (only_there or (spec.get("nodeSelector") or {}).get(GROUP_LABEL) == name)
    return f"{metadata['namespace']}/{metadata['name']}" if tied else ""
