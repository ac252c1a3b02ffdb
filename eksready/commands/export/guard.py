"""The guard as a Terraform module: the HCL in ``guard_module/``, and the facts that it takes from this release."""

from dataclasses import asdict
from importlib import resources
from typing import Any

from eksready.catalogue import CATALOGUE, CHARTS, AddonTraits
from eksready.commands.export import access
from eksready.commands.export.files import File, json_file
from eksready.commands.export.module import Module
from eksready.commands.guard.command import ENVIRONMENT, STEPS, shell_command
from eksready.model.configuration import merge, nest
from eksready.model.marks import GUARD_NODE
from eksready.model.timeouts import Deadlines, deadlines_of, release_deadlines_of
from eksready.repairs import registry
from eksready.sources import guard_input


def module() -> Module:
    folder = resources.files(__package__) / "guard_module"
    files = {each.name: File(each.read_bytes()) for each in folder.iterdir() if each.name.endswith(".tf")}
    generated = {
        "//": "Written by eksready export --guard-module, from eksready's add-on catalogue.",
        "variable": access.VARIABLES,
        "locals": {
            **access.LOCALS,
            "schema_version": guard_input.SCHEMA_VERSION,
            "node_input": GUARD_NODE,
            "command_environment": ENVIRONMENT,
            "commands": {step: shell_command(step) for step in STEPS},
            "repair_names": list(registry.declared()),
            "scheduling_keys": {name: _scheduling_keys(traits) for name, traits in CATALOGUE.items()},
            "chart_scheduling_keys": {name: _scheduling_keys(traits) for name, traits in CHARTS.items()},
            "default_seconds": _seconds(deadlines_of()),
            "default_release_seconds": _seconds(release_deadlines_of()),
            "addon_seconds": {name: _seconds(deadlines_of(x.timeouts)) for name, x in CATALOGUE.items() if x.timeouts},
        },
    }
    return Module({**files, "generated.tf.json": json_file(generated)})


def _scheduling_keys(traits: AddonTraits) -> dict[str, Any]:
    """The shape of the configuration, with ``true`` at each value that the guard may see."""
    tree: dict[str, Any] = {}
    for workload in traits.workloads:
        keys = dict.fromkeys(workload.scheduling_keys, True)
        tree = merge(tree, nest(workload.prefix, keys) if workload.prefix else keys)
        tree |= dict.fromkeys(workload.fargate_values, True)
    return tree


def _seconds(deadlines: Deadlines) -> dict[str, int]:
    return {name: round(value.total_seconds()) for name, value in asdict(deadlines).items()}
