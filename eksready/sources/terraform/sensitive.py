"""The variables and arguments that a plan marks sensitive, among those that a cluster can show again."""

from collections.abc import Iterator, Mapping
from typing import Any

from eksready.model.secrets import strings_in
from eksready.model.unknown import known_or
from eksready.model.values import Values, mapping
from eksready.sources.terraform import release_values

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
        elif each["type"] == "helm_release":
            for side in ("before", "after"):
                yield from _of_release(mapping(each["change"].get(side)), each["change"].get(f"{side}_sensitive"))


def _of_release(release: Mapping[str, Any], marks: Any) -> set[str]:
    """One secret marks a whole document of values, so all of its strings count, but for the release's own names."""
    marks = marks if isinstance(marks, Mapping) else dict.fromkeys(release, marks)
    documents = _marked(release.get("values"), marks.get("values"))
    found = {x for text in documents for x in strings_in(known_or(release_values.document_in(text), text))}
    for name in ("set", "set_list", "set_sensitive"):
        entries = Values(release.get(name), None, name == "set_sensitive" or marks.get(name))
        values = (each["value"] for each in known_or(entries.blocks(), []))
        found.update(strings_in([each.raw for each in values if each.is_sensitive]))
    found.update(strings_in(release.get("repository_password")))
    return found - {release.get(name) for name in ("name", "namespace", "chart")}


def _marked(value: Any, marks: Any) -> Iterator[str]:
    if marks is True:
        yield from strings_in(value)
    elif isinstance(marks, Mapping) and isinstance(value, Mapping):
        for key in marks.keys() - {_VALUES}:
            yield from _marked(value.get(key), marks[key])
    elif isinstance(marks, list) and isinstance(value, list):
        for item, mark in zip(value, marks, strict=False):
            yield from _marked(item, mark)
