"""Users' values on their way into Terraform's JSON, where every string is a template."""

import functools
import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from eksready.model import configuration
from eksready.model.marks import FIRST_DEPLOY
from eksready_cdktf import libraries
from eksready_cdktf.binding import (
    Construct,
    DefaultTokenResolver,
    Fn,
    IResolvable,
    IResolveContext,
    StringConcat,
    TerraformDataSource,
    TerraformLocal,
    TerraformModule,
    TerraformResource,
    TerraformStack,
    Token,
    Tokenization,
    implements,
)

Dependable = TerraformResource | TerraformDataSource | TerraformModule

# How both libraries encode tokens, which their API cannot tell us. Token.is_unresolved does not look inside a mapping,
# and calling Node.js for each string adds a fifth to a synth. The text around the tokens of Tokenization.reverse_string
# does not pass through jsii. tests/constructs/test_tokens.py holds these to what each library makes.
_TOKEN = re.compile(r"([$#&]\{TfToken\[[^\]]*\]\})")
_NUMBER_TOKEN = -1e280
"""A token for a number is a float below this."""
_SURROGATES = re.compile(r"\\\\|(\\ud[89ab]..\\ud[c-f]..)")

_types: dict[object, str] = {}


def has_tokens(value: object) -> bool:
    """Whether any part of the value is known only to Terraform."""
    if isinstance(value, Mapping):
        return any(has_tokens(key) or has_tokens(item) for key, item in value.items())
    if isinstance(value, list | tuple):
        return any(map(has_tokens, value))
    if isinstance(value, str):
        return bool(_TOKEN.search(value))
    if isinstance(value, int | float):
        return value < _NUMBER_TOKEN
    return hasattr(value, "__jsii_ref__") or hasattr(value, "resolve")


def as_far_as_known(value: Any) -> Any:
    """A copy with ``LATE`` for each key and value that is known only to Terraform."""
    if isinstance(value, Mapping) and not is_map_token(value):
        return {as_far_as_known(key): as_far_as_known(item) for key, item in value.items()}
    if isinstance(value, list | tuple) and not is_list_token(value) and not _is_number_list_token(value):
        return [as_far_as_known(item) for item in value]
    return configuration.LATE if has_tokens(value) else value


def _is_number_list_token(values: Sequence[object]) -> bool:
    """It looks like a list of one number's token."""
    return len(values) == 1 and isinstance(values[0], int | float) and has_tokens(values[0])


