"""A CDKTF stack that has not been planned, read as the plan of its first deploy."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from eksready.errors import InputError
from eksready.model import templates
from eksready.model.configuration import merge
from eksready.model.findings import NotChecked
from eksready.model.marks import FIRST_DEPLOY
from eksready.model.values import mapping
from eksready.sources.terraform.clusters import Plan, describe
from eksready.sources.terraform.coverage import DEFERRED
from eksready.sources.terraform.decoding import Document
from eksready.sources.terraform.stack_expressions import COMMENT, META_ARGUMENTS, read_graph, resources_of

# Policies are told apart by name, so any partition does.
_PARTITION = re.compile(r"(?<=arn:)\$\{data\.aws_partition\.[\w-]+\.partition\}")


def describe_stack(text: str, path: Path, name: str, why: str) -> Plan:
    """``text`` is the ``cdk.tf.json`` at ``path``, and ``why`` the reason that no plan is read in its place."""
    try:
        stack = json.loads(text)
        if not isinstance(stack, dict):
            raise ValueError
        plan = as_first_deploy(stack)
    except (ValueError, RecursionError):
        raise InputError(f"{path} is cut off or damaged. Run `cdktf synth` or `cdktn synth` again.") from None
    advice = "for replacements, upgrades and modules, run `cdktf diff` or `cdktn diff` first"
    reason = f"{why}, so it was read as a first deploy; {advice}"
    gaps = ["replacements"]
    if stack.get("module"):
        gaps.append("modules")
    if any(kind.startswith("aws_eks_") and _is_repeated(body) for _, kind, body in resources_of(stack)):
        gaps.append("EKS resources with count or for_each")
    unplanned = NotChecked("addon-replaced", f"stack {name}", reason)
    # Nothing was deferred by Terraform, whatever the stand-in says: the gaps above name what it lacks.
    gaps += [each for each in plan.not_looked_at if each != DEFERRED]
    not_checked = (*plan.not_checked, unplanned)
    return replace(plan, not_checked=not_checked, stack_folder=path.absolute().parent, not_looked_at=tuple(gaps))


def as_first_deploy(stack: Document) -> Plan:
    return describe(_as_plan(stack), read_graph(stack))


def _is_repeated(body: Document) -> bool:
    return "count" in body or "for_each" in body


def _as_plan(stack: Document) -> Document:
    """A stand-in for the plan, which creates every resource. A value is unknown if it is a template."""
    changes = []
    # Only a plan can tell how many of these there are, or what is in them.
    opaque = bool(stack.get("module"))
    for address, kind, body in resources_of(stack):
        if _is_repeated(body):
            opaque = True
            continue
        first = mapping(json.loads(str(mapping(body.get(COMMENT)).get(FIRST_DEPLOY) or "{}")))
        written = merge(body, first).items()
        arguments = {key: value for key, value in written if key not in META_ARGUMENTS and value is not None}
        unknown = {**_unknown(arguments), **dict.fromkeys(mapping(body.get("dynamic")), True), "arn": True}
        change = {"actions": ["create"], "after": _known(arguments), "after_unknown": unknown}
        mode, name = "data" if address.startswith("data.") else "managed", address.rpartition(".")[2]
        changes.append({"address": address, "mode": mode, "type": kind, "name": name, "change": change})
    return {"resource_changes": changes, "deferred_changes": opaque}


def _known(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _known(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_known(item) for item in value]
    return templates.unescaped(_PARTITION.sub("aws", value)) if isinstance(value, str) else value


def _unknown(value: Any) -> Any:
    if isinstance(value, dict):
        return any(map(templates.is_template, value)) or {key: _unknown(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_unknown(item) for item in value]
    return isinstance(value, str) and templates.is_template(_PARTITION.sub("aws", value))
