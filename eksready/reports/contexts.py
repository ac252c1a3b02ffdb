"""How to get the kubeconfig context that a report's commands name."""

import re

from eksready.model.findings import Report
from eksready.model.fixes import ShellCommand
from eksready.model.wording import printable
from eksready.reports import fixes

_CONTEXT = re.compile(r"--(?:kube-)?context arn:[\w-]+:eks:([\w-]+):(\d+):cluster/([\w-]+)")


def lines(report: Report) -> list[str]:
    """One for each cluster that has such a command."""
    texts = (text for each in report.findings for text in (*each.evidence, fixes.render(each.fix)))
    return [
        printable(
            f"If the context is missing, add it with the credentials of account {account}: "
            f"`{ShellCommand(('aws', 'eks', 'update-kubeconfig', '--name', name, '--region', region))}`"
        )
        for region, account, name in dict.fromkeys(found for text in texts for found in _CONTEXT.findall(text))
    ]