def literal(value: Any) -> Any:
    """Escapes ``${`` and ``%{`` so that text stays text. CDKTF's tokens are left to be resolved."""
    if isinstance(value, Mapping):
        return {literal(key): literal(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [literal(item) for item in value]
    if not isinstance(value, str):
        return value
    parts = _TOKEN.split(value)
    parts[::2] = [re.sub(r"([$%])\{", r"\1\1{", text) for text in parts[::2]]
    # A dollar sign before a token would escape the expression that the token becomes.
    parts[:-1:2] = [re.sub(r"\$+\Z", r'${"\g<0>"}', text) for text in parts[:-1:2]]
    return "".join(parts)


def is_template(text: str) -> bool:
    """Whether an argument that was written without our constructs holds a token, or an expression as text."""
    return bool(re.search(r"[$%]\{", text))


def as_token(text: str) -> str:
    """Such an argument, in a form that ``has_tokens`` knows, ``literal`` leaves alone, and functions take."""
    return Token.as_string(_Template(text)) if is_template(_TOKEN.sub("", text)) else text


def as_local(scope: Construct, id: str, text: str) -> str:
    """Like ``as_token``, for text with quotes, line breaks or tokens, which could not stand inside an expression."""
    return TerraformLocal(scope, id, text).as_string if is_template(_TOKEN.sub("", text)) else text


@implements(IResolvable)
class _Template:
    def __init__(self, text: str) -> None:
        self._text = text

    @property
    def creation_stack(self) -> list[str]:
        return []

    def resolve(self, context: IResolveContext) -> str:
        return f'"{self._text}"' if context.suppress_braces else self._text

    def to_string(self) -> str:
        return self._text


def json_text(scope: Construct, id: str, value: Mapping[str, Any]) -> str:
    """Canonical JSON. Terraform does the encoding where there are tokens, since their values may need escaping."""
    scope.node.try_remove_child(id)
    if has_tokens(value):
        return encoded(scope, id, _with_nulls(literal(value)))
    return str(literal(configuration.canonical(value)))


def yaml_text(scope: Construct, id: str, value: Mapping[str, Any]) -> str:
    """Like ``json_text``, for a reader of YAML, which refuses the pair of escapes that JSON has for an emoji."""
    return _SURROGATES.sub(lambda x: json.loads(f'"{x[0]}"') if x[1] else x[0], json_text(scope, id, value))


def encoded(scope: Construct, id: str, templates: object) -> str:
    """JSON that Terraform writes, of a value whose strings are already templates."""
    return Fn.jsonencode(TerraformLocal(scope, id, templates).expression)


def _with_nulls(value: Any) -> Any:
    """CDKTF leaves None out, and in a chart's values a null removes a default."""
    if isinstance(value, Mapping):
        return {key: _with_nulls(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_nulls(item) for item in value]
    return Token.null_value() if value is None else value


def digest(value: object) -> str:
    """One line that changes whenever the value does. Its text is hashed here, and its tokens by Terraform."""
    tokens: list[object] = []

    def without_tokens(part: object) -> object:
        if isinstance(part, Mapping):
            return {key: without_tokens(item) for key, item in sorted(part.items())}
        if isinstance(part, list | tuple):
            return [without_tokens(item) for item in part]
        if not has_tokens(part):
            return part
        pieces = _TOKEN.split(part) if isinstance(part, str) else ["", part, ""]
        tokens.extend([x] if is_list_token([x]) else x for x in pieces[1::2])
        return pieces[::2]

    text = hashlib.sha256(json.dumps(without_tokens(value)).encode()).hexdigest()[:16]
    return Fn.substr(Fn.sha256(Fn.jsonencode([text, *tokens])), 0, len(text)) if tokens else text


def is_list_token(values: Sequence[object]) -> bool:
    return any(isinstance(each, str) and each.startswith("#{TfToken[") for each in values)


def is_map_token(values: Mapping[str, object]) -> bool:
    return any(str(key).startswith("&{TfToken[") for key in values)


def operand(value: Any) -> str:
    """A value as part of a ``${...}`` expression. One with tokens has to come before any closing brace in that."""
    if not has_tokens(value):
        return json.dumps(value)
    if isinstance(value, str):
        return value if _TOKEN.fullmatch(value) else Fn.tostring(value)
    return f"jsondecode({Fn.jsonencode(value)})"


def as_text(number: float) -> str:
    """A number, or its token, for use within a string."""
    return Fn.tostring(number) if has_tokens(number) else str(number)


def as_objects(items: Sequence[str], key: str) -> str:
    """A token for a list that has ``{key: item}`` for each item of a list's token."""
    return as_token(f"${{[for each in {operand(items)} : {{ {key} = each }}]}}")


def resolved(scope: Construct, value: object) -> Any:
    """The value as it will be written, with Terraform's expressions in place of tokens."""
    return Tokenization.resolve(value, scope=TerraformStack.of(scope), resolver=DefaultTokenResolver(StringConcat()))


def id_for(scope: Construct, text: str) -> str:
    """A construct id for an ARN or an ID, which does not depend on its place in a list."""
    label = re.sub(r"[^A-Za-z0-9]", "", text.rpartition("/")[2])
    if has_tokens(text):
        # Tokens are numbered in the order of their making, but the expressions behind them stay the same.
        label, text = "token", str(resolved(scope, text))
    return f"{label}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def name_prefix(text: str, longest: int) -> str:
    """For a name that Terraform completes with 26 characters, so that clusters of one name can share an account."""
    return "eksready-" if has_tokens(text) else f"{text[: longest - 27]}-"


def type_of(element: TerraformResource | TerraformDataSource) -> str:
    """Such as ``aws_vpc``. Each read is a call to Node.js, so it is made once for a class of the AWS binding."""
    kind = type(element)
    key = kind if kind.__module__.startswith(libraries.current().aws) else element
    if key not in _types:
        _types[key] = element.terraform_resource_type
    return _types[key]


@functools.cache
def address(element: Dependable) -> str:
    """Cached, since each read is a call to Node.js, and CDKTF too fixes the name when it is first read."""
    if isinstance(element, TerraformModule):
        return f"module.{element.friendly_unique_id}"
    prefix = "data." if isinstance(element, TerraformDataSource) else ""
    return f"{prefix}{type_of(element)}.{element.friendly_unique_id}"


def add_dependencies(resource: TerraformResource, others: Iterable[Dependable]) -> None:
    """Keeps the edges that the resource already has."""
    edges = [*(resource.depends_on or ()), *map(address, others)]
    if edges:
        resource.depends_on = list(dict.fromkeys(edges))


def body(resource: TerraformResource) -> Mapping[str, Any]:
    """Its arguments as they will be written, with its overrides. One that has been moved has none."""
    written = resource.to_terraform().get("resource") or {}
    *_, kind, name = address(resource).split(".")
    return dict(written.get(kind, {}).get(name, {}))


def block(arguments: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    """A nested block of a ``body``, which an override may write as a list of one. Empty if it is an expression."""
    value = arguments.get(name)
    value = value[0] if isinstance(value, list) and value else value
    return value if isinstance(value, Mapping) else {}


def on_first_deploy(resource: TerraformResource, **arguments: object) -> None:
    """Tells ``eksready check``, for a stack with no plan, what these expressions come to in an empty account."""
    resource.add_override(f"//.{FIRST_DEPLOY}", json.dumps(arguments))


def data_node(scope: Construct, id: str) -> TerraformResource:
    # Not CDKTF's DataResource, which runs `terraform version` at synth and fails without the binary.
    node = TerraformResource(scope, id, terraform_resource_type="terraform_data")
    _types[node] = "terraform_data"
    return node
