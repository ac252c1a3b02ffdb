"""An add-on's configuration and a node's user data, where only some values in them are known after apply."""

from collections.abc import Iterator, Mapping
from typing import Any

from eksready.model.configuration import LATE
from eksready.sources.terraform.hcl import functions
from eksready.sources.terraform.hcl.evaluation import Evaluator
from eksready.sources.terraform.hcl.pending import Base64, Identifier, Pending, Text

_ASSEMBLERS = ("cloudinit_config", "template_cloudinit_config")
# What these give a script is a name, an address or a certificate.
_PLAIN = ("aws_eks_cluster", "time_sleep", "aws_region", "aws_partition")


def configuration_in(value: Any) -> Mapping[str, Any] | None:
    """With ``LATE`` for each value that is not known. None if not even its keys are."""
    try:
        data = functions.call("yamldecode", [value])
        return _marked(data) if isinstance(data, dict) else None
    except RecursionError:
        return None


def _marked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _marked(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_marked(each) for each in value]
    return LATE if isinstance(value, Pending) else str(value) if isinstance(value, str) else value


def script_in(value: Any, evaluator: Evaluator) -> str | None:
    """Its text, less the cluster's own attributes. None if anything else in it is not known."""
    pieces = list(_pieces(value, evaluator, assembled=False))
    return None if None in pieces else "".join(map(str, pieces))


def _pieces(value: Any, evaluator: Evaluator, assembled: bool) -> Iterator[str | None]:
    if isinstance(value, Base64 | Text):
        for each in value.parts if isinstance(value, Text) else (value.text,):
            yield from _pieces(each, evaluator, assembled)
    elif not isinstance(value, Pending):
        yield value if isinstance(value, str) else None
    elif type(value) not in (Pending, Identifier) or value.hidden or not value.resources:
        yield None
    elif not assembled and len(value.resources) == 1 and (only := next(iter(value.resources))).type in _ASSEMBLERS:
        parts = evaluator.argument(only, "part")
        for each in parts if isinstance(parts, list) else [parts]:
            yield from _pieces(each.get("content") if isinstance(each, dict) else None, evaluator, assembled=True)
    else:
        yield "" if value.is_verbatim and all(each.type in _PLAIN for each in value.resources) else None
