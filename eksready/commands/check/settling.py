"""What would settle each thing that a plan left unchecked."""

import re
from dataclasses import replace

from eksready.model.findings import NotChecked
from eksready.sources.terraform.source_files import CODE_UNUSED

_SOURCE = "run `terraform init` where the plan was made and check it there, or name that folder with --source"
_GUARD = "nothing can before the apply, where the guard checks it"
_LIVE = "add --live, once the cluster exists"
_DOCTOR = "run `eksready doctor` after the apply"

# For an entry whose rule gave none: the first that matches the reason. A reason that gives its own advice gets no more.
_ADVICE = (
    (r"`eksready |`cdktf |`terraform |--source|--live|--aws-only|Fix: |AWS_PROFILE", ""),
    (CODE_UNUSED, _SOURCE),
    (r"marked sensitive", "plan it on your own machine with nonsensitive() around the value"),
    (r"would refuse its values|could not be read, since|Helm cannot parse", "fix its values"),
    (r"configuration is not valid", "fix its configuration_values"),
    (r"or is not set|may be set|through a local|was not traced", _SOURCE),
    (r"known only after apply", _GUARD),
    (r"\brole\b|\bpolicy\b", _DOCTOR),
)


def advised(entry: NotChecked, *, live: bool, has_source: bool) -> NotChecked:
    """``live`` and ``has_source`` say what the user has already given, which is not asked for again."""
    if entry.rule_failed:
        return entry
    advice = entry.settled_by or next(
        (advice for pattern, advice in _ADVICE if re.search(pattern, entry.reason)), _LIVE
    )
    if advice == _SOURCE and has_source:
        advice = _GUARD
    return replace(entry, settled_by=_DOCTOR if live and "--live" in advice else advice)
