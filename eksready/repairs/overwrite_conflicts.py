"""Lets EKS overwrite the fields that someone else has set, after saving the objects that hold them."""

from collections.abc import Iterator
from functools import partial

from eksready.clients.connection import Connection
from eksready.model.addons import Addon
from eksready.repairs import update_addon
from eksready.repairs.action import Action
from eksready.repairs.conflicts import conflicts, save_conflicting_objects
from eksready.repairs.repair import ExistingAddon, Repair, Tier

NAME = "overwrite-conflicts"


def propose(subject: ExistingAddon) -> Iterator[Action]:
    addon = subject.addon
    if (found := conflicts(addon)) and addon.status and not addon.status.phase.endswith("ING"):
        fields = [match[0] for match in found]
        summary = f"let EKS overwrite {', '.join(fields)}"
        perform = partial(_overwrite, addon)
        yield update_addon.action(NAME, addon, summary, fields, [], perform)


def _overwrite(addon: Addon, connection: Connection) -> str:
    save_conflicting_objects(addon, connection)
    return update_addon.send(addon, None, "OVERWRITE", connection)


REPAIR = Repair(
    NAME,
    ExistingAddon,
    propose,
    tier=Tier.ADDON,
    permissions=update_addon.REPAIR.permissions,
    addresses=("configuration-conflict",),
    works_through=update_addon.NAME,
)
