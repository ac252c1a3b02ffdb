"""Adds to a plan's review what EKS and the cluster say of each upgrade in it, as the guard would."""

from dataclasses import replace
from pathlib import Path

from eksready.analysis.upgrades import step_of
from eksready.commands import readiness
from eksready.commands.check import suppressions
from eksready.commands.check.upgrading import readiness_of
from eksready.commands.recover.planned import Planned
from eksready.commands.repair_options import RepairOptions
from eksready.errors import InputError, UnreachableError
from eksready.model.access import AwsAccess
from eksready.model.findings import NotChecked, Report
from eksready.model.unknown import known_or
from eksready.rules.lifecycle import upgrade_insight
from eksready.sources.terraform.clusters import PlannedCluster
from eksready.sources.terraform.state import ClusterRef


def with_readiness(planned: Planned, repairs: RepairOptions, folder: Path) -> Planned:
    """What cannot be asked is shown as not checked, and stops nothing. ``folder`` has the suppressions."""
    review = planned.review
    ignored = {(each.finding.rule, each.finding.subject) for each in review.suppressed}
    for each in planned.clusters:
        if step_of(each.model):
            report, _ = suppressions.suppress(_asked(each, repairs), suppressions.find(folder))
            repairs.console.show((), report.not_checked)
            findings = tuple(x for x in report.findings if (x.rule, x.subject) not in ignored)
            review = readiness.joined(Report(findings), review)
    return replace(planned, review=review)


def _asked(planned: PlannedCluster, repairs: RepairOptions) -> Report:
    model = planned.model
    place = ClusterRef(model.name, known_or(planned.region, ""), model.account)
    try:
        live = repairs.open(place, model.dialect, known_or(planned.access, AwsAccess()))
        return readiness_of(live.connection, planned)
    except (InputError, UnreachableError) as error:
        return Report(not_checked=(NotChecked(upgrade_insight.NAME, model.address, str(error)),))
