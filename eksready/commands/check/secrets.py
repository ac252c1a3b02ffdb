"""Keeps sensitive configuration out of a report.

Any other sensitive value enters the model as unknown. ``configuration_values`` is read even when it is sensitive, since
one secret in it marks all of it, so what the rules drew from it is taken out afterwards.
"""

import re
from dataclasses import replace

from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Report

_WITHHELD = "details are withheld, because configuration_values is marked sensitive"
_QUOTE_CONFIGURATION = frozenset(
    {
        "configuration-invalid",
        "configuration-misplaced",
        "configuration-schema",
        "addon-unschedulable",
        "too-few-pod-slots",
        "nodes-full",
    }
)
_ABOUT_NODES_ALONE = re.compile(r"node group [^:;]+: (taint \S+ is not tolerated(; |$))+")


def withheld(cluster: Cluster, report: Report) -> Report:
    secret = {addon.address for addon in cluster.addons if addon.spec.secret}
    if not secret:
        return report

    def quotes(rule: str, subject: str) -> bool:
        return subject in secret and rule in _QUOTE_CONFIGURATION

    return Report(
        tuple(_bare(each) if quotes(each.rule, each.subject) else each for each in report.findings),
        tuple(
            replace(each, reason=_WITHHELD) if each.subject in secret and each.rule == "addon-unschedulable" else each
            for each in report.not_checked
        ),
    )


def _bare(finding: Finding) -> Finding:
    evidence = (*filter(_ABOUT_NODES_ALONE.fullmatch, finding.evidence), _WITHHELD)
    fix = "to see the details and the fix, plan it on your own machine with nonsensitive() around the values"
    return replace(finding, evidence=evidence, fix=fix)
