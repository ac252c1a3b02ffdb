"""Has Terraform untaint an add-on, so that the next apply keeps it.

That changes one flag, which ``terraform taint`` sets again. So no copy of the state, or of its secrets, is kept.
"""

from collections.abc import Iterator
from functools import partial

from eksready.clients.connection import Connection
from eksready.repairs.action import Action, OvertakenError
from eksready.repairs.repair import Repair, TaintedAddon
from eksready.sources.terraform import state

NAME = "untaint"


def propose(addon: TaintedAddon) -> Iterator[Action]:
    summary = f"keep it, since {addon.why}"
    yield Action(NAME, addon.name, addon.address, summary, "tainted", "", partial(_untaint, addon))


def _untaint(addon: TaintedAddon, _connection: Connection) -> None:
    address = addon.moves_from or addon.address
    if not any(each.address == address and each.tainted for each in state.pull(addon.terraform).addons):
        raise OvertakenError
    addon.terraform.capture("untaint", "-no-color", *addon.lock_options, address)


# Terraform takes the state's lock for it, so it cannot cross a run that is waiting.
REPAIR = Repair(
    NAME, TaintedAddon, propose, on_by_default=True, safe_while_terraform_waits=True, addresses=("addon-replaced",)
)
