"""The graph of a Terraform configuration: its modules and blocks, and what each of their expressions refers to.

It is the same whether it was filled from a plan's JSON, with or without its HCL, or from a ``cdk.tf.json``. A filler
leaves out what its source does not show, such as a plan's locals or the code of a stack's modules. A reference to what
is left out may lead anywhere, and those who walk the graph say so.

Parts are compared by identity, so that what is worked out from one can be kept under it at no cost.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from eksready.frozen import frozen
from eksready.model.references import ModulePath, Reference


@dataclass(eq=False, slots=True)
class Expression:
    """The value of an argument, or the nested blocks of one name."""

    references: tuple[Reference, ...] = ()
    """With those of the nested blocks."""
    is_constant: bool = False
    value: object = None
    """None unless it is constant."""
    template: str = ""
    """Its text, where the source shows that."""
    blocks: tuple[Mapping[str, "Expression"], ...] = ()
    """The arguments of each nested block."""


@dataclass(eq=False, slots=True)
class Block:
    """A ``resource``, ``data``, ``module``, ``output`` or ``provider`` block."""

    arguments: Mapping[str, Expression] = field(default_factory=dict)
    for_each: Expression | None = None
    count: Expression | None = None
    depends_on: tuple[Reference, ...] = ()
    other_references: tuple[Reference, ...] = ()
    """Those of its provisioners and its ``lifecycle``, which make it wait but give it no value."""
    provider: str = ""
    """A key of ``ExpressionGraph.providers``. Empty if it is not shown."""
    provisioners: Expression | None = None
    """The arguments of each, as nested blocks."""

    @property
    def is_repeated(self) -> bool:
        return self.for_each is not None or self.count is not None

    def argument(self, name: str) -> Expression | None:
        """A dot in ``name`` leads into the first nested block of that name."""
        if "." not in name:
            return self.arguments.get(name)
        first, *rest = name.split(".")
        found = self.arguments.get(first)
        for part in rest:
            found = found.blocks[0].get(part) if found and found.blocks else None
        return found

    def references(self) -> Iterator[Reference]:
        """All but those of ``depends_on``."""
        for each in (*self.arguments.values(), self.for_each, self.count):
            if each:
                yield from each.references
        yield from self.other_references


NOT_SHOWN = Block()
"""Stands for a block that the source does not have, such as that of a resource that is deleted from the code."""


@dataclass(eq=False)
class Module:
    """One module's code. A filler may give mappings that make each entry when it is first asked for."""

    resources: Mapping[str, Block] = field(default_factory=dict)
    """With the data sources, by address within the module: ``aws_vpc.main``, ``data.aws_region.this``."""
    calls: Mapping[str, Block] = field(default_factory=dict)
    """The ``module`` blocks, by name."""
    children: Mapping[str, "Module"] = field(default_factory=dict)
    """The code that each call leads to, where it is shown."""
    outputs: Mapping[str, Block] = field(default_factory=dict)
    """Each has the argument ``value``."""
    locals: Mapping[str, Expression] = field(default_factory=dict)
    defaults: Mapping[str, object] = field(default_factory=dict)
    """Of its variables. None for one that has no default."""


@frozen
class Provider:
    """One configuration of a provider."""

    name: str
    block: Block
    in_root: bool = True


@frozen(eq=False)
class ExpressionGraph:
    root: Module
    providers: Mapping[str, Provider] = field(default_factory=dict)
    """By a key such as ``aws`` or ``aws.west``."""
    variables: Mapping[str, object] = field(default_factory=dict)
    """The values of the root module's variables, where they are known."""
    sensitive_variables: frozenset[str] = frozenset()
    is_planned: bool = True
    """Terraform has evaluated it, so a value that is unknown comes from something that has yet to be applied."""

    def module(self, path: ModulePath) -> Module | None:
        """None if its code is not shown."""
        found: Module | None = self.root
        for name in path:
            found = found.children.get(name) if found else None
        return found

    def call(self, path: ModulePath) -> Block:
        """The ``module`` block that makes this module."""
        parent = self.module(path[:-1])
        return parent.calls.get(path[-1], NOT_SHOWN) if parent else NOT_SHOWN

    def resource(self, path: ModulePath, address: str) -> Block:
        module = self.module(path)
        return module.resources.get(address, NOT_SHOWN) if module else NOT_SHOWN

    def local(self, path: ModulePath, name: str) -> Expression | None:
        """None if it is not shown."""
        module = self.module(path)
        return module.locals.get(name) if module else None
