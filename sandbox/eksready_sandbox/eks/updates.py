"""Reading updates."""

from eksready_sandbox.eks import addons, nodegroups
from eksready_sandbox.eks.call import Call
from eksready_sandbox.eks.errors import not_found
from eksready_sandbox.json_types import Json


def describe_update(call: Call) -> Json:
    if document := _updates(call).get(call["updateId"]):
        return {"update": document}
    raise not_found(f"No update found for ID: {call['updateId']}")


def list_updates(call: Call) -> Json:
    return call.page("updateIds", _updates(call))


def _updates(call: Call) -> dict[str, Json]:
    if call.get("addonName"):
        addons.named_addon(call)
    if call.get("nodegroupName"):
        nodegroups.named_nodegroup(call)
    owner = (call.get("nodegroupName"), call.get("addonName"))
    return {key: u.document for key, u in call.cluster.updates.items() if (u.nodegroup, u.addon) == owner}
