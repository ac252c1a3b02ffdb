"""Whether a name that the user typed is, or was, a cluster's in this account and region, and in which VPC.

Nothing is in the way of a cluster that never existed, so without this a mistyped name would read as success.
"""

import contextlib
import difflib
import hashlib
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path

from eksready.clients.aws import if_allowed
from eksready.commands.teardown import outside, ownership
from eksready.commands.teardown.inventory import Inventory
from eksready.commands.teardown.target import Target
from eksready.errors import EksreadyError, InputError
from eksready.model.unknown import Unknown
from eksready.state_home import state_home

# Long enough for the run after the deletion. After that, the name is more likely meant for another region.
_REMEMBERED_FOR = timedelta(days=7)


class NoSuchClusterError(InputError):
    """There is no such cluster, and no sign that there was one."""


def locate(target: Target) -> None:
    """Sets the target's VPC, where that can be known. Raises NoSuchClusterError for a name with no trace."""
    target.admit()
    if target.describe() is not None:
        return
    region, given = Inventory(Target(target.connection, target.arn)), target.vpc
    traces = [x for x in (*region.everything, *outside.untagged_interfaces(region)) if _names(x, target.name)]
    made = [each for each in traces if outside.has_a_makers_mark(each) and ownership.belongs(each, target.name)]
    remembered = _recall(target)
    # People tag their own resources too, so those show the VPC only when nothing better does.
    vpcs = sorted({each.get("VpcId", "") for each in (made if made or given or remembered else traces)} - {""})
    # Every VPC has a default security group.
    if given and vpcs and not any(each.get("VpcId") == given for each in region.groups):
        raise InputError(f"There is no {given} in {target.place}. What carries the name is in {' and '.join(vpcs)}.")
    if not given and len(vpcs) > 1:
        raise InputError(
            f"There is no cluster {target.name}, and resources in {' and '.join(vpcs)} carry its name. "
            "Say which it was in, with --vpc."
        )
    if not traces and remembered is None and not region.tagged_volumes():
        others = {name for each in region.everything for name in ownership.clusters_named(each)}
        raise NoSuchClusterError(
            f"There is no cluster {target.name} in {target.place}, and no trace of one.{_near(target, others)}"
        )
    target.vpc = given or "".join(vpcs) or remembered or ""


def remember(target: Target) -> None:
    """Leaves a trace on this machine, since a teardown that has finished leaves none in AWS."""
    with contextlib.suppress(OSError, EksreadyError):  # The next run then asks for --missing-ok.
        _record(target).parent.mkdir(mode=0o700, exist_ok=True)
        _record(target).write_text(target.vpc, encoding="utf-8")


def _recall(target: Target) -> str | None:
    """The VPC of a cluster that was torn down lately from this machine."""
    with contextlib.suppress(OSError, EksreadyError, UnicodeError):
        age = target.connection.clock.now().timestamp() - _record(target).stat().st_mtime
        if age < _REMEMBERED_FOR.total_seconds():
            return _record(target).read_text(encoding="utf-8")
    return None


def _record(target: Target) -> Path:
    # Hashed, since some file systems take Prod and prod for the same name.
    return state_home() / "teardowns" / hashlib.sha256(target.arn.encode()).hexdigest()


def _names(resource: ownership.Resource, cluster: str) -> bool:
    return cluster in ownership.clusters_named(resource)


def _near(target: Target, in_tags: Iterable[str]) -> str:
    pages = target.aws.eks.get_paginator("list_clusters")
    listed = if_allowed(lambda: [name for page in pages.paginate() for name in page.get("clusters", ())])
    names, typed = {*in_tags, *(() if isinstance(listed, Unknown) else listed)}, target.name.lower()
    close = difflib.get_close_matches(typed, {each.lower() for each in names})
    near = sorted(each for each in names if each.lower() in close or typed in each.lower())[:5]
    if near:
        return f" Did you mean {' or '.join(near)}?"
    if isinstance(listed, Unknown):
        return f" The clusters there could not be listed ({listed.reason})."
    return "" if listed else " It has no clusters at all."
