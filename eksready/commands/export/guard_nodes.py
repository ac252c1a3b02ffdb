"""Makes a stack's guard nodes follow the module's caller rather than the stack's provider."""

import re
from typing import Any

from eksready.commands.export import access
from eksready.errors import InputError
from eksready.model.marks import is_guard_input
from eksready.sources.guard_input import VARIABLE

_SPEC = re.compile(r"\$\{jsonencode\((self\.input|local\.[\w-]+)\)\}")
_PREFIX = "eksready_address_prefix"

_VARIABLES = {
    **access.VARIABLES,
    "guard_module_address": {
        "description": "This module's address, such as module.eks, for the commands that the guard prints.",
        "type": "string",
        "default": "",
        "nullable": False,
    },
}
_LOCALS = {**access.LOCALS, _PREFIX: '${var.guard_module_address == "" ? "" : "${var.guard_module_address}."}'}


def rewire(body: dict[str, Any]) -> list[str]:
    """Changes ``body``, and returns what the caller now has to see to."""
    nodes = body.get("resource", {}).get("terraform_data", {}).values()
    specs = [(node, data) for node in nodes if (data := _spec_of(node, body.get("locals", {})))]
    if not specs:
        return []
    for section, added in (("variable", _VARIABLES), ("locals", _LOCALS)):
        if taken := added.keys() & body.setdefault(section, {}).keys():
            raise InputError(f"The stack defines {min(taken)}, a name that the module needs for the guard. Rename it.")
        body[section].update(added)
    notes = _access_notes([data.get("aws") or {} for _, data in specs])
    for node, data in specs:
        _rewire(node, data)
    return notes


def _access_notes(ways: list[dict[str, Any]]) -> list[str]:
    if any(each != ways[0] for each in ways):
        return [
            "The stack's clusters use different profiles or roles, and a module gives all of its guards the same "
            "guard_profile and guard_assume_role. Unless those reach every cluster, export a stack for each."
        ]
    if any(ways[0].values()):
        return ["Give the guard the profile and roles of your provider, in guard_profile and guard_assume_role."]
    return []


def _commands(node: dict[str, Any]) -> list[tuple[dict[str, Any], str]]:
    """Each ``local-exec`` that hands a spec to eksready, and the expression that gives the spec."""
    blocks = node.get("provisioner", [])
    commands = (block.get("local-exec", {}) for block in (blocks if isinstance(blocks, list) else [blocks]))
    return [(x, match[1]) for x in commands if (match := _SPEC.fullmatch(x.get("environment", {}).get(VARIABLE, "")))]


def _spec_of(node: dict[str, Any], locals_: dict[str, Any]) -> dict[str, Any] | None:
    named = (locals_.get(source.removeprefix("local.")) for _, source in _commands(node))
    return next((x for x in (node.get("input"), *named) if is_guard_input(x) and isinstance(x, dict)), None)


def _rewire(node: dict[str, Any], data: dict[str, Any]) -> None:
    # An input is kept in the state, so a role in it would show as a change whenever another role plans.
    data.pop("aws", None)
    for command, source in _commands(node):
        if command.get("when") == "destroy":
            _keep_access_in_state(node)
        else:
            command["environment"][VARIABLE] = f"${{jsonencode(merge({source}, {{aws = local.{access.LOCAL}}}))}}"
    for each in (*data.get("addons", ()), *data.get("releases", ())):
        if "address" in each:
            each["address"] = f"${{local.{_PREFIX}}}{each['address']}"


def _keep_access_in_state(node: dict[str, Any]) -> None:
    """A destroy-time provisioner can read nothing but its own resource, so it gets the access that created it."""
    node["input"]["aws"] = f"${{local.{access.LOCAL}}}"
    lifecycle = node.setdefault("lifecycle", {})
    if lifecycle.get("ignore_changes") != "all":
        lifecycle["ignore_changes"] = sorted({*lifecycle.get("ignore_changes", ()), "input.aws"})
