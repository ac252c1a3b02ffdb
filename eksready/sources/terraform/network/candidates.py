"""The IDs that a value may hold, from the references in its expression or from its value in the code.

``Tracer`` finds resources. Here the attribute matters too: a VPC gives three other IDs, and a subnet gives its VPC's.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from eksready.frozen import frozen
from eksready.model.expressions import Expression
from eksready.model.references import Key, Reference
from eksready.sources.terraform.configuration import references
from eksready.sources.terraform.network.kinds import Kind
from eksready.sources.terraform.origins import Origin
from eksready.sources.terraform.resources import Resource
from eksready.sources.terraform.tracing import Step, Tracer


@frozen(eq=False)
class Candidates:
    """Thousands of instances may have the same thousands of keys. They share one tuple, and so what follows from it."""

    keys: tuple[str, ...] = ()
    exact: bool = True
    """The value holds each of them."""
    hidden: bool = False
    """It passes through code that is not shown."""
    foreign: str = ""
    """What else it may take an ID from."""
    may_omit_known: bool = False
    """It was found by references, which do not show the IDs that are written out in a list."""

    @property
    def is_empty(self) -> bool:
        return not (self.keys or self.hidden or self.foreign)

    def loosely(self) -> "Candidates":
        return Candidates(self.keys, False, self.hidden, self.foreign, self.may_omit_known) if self.exact else self


NONE = Candidates()
HIDDEN = Candidates(exact=False, hidden=True)
Naming = Callable[[Resource, str, Kind], Candidates]
"""Gives what an attribute of a resource holds. An empty name stands for any of its attributes."""


class Joiner:
    """The same tuples give the same tuple."""

    def __init__(self) -> None:
        self._made: dict[tuple[int, ...], tuple[list[tuple[str, ...]], tuple[str, ...]]] = {}

    def keys(self, tuples: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
        parts = list({id(each): each for each in tuples if each}.values())
        if len(parts) < 2:
            return parts[0] if parts else ()
        if (mark := tuple(map(id, parts))) not in self._made:
            self._made[mark] = parts, tuple(dict.fromkeys(key for each in parts for key in each))
        return self._made[mark][1]

    def all(self, candidates: Iterable[Candidates]) -> Candidates:
        found = [each for each in candidates if each is not NONE]
        if len(found) < 2:
            return found[0] if found else NONE
        exact, hidden, foreign, may_omit_known = True, False, "", False
        for each in found:
            exact, hidden, foreign = exact and each.exact, hidden or each.hidden, foreign or each.foreign
            may_omit_known = may_omit_known or each.may_omit_known
        return Candidates(self.keys([each.keys for each in found]), exact, hidden, foreign, may_omit_known)


@dataclass
class Pairing:
    """Whether ``x[count.index]`` is taken for the instance of the same key, where both blocks have as many.

    It nearly always is, but a plan shows ``x[1 - count.index]`` and ``x[replace(each.key, "a", "b")]`` the same way.
    """

    is_allowed: bool = True
    was_used: bool = False


def uses_key(expression: Expression | None) -> bool:
    """Whether it may differ between the instances of its block."""
    return any(each.kind in ("each", "count") for each in references(expression))


class Walk:
    """Follows references. A plan shows no operators, so only a plain list of single resources is exact."""

    def __init__(self, tracer: Tracer, naming: Naming, joiner: Joiner, pairing: Pairing) -> None:
        self._tracer, self._naming, self._join, self._pairing = tracer, naming, joiner, pairing
        self._graph, self._resources = tracer.configuration.graph, tracer.resources
        self._steps: dict[tuple[object, ...], Candidates] = {}
        self._blocks: dict[tuple[int, str, Kind], Candidates] = {}

    def of(self, resource: Resource, expression: Expression, kind: Kind) -> Candidates:
        step = Step(resource.scope, self._tracer.configuration.block(resource), resource.key, expression)
        return self._join.all(self._parts(step, kind, resource))

    def count(self, resource: Resource, expression: Expression, kind: Kind) -> int:
        """How many of its references lead to an ID."""
        step = Step(resource.scope, self._tracer.configuration.block(resource), resource.key, expression)
        return sum(not each.is_empty for each in self._parts(step, kind, resource))

    def _step(self, step: Step, kind: Kind) -> Candidates:
        is_keyed = uses_key(step.expression) or step.expression is step.block.for_each
        mark = (step.scope, step.expression, step.key if is_keyed else None, kind)
        if mark not in self._steps:
            self._steps[mark] = HIDDEN  # Code that does not match may have a cycle.
            self._steps[mark] = self._join.all(self._parts(step, kind, None))
        return self._steps[mark]

    def _parts(self, step: Step, kind: Kind, resource: Resource | None) -> Iterator[Candidates]:
        used = references(step.expression)
        key = self._index(step, used)
        for reference in used:
            if reference.is_resource:
                yield self._instances(step, reference, key, kind, resource)
            elif reference.kind == "count" or reference[:2] == ("each", "key"):
                yield NONE if key is not None else NONE.loosely()
            else:
                index = key if reference.key is None and isinstance(key, str) else reference.key
                found = self._tracer.definitions(reference, step, index)
                # It may take one item of a list, or choose by this value.
                yield self._join.all(HIDDEN if isinstance(x, Origin) else self._step(x, kind) for x in found).loosely()

    def _index(self, step: Step, used: tuple[Reference, ...]) -> Key:
        """The instance's key, if it indexes the one block that the expression names, and nothing else takes part."""
        scope, block, key, expression = step
        if key is None:
            return None
        if expression is block.for_each:
            return key if len({each.block for each in used}) == 1 else None
        others = {each.block for each in used if not self._tracer.is_own_key(each, scope, block, key)}
        return key if len(others) == 1 and any(each.block not in others for each in used) else None

    def _instances(self, step: Step, reference: Reference, key: Key, kind: Kind, own: Resource | None) -> Candidates:
        instances = self._resources.instances(step.scope, reference.block)
        if not instances.all:
            return NONE.loosely() if self._graph.is_planned else HIDDEN
        if (isinstance(key, int) or (key and own)) and step.expression is not step.block.for_each:
            is_paired = own and len(self._resources.instances(own.scope, own.block).all) == len(instances.all)
            key = key if is_paired and self._pairing.is_allowed else None
            self._pairing.was_used |= key is not None and len(instances.all) > 1
        if reference.key is not None and reference.key not in instances.by_key:
            return NONE.loosely()
        chosen = instances.by_key.get(key if reference.key is None else reference.key, instances.all)
        if (mark := (id(chosen), reference.attribute, kind)) not in self._blocks:
            found = self._join.all(self._naming(each, reference.attribute, kind) for each in chosen)
            # Whole objects may go through a `for` that keeps only some.
            is_plain = len(chosen) == 1 and reference.attribute and not found.is_empty
            self._blocks[mark] = found if is_plain else found.loosely()
        return self._blocks[mark]


