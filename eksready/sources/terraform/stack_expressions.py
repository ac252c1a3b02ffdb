"""Fills the graph of expressions from a CDKTF stack: a ``cdk.tf.json``, or what the constructs are about to write.

That is Terraform's JSON syntax, in which every string is a template. It has the locals and the ``dynamic`` blocks that
a plan lacks, but neither the code of the modules that it calls nor the values of its variables.
"""

from collections.abc import Iterator, Mapping

from eksready.model import templates
from eksready.model.expressions import Block, Expression, ExpressionGraph, Module, Provider
from eksready.model.references import Reference
from eksready.model.values import mapping, sequence
from eksready.sources.terraform.decoding import Document
from eksready.sources.terraform.on_demand import OnDemand

COMMENT = "//"
META_ARGUMENTS = frozenset(
    (COMMENT, "depends_on", "lifecycle", "provider", "provisioner", "connection", "dynamic", "count", "for_each")
)


def read_graph(stack: Document) -> ExpressionGraph:
    # A resource's provider is by default the one that its type is named after.
    bodies = {address: {"provider": kind.partition("_")[0], **body} for address, kind, body in resources_of(stack)}
    root = Module(
        resources=OnDemand(bodies, _block),
        calls=OnDemand(mapping(stack.get("module")), _block),
        locals={name: _expression(value) for name, value in mapping(stack.get("locals")).items()},
    )
    return ExpressionGraph(root, dict(_providers(stack)), is_planned=False)


def resources_of(stack: Document) -> Iterator[tuple[str, str, Document]]:
    """The address, the type and the body of each resource and data source."""
    for prefix, section in (("", "resource"), ("data.", "data")):
        for kind, named in mapping(stack.get(section)).items():
            yield from ((f"{prefix}{kind}.{name}", kind, mapping(body)) for name, body in mapping(named).items())


def _providers(stack: Document) -> Iterator[tuple[str, Provider]]:
    for name, bodies in mapping(stack.get("provider")).items():
        for body in _bodies(bodies):
            yield f"{name}.{body['alias']}" if body.get("alias") else name, Provider(name, _block(body))


def _bodies(value: object) -> list[Document]:
    """Blocks of one name are an object, or a list of them."""
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]


def _block(body: Document) -> Block:
    arguments = _arguments({name: value for name, value in body.items() if name not in META_ARGUMENTS})
    for dynamic in _bodies(body.get("dynamic")):
        arguments |= {name: Expression(tuple(_in_dynamic(name, each))) for name, each in dynamic.items()}
    for_each, count = (None if body.get(name) is None else _expression(body[name]) for name in ("for_each", "count"))
    others = [*_in_value([body.get(name) for name in ("lifecycle", "provisioner", "connection")])]
    others += [x for each in _bodies(body.get("lifecycle")) for x in _named(each.get("replace_triggered_by"))]
    provider = str(body.get("provider") or "")
    edges = tuple(_named(body.get("depends_on")))
    provisioners = _expression(body["provisioner"]) if body.get("provisioner") else None
    return Block(arguments, for_each, count, edges, tuple(others), provider, provisioners)


def _arguments(body: Document) -> dict[str, Expression]:
    return {name: _expression(value) for name, value in body.items() if value is not None}


def _expression(value: object) -> Expression:
    """Only a provider's schema tells a nested block from an object, so an object is given as both."""
    if isinstance(value, str):
        if templates.is_template(value):
            return Expression(tuple(templates.references_in_template(value)), template=value)
        return Expression((), True, templates.unescaped(value))
    if isinstance(value, list):
        items = [_expression(each) for each in value]
        blocks = tuple([block for item in items for block in item.blocks])
        return _joined(items, [item.value for item in items], blocks)
    if isinstance(value, dict):
        keys, arguments = [_expression(key) for key in value], _arguments(value)
        constant = {templates.unescaped(key): arguments[key].value if key in arguments else None for key in value}
        return _joined([*keys, *arguments.values()], constant, (arguments,))
    return Expression((), True, value)


def _joined(parts: list[Expression], constant: object, blocks: tuple[Mapping[str, Expression], ...]) -> Expression:
    """A list or an object, whose value is ``constant`` if all its parts are constant."""
    if all(each.is_constant for each in parts):
        return Expression((), True, constant, blocks=blocks)
    return Expression(tuple([reference for each in parts for reference in each.references]), blocks=blocks)


def _strings(value: object) -> Iterator[str]:
    """With the keys of objects, which are templates too."""
    pending = [value]
    while pending:
        each = pending.pop()
        if isinstance(each, str):
            yield each
        elif isinstance(each, dict):
            pending += [*each, *each.values()]
        else:
            pending += sequence(each)


def _in_value(value: object) -> Iterator[Reference]:
    texts = filter(templates.is_template, _strings(value))
    return (each for text in texts for each in templates.references_in_template(text))


def _in_dynamic(name: str, blocks: object) -> Iterator[Reference]:
    """Without those to the block's iterator, which look like references to a resource."""
    for body in _bodies(blocks):
        yield from (each for each in _in_value(body) if each.kind != body.get("iterator", name))


def _named(addresses: object) -> Iterator[Reference]:
    """A list such as ``depends_on`` has bare addresses, which CDKTF holds as templates until it writes them."""
    for text in (each for each in sequence(addresses) if isinstance(each, str)):
        read = templates.references_in_template if templates.is_template(text) else templates.references_in_expression
        yield from read(text)
