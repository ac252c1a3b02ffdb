"""The rules. Each is written once, and runs at synth, on a plan and against a live cluster."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, NotChecked, Proved, Report, Severity, worst_first
from eksready.model.unknown import Unknown
from eksready.rules import discovery
from eksready.rules.outcomes import OUTCOMES
from eksready.rules.rule import Result, Rule

RULES = discovery.in_order((*discovery.declared(), *OUTCOMES))
"""By name. Causes come before their effects."""


def evaluate(cluster: Cluster, only: Collection[Rule] = ()) -> Report:
    chosen = only or RULES.values()
    results = [result for rule in chosen for result in _isolated(rule, cluster)]
    if cluster.seen.is_whole and isinstance(cluster.seen.nodes, Unknown):
        results += [
            NotChecked(x.name, cluster.address, cluster.seen.nodes.reason) for x in chosen if x.needs_kubernetes
        ]
    return Report(
        _by_cause(cluster, (each for each in results if isinstance(each, Finding))),
        tuple(each for each in results if isinstance(each, NotChecked)),
        proved=tuple(each for each in results if isinstance(each, Proved)),
    )


def named(names: Iterable[str]) -> list[Rule]:
    return [RULES[each] for each in names]


def _isolated(rule: Rule, cluster: Cluster) -> Iterator[Result]:
    """What a rule found before it raised still stands. The error's message is never shown: it may quote a secret."""
    try:
        for result in rule.check(cluster):
            yield replace(result, link=rule.link) if rule.link and isinstance(result, Finding) else result
    except Exception as error:
        _log_failure(rule, error)
        reason = f"the rule failed with {type(error).__name__}, which is a bug in eksready. --verbose shows where"
        yield NotChecked(rule.name, cluster.address, reason, rule_failed=True)


def _log_failure(rule: Rule, error: Exception) -> None:
    import logging  # Deferred: a check of a plan has no other use for these.
    import traceback

    places = " > ".join(f"{each.filename}:{each.lineno}" for each in traceback.extract_tb(error.__traceback__)[1:])
    logging.getLogger(__name__).debug("rule %s raised %s at %s", rule.name, type(error).__name__, places)


def _by_cause(cluster: Cluster, findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Puts each effect under its first cause, and the worst causes first."""
    addons = {addon.address for addon in cluster.installations}
    groups: list[list[Finding]] = []
    failed: set[str] = set()
    for finding in findings:
        # Most findings can have no cause among those before them, and need not be compared with each.
        for group in () if failed.isdisjoint(RULES[finding.rule].caused_by) else groups:
            if any(_explains(cause, finding, cause.subject in addons) for cause in group):
                group.append(replace(finding, effect=True))
                break
        else:
            groups.append([finding])
        if finding.severity is Severity.ERROR:
            failed.add(finding.rule)
    return worst_first(groups)


def _explains(cause: Finding, effect: Finding, about_an_addon: bool) -> bool:
    if effect.independent:
        return False
    reaches = not about_an_addon if cause.affects is None else effect.subject in cause.affects
    related = cause.subject == effect.subject or reaches
    return related and cause.severity is Severity.ERROR and cause.rule in RULES[effect.rule].caused_by
