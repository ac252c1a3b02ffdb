"""Finds the repairs by importing this package's modules, and answers for all of them, so that no caller names one."""

import importlib
import pkgutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from eksready import repairs
from eksready.clients.connection import Connection
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Report
from eksready.model.fixes import allowing
from eksready.repairs.action import Action, Obstacle
from eksready.repairs.repair import Repair, Tier


@cache
def declared() -> Mapping[str, Repair[Any]]:
    """Every module's ``REPAIR``, by name."""
    modules = (importlib.import_module(f"{repairs.__name__}.{x.name}") for x in pkgutil.iter_modules(repairs.__path__))
    found = (module.REPAIR for module in modules if hasattr(module, "REPAIR"))
    return {each.name: each for each in sorted(found, key=lambda repair: repair.name)}


def allowed(allow: Iterable[str] = (), deny: Iterable[str] = (), *, terraform_may_wait: bool = False) -> frozenset[str]:
    """The repairs that may be made. Raises ValueError for a choice that cannot be followed.

    A command that cannot see whether Terraform is waiting somewhere makes an unsafe repair only if it is asked to.
    """
    allow, deny = frozenset(allow), frozenset(deny)
    if unknown := (allow | deny) - declared().keys():
        raise ValueError(f"{min(unknown)!r} is not a repair. The repairs are {', '.join(declared())}.")
    if both := allow & deny:
        raise ValueError(f"{min(both)} is both allowed and denied. Choose one.")
    for name in sorted(allow) if terraform_may_wait else ():
        if (other := declared()[name].works_through) and other not in allow:
            raise ValueError(f"{name} works through {other}. Add --allow {other}.")
    usual = (
        x for x in declared().values() if x.on_by_default and (x.safe_while_terraform_waits or not terraform_may_wait)
    )
    return (allow | {each.name for each in usual}) - deny


def proposals(subject: object, *tiers: Tier) -> list[Action | Obstacle]:
    """What every repair for this kind of subject would do, allowed or not. ``tiers`` limits them to some, in order."""
    suited = [each for each in declared().values() if isinstance(subject, each.subject)]
    chosen = (each for tier in tiers or Tier for each in suited if each.tier is tier)
    return [proposal for repair in chosen for proposal in repair.propose(subject)]


def actions(subject: object, *tiers: Tier) -> list[Action]:
    return [each for each in proposals(subject, *tiers) if isinstance(each, Action)]


def of(action: Action) -> Repair[Any]:
    return declared()[action.repair]


def addressing(finding: Finding) -> list[Repair[Any]]:
    return [each for each in declared().values() if finding.rule in each.addresses]


def with_heal_options(report: Report) -> Report:
    """Gives each fix that runs ``heal`` the ``--allow`` options without which it would leave that finding alone."""
    usual = allowed(terraform_may_wait=True)

    def completed(finding: Finding) -> Finding:
        needed = (name for each in addressing(finding) for name in (each.name, each.works_through))
        return replace(
            finding, fix=allowing(finding.fix, tuple(dict.fromkeys(x for x in needed if x and x not in usual)))
        )

    return replace(report, findings=tuple(map(completed, report.findings)))


def unfinished(connection: Connection, cluster: Cluster, only: Collection[str] | None = None) -> Iterator[Finding]:
    """What earlier runs on this machine left half done. ``only`` names the add-ons that were read, if not all were."""
    for repair in declared().values():
        yield from repair.unfinished(connection, cluster, only)
