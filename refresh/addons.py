"""Add-on versions and the validating part of their schemas, from recorded replies of EKS.

The folder is laid out as docs/architecture.md says. There is one table of names, and two for each add-on, so that a
check reads only what it uses.
"""

import json
from pathlib import Path
from typing import Any

from eksready.analysis import json_schema
from eksready.catalogue.facts import Table
from eksready.catalogue.offers import Row, recorded_on
from eksready.catalogue.traits import version_key
from refresh import output

_SOURCE = "EKS's replies as recorded by github.com/plumdog/eks-addon-configuration (MIT; see NOTICE)"
_OWNERS = ("aws", "community")
_LONGEST_INLINE = 60


def tables(folder: Path, as_of: str | None = None) -> dict[str, Table]:
    """The replies have no date of their own. ``as_of`` can be left out only if they are those that ship already."""
    found = _tables(folder, as_of or recorded_on())
    if as_of is None and not all(output.is_current(name, table) for name, table in found.items()):
        raise ValueError("The replies differ from the shipped facts. Give their date: make facts AS_OF=YYYY-MM-DD")
    return found


def _tables(folder: Path, as_of: str) -> dict[str, Table]:
    found, names = {}, {}
    for path in sorted(folder.glob("addons/*/addon.json")):
        listing = json.loads(path.read_bytes())
        if listing["owner"] not in _OWNERS:
            continue
        name, nodes, rows = listing["addonName"], _Nodes(), {}
        # Oldest first, so that a new version adds nodes and renumbers none.
        for entry in sorted(listing["addonVersions"], key=lambda each: version_key(each["addonVersion"])):
            schema = path.with_name("configurations") / f"{entry['addonVersion']}.json"
            root = nodes.add(json.loads(schema.read_bytes())) if schema.exists() else None
            rows[entry["addonVersion"]] = _row(entry, root)
        names[name] = {
            "namespace": listing["defaultNamespace"],
            "requires_configuration": any(each["requiresConfiguration"] for each in listing["addonVersions"]),
        }
        found[f"versions/{name}"] = Table(as_of, _SOURCE, rows)
        found[f"schemas/{name}"] = Table(as_of, _SOURCE, nodes.by_number())
    if not names:
        raise ValueError(f"{folder} has no addons/NAME/addon.json")
    return {"addons": Table(as_of, _SOURCE, names), **found}


def _row(entry: dict[str, Any], schema: int | None) -> Row:
    fits = sorted(entry["compatibilities"], key=lambda each: version_key(each["clusterVersion"]))
    return Row(
        kubernetes=" ".join(dict.fromkeys(each["clusterVersion"] for each in fits)),
        default_on=" ".join(each["clusterVersion"] for each in fits if each["defaultVersion"]),
        architectures=" ".join(sorted(entry["architecture"])),
        compute_types=" ".join(sorted(entry["computeTypes"])),
        schema=schema,
    )


class _Nodes:
    """The schemas of all of an add-on's versions, with each part that they share stored once."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def add(self, root: dict[str, Any]) -> int:
        return self._number(self._reduced(root, root))

    def by_number(self) -> dict[str, Any]:
        return {str(number): json.loads(text) for text, number in self._numbers.items()}

    def _number(self, node: object) -> int:
        return self._numbers.setdefault(json.dumps(node, sort_keys=True), len(self._numbers))

    def _part(self, schema: Any, root: dict[str, Any]) -> Any:
        node = self._reduced(schema, root)
        return node if len(json.dumps(node)) <= _LONGEST_INLINE else {"$ref": f"#/$defs/{self._number(node)}"}

    def _reduced(self, schema: Any, root: dict[str, Any]) -> Any:
        """Only the keywords that validate, with the schema's own references resolved."""
        if isinstance(schema, bool):
            return schema
        if unsupported := json_schema.UNSUPPORTED & schema.keys():
            raise ValueError(f"eksready/analysis/json_schema.py has to learn {', '.join(sorted(unsupported))}")
        target = self._reduced(json_schema.resolved(schema["$ref"], root), root) if "$ref" in schema else {}
        if "$ref" in schema and json_schema.ignores_siblings(root):
            return target
        node: dict[str, Any] = {}
        for key, value in sorted(schema.items()):
            if key in json_schema.BY_NAME:
                node[key] = {x: y if isinstance(y, list) else self._part(y, root) for x, y in sorted(value.items())}
            elif key in json_schema.NESTING:
                many = isinstance(value, list)
                node[key] = [self._part(each, root) for each in value] if many else self._part(value, root)
            elif key in json_schema.ASSERTING:
                node[key] = value
        if isinstance(target, dict) and all(target.get(key) == value for key, value in node.items()):
            return target
        return {"allOf": [target, node]} if "$ref" in schema else node
