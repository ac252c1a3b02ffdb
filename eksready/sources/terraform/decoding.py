"""Finds the plans in a text, or says what the text is instead."""

import json
import re
from collections.abc import Iterator
from typing import Any

from eksready.errors import InputError
from eksready.sources.terraform.state_values import eks_addresses

Document = dict[str, Any]

MOST_BYTES = 512 * 2**20
MOST_DEPTH = 200
HOW = "Run `terraform plan -out=tfplan`, then `terraform show -json tfplan > plan.json`."
HOW_FOR_A_FOLDER = f"For an app, run `cdktf synth` or `cdktn synth`. For HCL: {HOW}"

_FORMATS = ("0", "1")
"""The major versions of ``format_version`` that are read."""
_OBJECT = re.compile(r'\{\s*"')
# Not "timestamp" or "variables", with which log lines begin too.
_PLAN_START = re.compile(
    r'\{\s*"(format_version|terraform_version|applyable|checks|complete|configuration|errored|output_changes'
    r'|planned_values|prior_state|relevant_attributes|resource_changes|resource_drift)"'
)
# Each failure costs a pass over the text, so after this many only what starts like a plan is tried.
_MOST_FALSE_STARTS = 100
_ECHO = re.compile(r"(\S+Z )?(::|##\[debug])")
_PIECE = 2**16
_ESCAPE = re.compile(rb"\\.", re.DOTALL)
_AS_BRACKETS = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


class EncryptedPlanError(InputError):
    """The text is a plan that OpenTofu has encrypted, and that only it can show."""


def plans_in(text: str, name: str) -> list[Document]:
    """A CI wrapper may put lines around a plan and echo it, and Terragrunt prints one for each unit."""
    plans: dict[str, Document] = {}
    others: list[Document] = []
    for found, start, end in _objects(text, name):
        if _is_plan(found):
            plans[text[start:end]] = _checked(found, name)
        else:
            others.append(found)
    if not plans:
        raise _not_a_plan(text, others, name)
    # Terragrunt prints the state of a unit that it was given no plan file for.
    if any(eks_addresses(each.get("values")) for each in others):
        raise InputError(f"{name} has a Terraform state among its plans, and a state cannot be checked. {HOW}")
    return list(plans.values())


def _objects(text: str, name: str) -> Iterator[tuple[Document, int, int]]:
    """Each with where it starts and ends."""
    decoder, position, failures, measured = json.JSONDecoder(), 0, 0, False
    while failures < 2 * _MOST_FALSE_STARTS:
        match = (_OBJECT if failures < _MOST_FALSE_STARTS else _PLAN_START).search(text, position)
        if match is None:
            return
        start = match.start()
        like_a_plan = _PLAN_START.match(text, start)
        if like_a_plan and not measured:
            measured = True
            if _too_deep(text, start):
                raise _depth_error(name)
        try:
            found, position = decoder.raw_decode(text, start)
        except RecursionError:
            raise _depth_error(name) from None
        except ValueError as error:
            line_start = text.rfind("\n", 0, start) + 1
            # GitHub's wrapper echoes the output in ::debug:: lines, which it escapes and may shorten.
            if like_a_plan and not _ECHO.match(text, line_start):
                raise _damaged(text, error, name) from None
            failures, position = failures + 1, text.find("\n", start) + 1 or len(text)
        else:
            yield found, start, position
    if _PLAN_START.search(text, position):
        raise InputError(f"{name} has too many lines of damaged JSON to find every plan among them. {HOW}")


def _too_deep(text: str, start: int) -> bool:
    """Works on the brackets alone, at a fraction of the cost of parsing."""
    data = b"".join(_structure(text, start)).replace(b'""', b"")
    brackets = b"".join(data.split(b'"')[::2])
    if b"[" * (MOST_DEPTH + 1) in brackets:
        return True
    for _ in range(MOST_DEPTH):
        brackets = brackets.replace(b"[]", b"")  # One level of leaves.
    return b"[]" in brackets


def _structure(text: str, start: int) -> Iterator[bytes]:
    """The brackets and quotes. It goes piece by piece, since a whole copy would raise the peak of memory."""
    left_over = b""
    for at in range(start, len(text), _PIECE):
        piece = _ESCAPE.sub(b"", left_over + text[at : at + _PIECE].encode(errors="replace"))
        left_over = b"\\" if piece.endswith(b"\\") else b""  # It escapes the next piece's first character.
        yield piece.translate(_AS_BRACKETS, _NOT_STRUCTURE)


def _depth_error(name: str) -> InputError:
    return InputError(f"{name} nests more than {MOST_DEPTH} levels deep, which is past the limit for a plan. {HOW}")


def _damaged(text: str, error: ValueError, name: str) -> InputError:
    if not isinstance(error, json.JSONDecodeError):
        return InputError(f"{name} is not valid JSON: it has a number that is too long. {HOW}")
    if error.msg.startswith("Unterminated") or not text.rstrip().endswith("}") or not text[error.pos :].strip():
        return InputError(f"{name} is a plan that is cut off (truncated) before its end. {HOW}")
    return InputError(f"{name} is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}. {HOW}")


def _is_plan(found: Document) -> bool:
    return "resource_changes" in found or "planned_values" in found or {"format_version", "errored"} <= found.keys()


def _checked(plan: Document, name: str) -> Document:
    if plan.get("errored"):
        raise InputError(f"{name} is an errored plan: planning stopped part of the way. Fix Terraform's error. {HOW}")
    if str(plan.get("format_version", "1")).partition(".")[0] not in _FORMATS:
        formats = " and ".join(f"{each}.x" for each in _FORMATS)
        raise InputError(f"{name} is in a plan format that this eksready cannot read. It reads {formats}. Upgrade it.")
    # Terraform leaves resource_changes out only when it plans no resource at all.
    if not plan.get("resource_changes") and eks_addresses(plan.get("planned_values")):
        raise InputError(
            f"{name} has planned_values and no resource_changes, so it does not say what will be created or replaced. "
            f"Give the whole plan, unfiltered. {HOW}"
        )
    return plan


def _not_a_plan(text: str, others: list[Document], name: str) -> InputError:
    keys = {key for each in others for key in each}
    if "encrypted_data" in keys:
        return EncryptedPlanError(f"{name} is encrypted by OpenTofu. Run `tofu show -json` on it.")
    if not text.strip():
        what = "is empty"
    elif "@level" in keys:
        what = "is the event stream of `terraform plan -json`, which does not hold the planned values"
    elif "lineage" in keys or {"format_version", "values"} <= keys or keys == {"format_version"}:
        what = "is a Terraform state, not a plan (`terraform show -json` prints the state when given no plan file)"
    elif "resource" in keys or re.search(r'(?m)^(resource|module|provider) "', text):
        what = "is Terraform configuration, not a plan"
    elif re.search(r"will perform the following actions|Plan: \S*\d+ to add|No changes\.", text):
        what = "is a plan printed for people, not its JSON"
    elif not others and text.lstrip().startswith("{"):
        what = "is JSON that is cut off or damaged"
    else:
        what = "is not a Terraform plan"
    return InputError(f"{name} {what}. {HOW}")
