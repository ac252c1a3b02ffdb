"""Examines every cluster of some regions and profiles at once."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta
from functools import partial

from eksready.clients.aws import MOST_AT_ONCE, Aws, asking
from eksready.clients.connection import Connection
from eksready.clock import Clock
from eksready.commands.doctor import upgrade
from eksready.commands.doctor.examination import Offers, examine
from eksready.errors import InputError, UnreachableError
from eksready.frozen import frozen
from eksready.model.access import AwsAccess
from eksready.model.findings import NotChecked, Report
from eksready.model.wording import plural
from eksready.rules.unread import lacks_access
from eksready.sources.live import network
from eksready.sources.live.network.listing import MOST_VPCS, Listing, list_parts
from eksready.sources.live.unread import AwsOnlyConnection

_EVERY_RULE = "all"
_FEW_AT_ONCE = 2


@frozen
class Survey:
    report: Report
    examined: int
    missed: int
    """Clusters, and whole regions, that could not be asked."""


@frozen
class _Target:
    aws: Aws
    offers: Offers
    name: str
    label: str


@frozen
class _Outcome:
    report: Report
    arn: str = ""
    """Set if the cluster was examined."""
    missed: bool = False
    transient: bool = False


def survey(
    places: Sequence[AwsAccess],
    clock: Clock,
    grace: timedelta,
    at_once: int = MOST_AT_ONCE,
    *,
    aws_only: bool = False,
    upgrade_to: str = "",
) -> Survey:
    def connect(target: _Target) -> Connection:
        return (AwsOnlyConnection if aws_only else Connection)(target.aws, target.name, clock, grace=grace)

    def turn(target: _Target) -> _Outcome:
        return _examine(target, connect(target), upgrade_to=upgrade_to)

    pool = ThreadPoolExecutor(at_once)
    try:
        listings = list(pool.map(_targets, places))
        targets = [target for each in listings if isinstance(each, list) for target in each]
        if upgrade_to and targets:
            upgrade.require_a_version(targets[0].offers.calendar(), upgrade_to)
        connections = [*map(connect, targets)]
        parts = _parts_of_vpcs(pool, connections)
        outcomes = list(pool.map(partial(_examine, upgrade_to=upgrade_to), targets, connections, parts))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # On Ctrl-C, what has not begun is dropped.
    # Each call has already backed off. What still failed gets another turn, now that the crowd has gone.
    again = [index for index, outcome in enumerate(outcomes) if outcome.transient]
    with ThreadPoolExecutor(_FEW_AT_ONCE) as pool:
        for index, outcome in zip(again, pool.map(turn, (targets[x] for x in again)), strict=True):
            outcomes[index] = outcome
    return _combined([*(each for each in listings if isinstance(each, _Outcome)), *outcomes])


def _targets(access: AwsAccess) -> list[_Target] | _Outcome:
    def label(region: str) -> str:
        return "/".join(filter(None, (access.profile, region))) or "the default region"

    try:
        aws = Aws(access, crowded=True)
        with asking():
            place, pages = label(aws.eks.meta.region_name), aws.eks.get_paginator("list_clusters").paginate()
            names = sorted({name for page in pages for name in page.get("clusters", ())})
    except UnreachableError as error:
        return _Outcome(_unchecked(label(access.region), str(error)), missed=True)
    offers = Offers(aws)
    return [_Target(aws, offers, name, f"{place}/{name}") for name in names]


def _parts_of_vpcs(pool: Executor, connections: Sequence[Connection]) -> list[Listing | None]:
    """For each cluster, a listing that it shares with the others of its region."""

    def vpc_of(connection: Connection) -> str:
        try:
            return network.vpc_of(connection)
        except Exception:  # Its examination meets the same, and reports it.
            return ""

    homes = [*zip((each.aws for each in connections), pool.map(vpc_of, connections), strict=True)]
    regions: dict[Aws, list[str]] = defaultdict(list)
    for aws, vpc in dict.fromkeys(each for each in homes if each[1]):
        regions[aws].append(vpc)
    batches = [(aws, x[at : at + MOST_VPCS]) for aws, x in regions.items() for at in range(0, len(x), MOST_VPCS)]
    listed = zip(batches, pool.map(lambda each: list_parts(*each), batches), strict=True)
    found = {(aws, vpc): listing for (aws, vpcs), listing in listed for vpc in vpcs}
    return [found.get(each) for each in homes]


def _examine(target: _Target, connection: Connection, parts: Listing | None = None, *, upgrade_to: str) -> _Outcome:
    try:
        own = network.of_cluster(connection, parts) if parts else None
        report = examine(connection, target.offers, target.offers.calendar(), upgrade_to, own).report
    except InputError:
        return _Outcome(_unchecked(target.label, "it has been deleted since it was listed"))
    except UnreachableError as error:
        return _Outcome(_unchecked(target.label, str(error)), missed=True, transient=error.transient)
    except Exception as error:  # One cluster's surprise must not cost the reports of the rest.
        reason = f"eksready failed with {type(error).__name__}; `eksready doctor {target.name}` shows where"
        return _Outcome(_unchecked(target.label, reason), missed=True)
    finally:
        connection.close()

    def subject(own: str) -> str:
        return target.label if own == target.name else f"{target.label}: {own}"

    findings = tuple(replace(each, subject=subject(each.subject)) for each in report.findings)
    unchecked = tuple(replace(each, subject=subject(each.subject)) for each in report.not_checked)
    return _Outcome(replace(report, findings=findings, not_checked=unchecked), connection.arn)


def _unchecked(subject: str, reason: str) -> Report:
    return Report(not_checked=(NotChecked(_EVERY_RULE, subject, reason),))


def _combined(outcomes: Sequence[_Outcome]) -> Survey:
    """Clusters with errors come first. Of one that two profiles both see, the fuller report is kept."""
    best: dict[str | int, _Outcome] = {}
    for index, outcome in enumerate(outcomes):
        rival = best.setdefault(outcome.arn or index, outcome)
        if _gaps(outcome.report) < _gaps(rival.report):
            best[outcome.arn] = outcome
    kept = sorted(best.values(), key=lambda each: not each.report.errors)
    missed, in_part = sum(each.missed for each in kept), sum(bool(each.report.not_looked_at) for each in kept)
    gaps = [f"Kubernetes objects in {plural(in_part, 'cluster')}"] if in_part else []
    report = Report(
        tuple(finding for each in kept for finding in each.report.findings),
        tuple(entry for each in kept for entry in each.report.not_checked),
        not_looked_at=(*gaps, *(["the clusters and regions out of reach"] if missed else [])),
    )
    return Survey(report, sum(bool(each.arn) for each in kept), missed)


def _gaps(report: Report) -> tuple[bool, int, int]:
    return lacks_access(report), -len(report.errors), len(report.not_checked)
