"""Reviews the plans that were found, one at a time, and makes one report of them.

Only its findings and its graphs are kept of a plan, so a hundred plans need about the memory of the largest.
"""

import gc
from collections.abc import Iterable
from dataclasses import field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from eksready.commands.check import NO_EKS, review, settling
from eksready.commands.check.companions import Companions
from eksready.commands.check.search import STANDARD_INPUT, Found, PlanFile
from eksready.errors import InputError, UnreachableError
from eksready.frozen import frozen
from eksready.model.findings import Report, ReviewedPlan, UnreadPlan, with_effects, worst_first
from eksready.model.wording import plural
from eksready.reports import mermaid
from eksready.sources.terraform.clusters import Plan
from eksready.sources.terraform.plan_files import read_plans
from eksready.sources.terraform.source_files import CODE_UNUSED

if TYPE_CHECKING:
    from eksready.sources.snapshot.file import Snapshot


@frozen
class Options:
    live: bool = False
    aws_only: bool = False
    graphs: bool = False
    """Whether a format that shows them is asked for."""
    snapshots: "tuple[Snapshot, ...]" = ()


@frozen
class Batch:
    report: Report
    scope: str
    """What was looked at, such as ``3 plans, 2 clusters, 7 add-ons``."""
    graphs: list[mermaid.Graph] = field(default_factory=list)
    places: dict[str, tuple[Path, ...]] = field(default_factory=dict)
    """For ``locations.locator``."""
    unnamed: frozenset[str] = frozenset()
    """For ``Baseline.applied_to``."""


@frozen
class _Reviewed:
    file: PlanFile
    plan: ReviewedPlan
    report: Report
    addons: int
    graphs: list[mermaid.Graph]


def review_all(found: Found, companions: Companions, options: Options) -> Batch:
    """A plan that cannot be read is named in the report. Raises InputError if none can be."""
    done: list[_Reviewed] = []
    unread = list(found.unread)
    for number, file in enumerate(found.plans):
        if number:
            gc.collect()  # The last plan's readers refer to each other, and a run seldom looks for cycles by itself.
        try:
            done += _reviewed(file, companions, options)
        except InputError as error:
            unread.append(UnreadPlan(file.name, str(error)))
        except UnreachableError as error:
            if not found.plans[1:]:
                raise
            raise UnreachableError(f"For the plan {file.name}: {error}") from error
    if not done:
        raise InputError("\n".join(dict.fromkeys(each.reason for each in unread)))
    return _together(done, tuple(unread))


def _reviewed(file: PlanFile, companions: Companions, options: Options) -> list[_Reviewed]:
    plans, results = read_plans(file.source, file.homes), []
    lock, suppressions = companions.lock_for(file), companions.suppressions_for(file)
    for number, plan in enumerate(plans, start=1):
        result = review(
            plan,
            lock=lock,
            suppressions=suppressions,
            live=options.live,
            aws_only=options.aws_only,
            snapshots=options.snapshots,
        )
        companions.note_use(suppressions, result.unused)
        report, clusters, has_source = result.report, result.clusters, _has_source(plan)
        advised = (settling.advised(x, live=options.live, has_source=has_source) for x in report.not_checked)
        name = f"{file.name} #{number}" if plans[1:] else file.name
        failing = frozenset(each.subject for each in report.errors)
        results.append(
            _Reviewed(
                file,
                ReviewedPlan(name, file.folder, tuple(each.name for each in clusters), report.not_looked_at),
                replace(report, not_checked=tuple(advised)),
                sum(addon.change is not None for cluster in clusters for addon in cluster.addons),
                [mermaid.Graph(each.name, mermaid.graph(each, failing)) for each in clusters if options.graphs],
            )
        )
    return results


def _has_source(plan: Plan) -> bool:
    """Whether --source has nothing to add."""
    is_read = bool(plan.stack_folder or (plan.written and plan.written.configuration.source))
    return is_read and not any(each.reason.startswith(CODE_UNUSED) for each in plan.not_checked)


def _together(done: list[_Reviewed], unread: tuple[UnreadPlan, ...]) -> Batch:
    several = len(done) + len(unread) > 1
    labelled = [(each.plan.name if several else "", each) for each in done]
    clusters = sum(len(each.plan.clusters) for each in done)
    report = Report(
        worst_first(with_effects(replace(x, plan=name) for name, each in labelled for x in each.report.findings)),
        tuple(replace(x, plan=name) for name, each in labelled for x in each.report.not_checked),
        tuple(
            replace(x, finding=replace(x.finding, plan=name)) for name, each in labelled for x in each.report.suppressed
        ),
        not_looked_at=tuple(dict.fromkeys(gap for each in done for gap in each.plan.not_looked_at)),
        nothing_checked="" if clusters else NO_EKS + "s" * (len(done) > 1),
        plans=tuple(each.plan for each in done),
        unread=unread,
    )
    scope = [plural(len(done), "plan")] if several else []
    scope += [plural(clusters, "cluster"), plural(sum(each.addons for each in done), "add-on")] if clusters else []
    return Batch(
        report,
        ", ".join(scope),
        [graph._replace(plan=name) for name, each in labelled for graph in each.graphs],
        {name: tuple(_places(each.file)) for name, each in labelled},
        frozenset(each.plan.name for each in done if not each.file.folder or each.plan.name != each.file.name),
    )


def _places(file: PlanFile) -> Iterable[Path]:
    return Path("plan.json" if file.source == STANDARD_INPUT else file.source), *file.homes
