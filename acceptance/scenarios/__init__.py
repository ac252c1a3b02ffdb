"""The scenarios of `make test-aws`, and the choice among them."""

from acceptance.scenarios import no_nodes, pdb_blocks_delete, tainted_nodes, uninitialized_nodes
from acceptance.scenarios.scenario import Scenario
from eksready.errors import InputError

__all__ = ["VARIABLE", "Scenario", "choose"]

VARIABLE = "TEST_AWS_SCENARIOS"

# In the order of a cluster's life: nodes join, are initialized, take pods, and are drained.
_STAGED = (no_nodes.SCENARIO, uninitialized_nodes.SCENARIO, tainted_nodes.SCENARIO, pdb_blocks_delete.SCENARIO)
_UNSTAGED = {"karpenter-uninitialized": "it strikes at random and has no known cause, so it cannot be staged"}


def choose(text: str) -> tuple[list[Scenario], dict[str, str]]:
    """The scenarios to play, and why any other is not. With no names, all are chosen."""
    names, known = text.replace(",", " ").split(), [each.name for each in _STAGED]
    for name in names:
        if name in _UNSTAGED:
            raise InputError(f"{name} cannot be run: {_UNSTAGED[name]}.")
        if name not in known:
            raise InputError(f"There is no scenario named {name}. Set {VARIABLE} to any of {', '.join(known)}.")
    return [each for each in _STAGED if each.name in (names or known)], {} if names else _UNSTAGED
