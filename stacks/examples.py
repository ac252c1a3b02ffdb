"""Every stack by name. `python -m stacks.examples` synthesizes them all into cdktf.out."""

from collections.abc import Callable, Iterable

from stacks.auto_mode import AutoModeStack
from stacks.default import DefaultStack
from stacks.existing_cluster import ExistingClusterStack
from stacks.fargate import FargateStack
from stacks.fleet import FLEET, FleetStack
from stacks.ipv6 import Ipv6Stack
from stacks.library import App, TerraformStack
from stacks.minimal import MinimalStack
from stacks.private import PrivateStack
from stacks.production import ProductionStack

DEFAULT = "eksready"
STACKS: dict[str, Callable[[App, str], TerraformStack]] = {
    DEFAULT: DefaultStack,
    "minimal": MinimalStack,
    "production": ProductionStack,
    "fargate": FargateStack,
    "private": PrivateStack,
    "auto-mode": AutoModeStack,
    "ipv6": Ipv6Stack,
    "existing-cluster": ExistingClusterStack,
    **dict.fromkeys(FLEET, FleetStack),
}


def synthesize(names: Iterable[str]) -> None:
    """The name `fleet` stands for all of its members."""
    wanted = dict.fromkeys(each for name in names for each in (FLEET if name == "fleet" else [name]))
    if unknown := [name for name in wanted if name not in STACKS]:
        raise SystemExit(f"There is no stack named {unknown[0]}. Write fleet, or any of {', '.join(STACKS)}.")
    app = App()
    for name in wanted:
        STACKS[name](app, name)
    app.synth()


if __name__ == "__main__":
    synthesize(STACKS)
