"""Keeps sensitive configuration out of a report, whichever rule draws on it.

Any other sensitive value enters the model as unknown. ``configuration_values`` is read even when it is sensitive, since
one secret in it marks all of it. So the cluster is judged a second time without what its source marked. What the rules
say both times owes nothing to a secret, and the rest is withheld.
"""

from collections.abc import Callable
from dataclasses import replace

from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, NotChecked, Report
from eksready.model.secrets import Secrets, without_secrets

_WITHHELD = "details are withheld, because configuration_values is marked sensitive"
_HOW_TO_SEE = "to see the details and the fix, plan it on your own machine with nonsensitive() around the values"


def judged_discreetly(cluster: Cluster, judge: Callable[[Cluster], Report]) -> Report:
    report = judge(cluster)
    if not any(each.has_secrets for each in cluster.addons):
        return report
    public = _Public(cluster, judge(without_secrets(cluster)))
    findings, not_checked = map(public.finding, report.findings), map(public.not_checked, report.not_checked)
    return replace(report, findings=tuple(findings), not_checked=tuple(not_checked))


class _Public:
    """What may be said of a cluster. ``blind`` is the report that was made without its secrets."""

    def __init__(self, cluster: Cluster, blind: Report) -> None:
        self._said = {(x.rule, x.subject, part) for x in blind.findings for part in (x.message, *x.evidence, x.fix)}
        self._not_checked = set(blind.not_checked)
        results: tuple[Finding | NotChecked, ...] = (*blind.findings, *blind.not_checked)
        self._subjects = {cluster.address, *(x.address for x in cluster.addons), *(x.subject for x in results)}
        self._repeated, self._every_word = Secrets(), Secrets()
        for addon in cluster.addons:
            self._every_word.note_every_word(cluster.name, addon)
            # Only a live cluster can repeat a value in words of its own, which both reports then quote.
            if cluster.status:
                self._repeated.note(cluster.name, addon)

    def finding(self, finding: Finding) -> Finding:
        def is_public(part: object) -> bool:
            return not part or (finding.rule, finding.subject, part) in self._said

        # The message is what was found, so it stays, less each word of the configuration.
        message = finding.message if is_public(finding.message) else self._every_word.text(finding.message)
        shown = replace(finding, subject=self._subject(finding.subject), message=message)
        if not all(map(is_public, (*finding.evidence, finding.fix))):
            shown = replace(shown, evidence=(*filter(is_public, finding.evidence), _WITHHELD), fix=_HOW_TO_SEE)
        return self._repeated.finding(shown)

    def not_checked(self, entry: NotChecked) -> NotChecked:
        reason = self._repeated.text(entry.reason) if entry.rule_failed or entry in self._not_checked else _WITHHELD
        return replace(entry, subject=self._subject(entry.subject), reason=reason)

    def _subject(self, subject: str) -> str:
        return subject if subject in self._subjects else self._every_word.text(subject)
