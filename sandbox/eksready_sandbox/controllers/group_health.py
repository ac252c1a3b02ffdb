"""Why a managed node group does not have all its nodes."""

from collections.abc import Collection

from eksready_sandbox.aws.fleet import Group, Machine
from eksready_sandbox.controllers.context import Context
from eksready_sandbox.json_types import Json
from eksready_sandbox.kube.objects import is_ready, taints_of


def shortfall(context: Context, group: Group, ignoring: Collection[str] = ()) -> Json | None:
    """The health issue to report if a group does not have all its nodes Ready."""
    if group.failure:
        return launch_issue(group)
    machines = [machine for machine in group.machines if machine.id not in ignoring]
    if absent := [machine.id for machine in machines if context.node_of(machine) is None]:
        return health_issue("NodeCreationFailure", "Instances failed to join the kubernetes cluster", absent)
    if unhealthy := [machine.id for machine in machines if not _is_usable(context, machine)]:
        return health_issue("NodeCreationFailure", "Unhealthy nodes in the kubernetes cluster", unhealthy)
    return None


def _is_usable(context: Context, machine: Machine) -> bool:
    # The not-ready taint outlasts the condition by a moment, which real time scales would hide.
    node = context.node_of(machine)
    return (
        node is not None and is_ready(node) and all(t["key"] != "node.kubernetes.io/not-ready" for t in taints_of(node))
    )


def launch_issue(group: Group) -> Json:
    return health_issue("AsgInstanceLaunchFailures", group.failure or "", [group.name])


def health_issue(code: str, message: str, resources: list[str]) -> Json:
    return {"code": code, "message": message, "resourceIds": resources}
