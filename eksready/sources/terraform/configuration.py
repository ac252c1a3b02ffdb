"""A plan's ``configuration`` section: the blocks as written, with what each expression refers to.

It has no locals, no ``dynamic`` blocks and no operators. An expression is a constant or a list of references.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from eksready.sources.terraform.decoding import Document
from eksready.sources.terraform.resources import INDEX, Key, Resource, key_of, module_path
from eksready.sources.terraform.values import mapping, sequence

ModulePath = tuple[str, ...]

_REFERENCE = re.compile(rf"((?:data\.|ephemeral\.)?[^.\[]+)\.([^.\[]+)({INDEX})?(?:\.([^.\[]+))?")


class Reference(NamedTuple):
    kind: str
    """``var``, ``local``, ``module``, ``each``, ``count``, or a resource type."""
    name: str
    key: Key
    attribute: str

    @property
    def is_resource(self) -> bool:
        return self.kind not in ("var", "local", "module", "each", "count", "path", "terraform", "self")

    @property
    def block(self) -> str:
        return f"{self.kind}.{self.name}"


@lru_cache(maxsize=65536)
def _parse(text: str) -> Reference | None:
    match = _REFERENCE.match(text)
    return Reference(match[1], match[2], key_of(match[3]), match[4] or "") if match else None


def parsed(texts: object) -> Iterator[Reference]:
    """Terraform follows each reference with its prefixes, which would widen one output to a whole module."""
    previous = ""
    for text in sequence(texts):
        if isinstance(text, str):
            is_prefix = previous.startswith(text) and previous[len(text) : len(text) + 1] in (".", "[")
            if not is_prefix and (reference := _parse(text)):
                yield reference
            previous = text


def is_constant(expression: object) -> bool:
    """In a ``.tf.json`` file, a template has its own text as a constant value, beside its references."""
    return isinstance(expression, dict) and "constant_value" in expression and "references" not in expression


def references(*expressions: object) -> list[Reference]:
    """Of expressions, and of the blocks nested in them."""
    found: list[Reference] = []
    pending = list(expressions)
    while pending:
        expression = pending.pop()
        if isinstance(expression, list):
            pending += expression
        elif isinstance(expression, dict) and not is_constant(expression):
            if isinstance(expression.get("references"), list):
                found += parsed(expression["references"])
            else:
                pending += expression.values()
    return found


class Configuration:
    def __init__(self, document: Document) -> None:
        section = mapping(document.get("configuration"))
        self.providers = mapping(section.get("provider_config"))
        self.variables = mapping(document.get("variables"))
        self._root = mapping(section.get("root_module"))
        self._blocks: dict[ModulePath, dict[str, Document]] = {}

    def module(self, path: ModulePath) -> Document:
        return mapping(self.call(path).get("module")) if path else self._root

    def call(self, path: ModulePath) -> Document:
        """The ``module`` block that makes this module."""
        return mapping(mapping(self.module(path[:-1]).get("module_calls")).get(path[-1]))

    def blocks(self, path: ModulePath) -> dict[str, Document]:
        if path not in self._blocks:
            found = map(mapping, sequence(self.module(path).get("resources")))
            self._blocks[path] = {str(each.get("address")): each for each in found}
        return self._blocks[path]

    def block(self, resource: Resource) -> Document:
        """Empty if the plan does not have it."""
        return self.blocks(module_path(resource.scope)).get(resource.block, {})

    def guards(self, resource: Resource) -> list[str]:
        """The guard nodes of the constructs that its ``depends_on`` names."""
        edges = map(str, sequence(self.block(resource).get("depends_on")))
        return [each for each in edges if each.startswith("terraform_data.") and "_guard_" in each]

    def outputs(self, path: ModulePath) -> Document:
        return mapping(self.module(path).get("outputs"))


def argument(block: Document, name: str) -> object:
    """A dot in ``name`` leads into a nested block."""
    found: object = block.get("expressions")
    for part in name.split("."):
        found = mapping(found[0] if isinstance(found, list) and found else found).get(part)
    return found
