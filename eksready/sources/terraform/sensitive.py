"""The variables and arguments that a plan marks sensitive, among those that a cluster can show again."""

from collections.abc import Iterator, Mapping
from typing import Any

from eksready.model.secrets import strings_in

# Labels and taints reach nodes through these.
_KINDS = ("aws_eks_", "aws_launch_template", "aws_autoscaling_group")
# This one is a document, and is marked on its add-on.
_VALUES = "configuration_values"


def values_in(plan: Mapping[str, Any]) -> Iterator[str]:
    declared = ((plan.get("configuration") or {}).get("root_module") or {}).get("variables") or {}
    for name, variable in (plan.get("variables") or {}).items():
        if (declared.get(name) or {}).get("sensitive"):
            yield from strings_in(variable.get("value"))
    for each in plan.get("resource_changes") or ():
        if each["type"].startswith(_KINDS):
            for side in ("before", "after"):
                yield from _marked(each["change"].get(side), each["change"].get(f"{side}_sensitive"))


def _marked(value: Any, marks: Any) -> Iterator[str]:
    if marks is True:
        yield from strings_in(value)
    elif isinstance(marks, Mapping) and isinstance(value, Mapping):
        for key in marks.keys() - {_VALUES}:
            yield from _marked(value.get(key), marks[key])
    elif isinstance(marks, list) and isinstance(value, list):
        for item, mark in zip(value, marks, strict=False):
            yield from _marked(item, mark)
