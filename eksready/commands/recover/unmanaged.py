"""Add-ons that exist in EKS and not in the state. Terraform does not adopt one: its create fails with a 409."""

import re
from collections.abc import Iterable, Iterator, Sequence

from eksready.clients.terraform.program import Terraform, TerraformError
from eksready.commands.recover.planned import Planned, read_planned
from eksready.commands.recover.recovery import Recovery
from eksready.errors import InputError, UnreachableError
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.fixes import instruct
from eksready.model.unknown import known_or
from eksready.rules import fixes
from eksready.sources.live import addons
from eksready.sources.terraform.state import ClusterRef, State

NAME = "addon-not-in-state"


def check(recovery: Recovery, state: State, known: Iterable[State]) -> Iterator[Finding | NotChecked]:
    """``known`` are all of the project's states, since another stack may hold a cluster's add-ons."""
    held = {(addon.cluster.name, addon.cluster.region, addon.name) for each in known for addon in each.addons}
    missing: list[tuple[ClusterRef, str]] = []
    for cluster in state.clusters:
        try:
            names = addons.names(recovery.open(state, cluster).connection)
        except (InputError, UnreachableError) as error:
            yield NotChecked(NAME, cluster.name, str(error))
            continue
        missing += [(cluster, name) for name in sorted(names) if (cluster.name, cluster.region, name) not in held]
    planned = _plan(recovery.terraform, recovery.options.for_reading()) if missing else None
    for cluster, name in missing:
        address = _wanted_at(planned, cluster, name) if planned else None
        target = address or f"aws_eks_addon.{re.sub(r'[^A-Za-z0-9_]', '_', name)}"
        block = fixes.import_addon(target, cluster.name, name)
        if address:
            message = f"{name} exists in cluster {cluster.name} but not in the state, so creating it will fail."
            yield Finding(NAME, Severity.ERROR, address, message, fix=instruct("add this, then apply", block))
        else:
            message = f"{name} exists in cluster {cluster.name}, and this Terraform does not manage it."
            advice = "if it should, add this with the address of your resource"
            yield Finding(NAME, Severity.NOTE, name, message, fix=instruct(advice, block))


def _plan(terraform: Terraform, options: Sequence[str]) -> Planned | None:
    """None if it cannot be made, as when a variable has no value."""
    try:
        return read_planned(terraform.preview(*options, "-refresh=false", "-lock=false"), terraform.folder)
    except TerraformError:
        return None


def _wanted_at(planned: Planned, cluster: ClusterRef, name: str) -> str | None:
    for address, addon in planned.addons.items():
        if addon.model.name == name and known_or(addon.home.name, "") == cluster.name:
            return address
    return None
