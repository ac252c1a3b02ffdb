"""What EKS offered of each AWS and community add-on when the shipped facts were recorded."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from eksready.catalogue import facts
from eksready.model.offers import Offer


class Row(NamedTuple):
    """A version as its add-on's table stores it. Each text is a list, with spaces between the items."""

    kubernetes: str
    default_on: str
    architectures: str
    compute_types: str
    schema: int | None
    """The number of its root in the add-on's table of schemas."""


@cache
def namespaces() -> Mapping[str, str]:
    """The default namespace of each add-on, by its name."""
    return {name: row["namespace"] for name, row in facts.table("addons").rows.items()}


def requires_configuration(name: str) -> bool:
    """Whether EKS says so of some version."""
    return name in namespaces() and facts.table("addons").rows[name]["requires_configuration"]


def recorded_on() -> str:
    return facts.table("addons").as_of


def offer(name: str) -> Offer | None:
    """Without schemas, which ``schema`` reads when one is needed."""
    return _offer(name) if name in namespaces() else None


def schema(name: str, version: str) -> Mapping[str, Any] | None:
    row = facts.table(f"versions/{name}").rows.get(version) if name in namespaces() else None
    if row is None or (root := Row(*row).schema) is None:
        return None
    return {"$ref": f"#/$defs/{root}", "$defs": facts.table(f"schemas/{name}").rows}


@cache
def _offer(name: str) -> Offer:
    rows = {version: Row(*row) for version, row in facts.table(f"versions/{name}").rows.items()}
    return Offer(
        versions={version: _items(row.kubernetes) for version, row in rows.items()},
        defaults={each: version for version, row in rows.items() for each in _items(row.default_on)},
        architectures={version: _items(row.architectures) for version, row in rows.items()},
        compute_types={version: _items(row.compute_types) for version, row in rows.items()},
        as_of=recorded_on(),
    )


@cache
def _items(text: str) -> tuple[str, ...]:
    return tuple(text.split())
