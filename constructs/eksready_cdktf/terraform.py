"""Users' values on their way into Terraform's JSON, where every string is a template."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from typing import Any

from eksready.model import configuration
from eksready_cdktf.binding import Construct, Fn, TerraformDataSource, TerraformLocal, TerraformResource

_TOKEN = re.compile(r"([$#&]\{TfToken\[[^\]]*\]\})")
# CDKTF encodes a token for a number as a float with this magnitude.
_NUMBER_TOKEN = -1e280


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
    return "".join(parts)


def json_text(scope: Construct, id: str, value: Mapping[str, Any]) -> str:
    """Canonical JSON. Terraform does the encoding where there are tokens, since their values may need escaping."""
    scope.node.try_remove_child(id)
    if has_tokens(value):
        return Fn.jsonencode(TerraformLocal(scope, id, literal(value)).expression)
    return str(literal(configuration.canonical(value)))


def digest(text: str) -> str:
    """A short stand-in for text that is on its way into Terraform."""
    return Fn.sha256(text) if has_tokens(text) else hashlib.sha256(text.encode()).hexdigest()


def address(resource: TerraformResource | TerraformDataSource) -> str:
    prefix = "data." if isinstance(resource, TerraformDataSource) else ""
    return f"{prefix}{resource.terraform_resource_type}.{resource.friendly_unique_id}"


def add_dependencies(resource: TerraformResource, others: Iterable[TerraformResource]) -> None:
    """Keeps the edges that the resource already has."""
    edges = [*(resource.depends_on or ()), *map(address, others)]
    if edges:
        resource.depends_on = list(dict.fromkeys(edges))
