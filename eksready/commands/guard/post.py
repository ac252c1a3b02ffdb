"""After Terraform is done with a wave: confirm its health, and make repairs last."""

from eksready.clock import format_duration
from eksready.errors import EksreadyError
from eksready.reconcile.context import Context
from eksready.reconcile.settling import Settler, statuses


def run(context: Context) -> None:
    """Returns when every add-on of the wave has stayed healthy, and raises otherwise."""
    outcome = Settler(context).run()
    if outcome.ill:
        waited = format_duration(outcome.waited)
        raise EksreadyError(f"Not healthy after {waited}: {statuses(outcome.ill)}. The next deploy checks again.")
    context.console.say(statuses(context.wave(outcome.cluster)))