class Reading:
    """Reads values that have been evaluated from the code."""

    def __init__(self, naming: Naming, joiner: Joiner) -> None:
        self._naming, self._join = naming, joiner
        self._read: dict[tuple[object, Kind], tuple[object, Candidates]] = {}

    def of(self, value: Any, kind: Kind) -> Candidates:
        if value is None or isinstance(value, str):
            return Candidates((str(value),)) if value else NONE
        if (mark := (id(value), kind)) not in self._read:
            self._read[mark] = value, self._new(value, kind)
        return self._read[mark][1]

    def _new(self, value: Any, kind: Kind) -> Candidates:
        from eksready.sources.terraform.hcl import pending  # Deferred: most plans are read without their code.

        if isinstance(value, pending.Identifier):
            return self._naming(next(iter(value.resources)), value.attribute, kind)
        if isinstance(value, list | pending.Unordered):
            return self._join.all(self.of(x, kind) for x in (value if isinstance(value, list) else value.items))
        if isinstance(value, pending.OneOf):
            return self._join.all(self.of(each, kind) for each in value.options).loosely()
        if not isinstance(value, pending.Pending) or value.hidden:
            return HIDDEN
        if (mark := (value.resources, kind)) not in self._read:
            named = (self._naming(each, "", kind) for each in sorted(value.resources, key=lambda x: x.address))
            self._read[mark] = None, self._join.all(named).loosely()
        found = self._read[mark][1]
        return found if value.is_verbatim else replace(found, hidden=True)
