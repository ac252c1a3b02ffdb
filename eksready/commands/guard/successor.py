"""Before a managed node group is created: stop while its nodes could not join, or could not take the old ones' pods."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from eksready.analysis.groups import GROUP_LABEL
from eksready.clients.aws import if_present
from eksready.clients.kubernetes import KubernetesError
from eksready.errors import EksreadyError
from eksready.model import manifests
from eksready.model.compute import NAME_LABEL
from eksready.model.guard_input import Rollout
from eksready.model.manifests import Json
from eksready.model.wording import some
from eksready.reconcile.context import Context, poll_interval
from eksready.rules import fixes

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


def name_failed_group(context: Context, name: str) -> None:
    """It may hold the very quota or addresses that its successor needs."""
    arguments = ("delete-nodegroup", "--cluster-name", context.connection.name, "--nodegroup-name", name)
    context.console.say(
        f"node group {name} is CREATE_FAILED, and keeps its instances until its successor is ACTIVE. "
        f"To free them first: {fixes.aws_eks(context.spec.cluster_arn, *arguments)}"
    )


def await_addons(context: Context, name: str) -> None:
    """Terraform has no edge from a group to the add-ons that its nodes need, so it would go on if one had failed."""
    started = context.clock.now()
    while lacking := {x: status for x in context.spec.node_addons if (status := _status(context, x)) not in _USABLE}:
        now = context.clock.now()
        if not context.enforcing or "CREATE_FAILED" in lacking.values() or now - started >= _PATIENCE:
            states = ", ".join(f"{addon} is {status}" for addon, status in lacking.items())
            raise EksreadyError(
                f"{states}, so new nodes would not work. Stopped before creating node group {name}. "
                "Mend what Terraform reports of that add-on, and deploy again."
            )
        context.clock.sleep(poll_interval(started, now))


def _status(context: Context, addon: str) -> str:
    eks, cluster = context.connection.aws.eks, context.connection.name
    reply = if_present(lambda: eks.describe_addon(clusterName=cluster, addonName=addon))
    return reply["addon"]["status"] if reply else "missing"


def require_movable_pods(context: Context, old_name: str, wanted: Rollout) -> None:
    """The new group has another name in EKS, so a pod that asks for the old name would never run again."""
    try:
        found = context.connection.kubernetes.read("Pod", lambda pod: _tied_to(old_name, pod))
    except KubernetesError as error:
        context.console.say(f"{error}: pods that select node group {old_name} by its name were not looked for")
        return
    if pods := sorted(filter(None, found)):
        raise EksreadyError(
            f"Node group {wanted.group} is to be replaced by one with another name in EKS, and these pods select "
            f"{GROUP_LABEL}={old_name}: {some(pods, _SHOWN)}. Stopped before the rollout, so no node was "
            f"replaced. Have them select {NAME_LABEL}={wanted.group} in a deploy of its own, or give the group "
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
