"""A CDKTF stack that has not been planned, read as the plan of its first deploy."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from eksready.errors import InputError
from eksready.model.configuration import merge
from eksready.model.findings import NotChecked
from eksready.model.marks import FIRST_DEPLOY
from eksready.sources.terraform.clusters import Plan, describe
from eksready.sources.terraform.coverage import DEFERRED
from eksready.sources.terraform.values import mapping

_TEMPLATE = re.compile(r"(?<!\$)\$\{|(?<!%)%\{")
_REFERENCE = re.compile(r"(?<![\w.-])(?:data\.)?[a-z][\w-]*(?:\.[A-Za-z_][\w-]*)+")
# Policies are told apart by name, so any partition does.
_PARTITION = re.compile(r"(?<=arn:)\$\{data\.aws_partition\.[\w-]+\.partition\}")
_META = ("//", "depends_on", "lifecycle", "provider", "provisioner", "dynamic", "count", "for_each")


def describe_stack(text: str, path: Path, name: str, why: str) -> Plan:
    try:
        stack = json.loads(text)
        if not isinstance(stack, dict):
            raise ValueError
        plan = describe(_as_plan(stack))
    except (ValueError, RecursionError):
        raise InputError(f"{path} is cut off or damaged. Run `cdktf synth` again.") from None
    reason = f"{why}, so it was read as a first deploy; for replacements, upgrades and modules, run `cdktf diff` first"
    gaps = ["replacements"]
    if stack.get("module"):
        gaps.append("modules")
    if any(kind.startswith("aws_eks_") and _is_repeated(body) for _, kind, _, body in _blocks(stack)):
        gaps.append("EKS resources with count or for_each")
    unplanned = NotChecked("addon-replaced", f"stack {name}", reason)
    # Nothing was deferred by Terraform, whatever the stand-in says: the gaps above name what it lacks.
    gaps += [each for each in plan.not_looked_at if each != DEFERRED]
    return replace(plan, not_checked=(*plan.not_checked, unplanned), stack=name, not_looked_at=tuple(gaps))


def _is_repeated(body: dict[str, Any]) -> bool:
    return "count" in body or "for_each" in body


def _as_plan(stack: dict[str, Any]) -> dict[str, Any]:
    changes, blocks = [], []
    # Only a plan can tell how many of these there are, or what is in them.
    opaque = bool(stack.get("module"))
    for mode, kind, name, body in _blocks(stack):
        address = f"{'data.' if mode == 'data' else ''}{kind}.{name}"
        first = json.loads(mapping(body.get("//")).get(FIRST_DEPLOY) or "{}")
        arguments = {key: value for key, value in merge(body, first).items() if key not in _META and value is not None}
        expressions = {key: {"references": list(_references(value))} for key, value in arguments.items()}
        edges = [found for each in _strings(body.get("depends_on")) for found in _REFERENCE.findall(each)]
        blocks.append({"address": address, "expressions": expressions, "depends_on": edges})
        if _is_repeated(body):
            opaque = True
            continue
        unknown = {**_unknown(arguments), **dict.fromkeys(mapping(body.get("dynamic")), True), "arn": True}
        change = {"actions": ["create"], "after": _known(arguments), "after_unknown": unknown}
        changes.append({"address": address, "mode": mode, "type": kind, "name": name, "change": change})
    plan = {"resource_changes": changes, "configuration": {"root_module": {"resources": blocks}}}
    return {**plan, "deferred_changes": opaque}


def _blocks(stack: dict[str, Any]) -> Iterator[tuple[str, str, str, dict[str, Any]]]:
    for mode, section in (("managed", "resource"), ("data", "data")):
        for kind, named in mapping(stack.get(section)).items():
            yield from ((mode, kind, name, mapping(body)) for name, body in mapping(named).items())


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _references(value: Any) -> Iterator[str]:
    return (found for text in _strings(value) if _TEMPLATE.search(text) for found in _REFERENCE.findall(text))


def _known(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _known(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_known(item) for item in value]
    return _PARTITION.sub("aws", value).replace("$${", "${").replace("%%{", "%{") if isinstance(value, str) else value


def _unknown(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unknown(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_unknown(item) for item in value]
    return isinstance(value, str) and bool(_TEMPLATE.search(_PARTITION.sub("aws", value)))
