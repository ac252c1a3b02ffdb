"""Whether a new plan asks for anything that the approved one did not."""

import json
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from eksready.clients.terraform.events import invocation_name
from eksready.model.marks import GUARD_NODE, is_guard_input

Plan = Mapping[str, Any]

_HARMLESS = {"no-op", "read"}


def changes(plan: Plan) -> dict[str, Mapping[str, Any]]:
    """The resource changes that do something, by address."""
    return {
        each["address"] + (f" (deposed {each['deposed']})" if each.get("deposed") else ""): each
        for each in plan.get("resource_changes") or ()
        if not set(each["change"]["actions"]) <= _HARMLESS or each["change"].get("importing")
    }


def invocations(plan: Plan) -> dict[str, list[Mapping[str, Any]]]:
    """The runs of ``action`` blocks, by name. A trigger can list one action twice."""
    found: dict[str, list[Mapping[str, Any]]] = {}
    for each in plan.get("action_invocations") or ():
        trigger = each.get("lifecycle_action_trigger") or {}
        cause = trigger.get("triggering_resource_address", ""), trigger.get("action_trigger_event", "")
        found.setdefault(invocation_name(each["address"], *cause), []).append(each)
    return found


def has_ephemeral_variables(plan: Plan) -> bool:
    """A plan declares those without holding them, and its apply has to be given them again."""
    declared = ((plan.get("configuration") or {}).get("root_module") or {}).get("variables") or {}
    return bool(declared.keys() - (plan.get("variables") or {}).keys())


def same_variables(plan: Plan, folder: Path) -> str:
    """An option that gives another plan this one's variables, so that none is asked for again or read differently.

    ``folder`` must be private, since they may be secrets.
    """
    path = folder / "approved.tfvars.json"
    path.write_text(json.dumps({name: each.get("value") for name, each in (plan.get("variables") or {}).items()}))
    return f"-var-file={path}"


def is_guard_node(change: Mapping[str, Any]) -> bool:
    given = (change["change"].get("after") or {}).get("input")
    return change["type"] == "terraform_data" and (given == GUARD_NODE or is_guard_input(given))


def excess(approved: Plan, new: Plan, done: Collection[str], kept: Collection[str] = ()) -> Iterator[str]:
    """What the new plan does beyond the approved one. It names no values.

    Nothing is approved twice for the addresses and action runs that are ``done``. Those that are ``kept`` were to be
    created and have been untainted instead, so an update to the approved values is less than what was approved.
    """
    yield from _excess_changes(approved, new, done, kept)
    allowed = invocations(approved)
    for name, runs in invocations(new).items():
        earlier = allowed.get(name, [])
        if len(runs) > len(earlier):
            yield f"{name}: this action was not in the approved plan"
        elif name in done:
            yield f"{name}: this action would run again"
        elif not all(map(_same_invocation, earlier, runs)):
            yield f"{name}: its configuration differs from the approved plan"


def _same_invocation(approved: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    values = _marked({"after": new.get("config_values"), "after_unknown": new.get("config_unknown")})
    return not any(
        True for _ in _differences(approved.get("config_values"), approved.get("config_unknown"), values, ())
    )


def _excess_changes(approved: Plan, new: Plan, done: Collection[str], kept: Collection[str]) -> Iterator[str]:
    allowed = changes(approved)
    for address, each in changes(new).items():
        change, earlier = each["change"], allowed.get(address)
        verb = " and ".join(change["actions"])
        replaced = allowed.get(each["address"]) if each.get("deposed") else None
        if replaced and "delete" in replaced["change"]["actions"] and each["address"] in done:
            continue  # The second half of an approved create_before_destroy.
        if earlier is None or address in done:
            yield f"{address}: {verb} was not in the approved plan" if earlier is None else f"{address}: {verb} again"
            continue
        before, in_place = earlier["change"], address in kept and change["actions"] == ["update"]
        # An interrupt taints a guard node that was running, and replacing one only runs it again.
        if not (set(change["actions"]) <= set(before["actions"]) or in_place or is_guard_node(each)):
            yield f"{address}: {verb}, where {' and '.join(before['actions'])} was approved"
            continue
        old_values, new_values = before.get("after"), _marked(change)
        if in_place:
            # A resource that exists has {} or "" where a planned one has null.
            old_values, new_values = ({key: x for key, x in side.items() if x} for side in (old_values, new_values))
            if each["type"] == "helm_release" and "description" not in old_values:
                new_values.pop("description", None)  # An import gives it Helm's own.
        paths = () if new_values is None else _differences(old_values, before.get("after_unknown"), new_values, ())
        if names := sorted({str(path[0]) if path else "its values" for path in paths}):
            yield f"{address}: {', '.join(names)} differs from the approved plan"


def _marked(change: Mapping[str, Any]) -> Any:
    """The new values, with a stand-in for each unknown one, which the JSON writes as null or leaves out."""

    def mark(value: Any, unknown: Any) -> Any:
        if isinstance(value, Mapping) and isinstance(unknown, Mapping):
            return {key: mark(value.get(key), unknown.get(key)) for key in value.keys() | unknown.keys()}
        if isinstance(value, list) and isinstance(unknown, list) and len(value) == len(unknown):
            return [mark(item, flag) for item, flag in zip(value, unknown, strict=True)]
        return object() if unknown is True else value

    return mark(change.get("after"), change.get("after_unknown"))


def _differences(approved: Any, unknown: Any, new: Any, path: tuple[str | int, ...]) -> Iterator[tuple[str | int, ...]]:
    """A value that was unknown may now be anything. One that was known must be known, and the same."""
    if unknown is True:
        return
    if isinstance(approved, Mapping) and isinstance(new, Mapping):
        flags = unknown if isinstance(unknown, Mapping) else {}
        for key in approved.keys() | new.keys():
            yield from _differences(approved.get(key), flags.get(key), new.get(key), (*path, key))
    elif isinstance(approved, list) and isinstance(new, list) and len(approved) == len(new):
        flags_in_order = unknown if isinstance(unknown, list) and len(unknown) == len(new) else [None] * len(new)
        # Sets are written as lists, in an order that changes as their elements become known.
        unordered = any(map(_has_unknown, flags_in_order))
        spare = list(new)
        for index, (item, flag) in enumerate(zip(approved, flags_in_order, strict=True)):
            if not unordered:
                yield from _differences(item, flag, new[index], (*path, index))
            elif flag is not True:
                matches = (
                    at for at, other in enumerate(spare) if not any(True for _ in _differences(item, flag, other, path))
                )
                if (found := next(matches, None)) is None:
                    yield (*path, index)
                else:
                    del spare[found]
    elif approved != new:
        yield path


def _has_unknown(flags: Any) -> bool:
    if isinstance(flags, Mapping):
        return any(map(_has_unknown, flags.values()))
    return any(map(_has_unknown, flags)) if isinstance(flags, list) else flags is True
