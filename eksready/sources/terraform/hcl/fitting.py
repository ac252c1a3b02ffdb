"""Whether a change within a value would survive the type that the value is then given."""

from collections.abc import Sequence
from typing import Any

from eksready.sources.terraform.hcl.syntax import Call, Literal, Name, Node, ObjectOf


def has_path(value: Any, path: Sequence[object]) -> bool:
    """Whether something is there already, so that changing it changes no type. The path may end inside a string."""
    for step in path:
        if isinstance(value, dict) and isinstance(step, str):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int):
            value = value[step] if step < len(value) else None
        elif isinstance(step, str | int):
            return False
        else:
            break
    return value is not None


def takes(kind: Node, path: Sequence[object], is_new_entry: bool, in_collection: bool = False) -> bool:
    """An object drops an attribute that it does not declare, and the items of a ``map(any)`` must all be alike."""
    match kind:
        case Name(name="any"):
            return not in_collection
        case Call(name="optional"):
            return takes(kind.arguments[0], path, is_new_entry, in_collection)
        case Call(name="map" | "list" | "set", arguments=(item,)) if path:
            return takes(item, path[1:], is_new_entry, in_collection=True)
        case Call(name="object", arguments=(ObjectOf(items=items),)):
            attributes = {key.value: each for key, each in items if isinstance(key, Literal)}
            required = {x for x, each in attributes.items() if not (isinstance(each, Call) and each.name == "optional")}
            if is_new_entry and required - set(path[:1]):
                return False
            return not path or (path[0] in attributes and takes(attributes[path[0]], path[1:], False, in_collection))
    return True
