"""The rules' own descriptions, for ``eksready explain`` and docs/rules.md."""

import textwrap

from eksready.analysis import acceptance
from eksready.rules import RULES, refusals
from eksready.rules.rule import Rule

_INTRODUCTION = """\
# Rules

<!-- Made from the rules: eksready explain --format markdown > docs/rules.md -->

The same rules run at synth, on a plan and against a live cluster. Each is silent where its source says nothing of the
matter, and reports "not checked" where a value that it needs is unknown. An `error` will fail, or will replace a
cluster or a core add-on. A `warning` may fail. You can [suppress a finding](pull-requests.md#suppress-a-finding)."""

_TERMS = """\
On this page, synth is the step in which the constructs write Terraform code, and the guard is the checks that they add
to the apply. `--live` has `eksready check` read the running cluster as well as the plan. The grace period is how long a
node may take to start, which is five minutes by default. The shipped facts are eksready's own copy of EKS's lists of
add-ons, versions, schemas and instance types. The lock file is a newer copy for your add-ons, which `eksready lock`
writes."""

_OF_CONSTRAINTS = """\
# What EKS refuses

<!-- Made from the table: eksready explain constraints --format markdown > docs/constraints.md -->

Terraform's own validation lets most of these through, and AWS refuses them during the apply. eksready holds each
request to them at synth and in a plan, and a new node group's also in the guard.
[analysis.md](analysis.md#what-eks-will-refuse) says when a finding is an error. None was tried against AWS here:
each comes from the source beside it."""


def index() -> str:
    width = max(map(len, RULES))
    return "\n".join(f"{name:{width}}  {RULES[name].summary}" for name in sorted(RULES))


def page(rule: Rule, *, markdown: bool = False) -> str:
    paragraphs = [rule.summary, *rule.explanation.split("\n\n")]
    if rule.caused_by:
        paragraphs.append(f"It is listed as an effect when it follows from {', '.join(rule.caused_by)}.")
    wrapped = (textwrap.fill(each, 120 if markdown else 80, break_on_hyphens=False) for each in paragraphs)
    return "\n\n".join((f"## {rule.name}" if markdown else rule.name, *wrapped))


def manual() -> str:
    rules = [RULES[name] for name in sorted(RULES)]
    table = ["| Rule | Finds |", "|---|---|", *(f"| [{x.name}](#{x.name}) | {x.summary} |" for x in rules)]
    return "\n\n".join((_INTRODUCTION, _TERMS, "\n".join(table), *(page(x, markdown=True) for x in rules)))


def constraints(*, markdown: bool = False) -> str:
    rule_of = dict(zip(acceptance.Stage, refusals.RULES, strict=True))
    sections = [_OF_CONSTRAINTS] if markdown else []
    for kind, noun in refusals.NOUNS.items():
        rows = [(x.statement, rule_of[x.stage], x.source) for x in acceptance.constraints() if kind in x.kinds]
        if markdown:
            lines = ["| Constraint | Rule | Source |", "|---|---|---|", *(f"| {' | '.join(row)} |" for row in rows)]
            sections += [f"## {noun[0].upper()}{noun[1:]}: `{kind}`", "\n".join(lines)]
        else:
            texts = (f"{statement} [{rule}: {source}]" for statement, rule, source in rows)
            lines = [textwrap.fill(each, 80, initial_indent="  - ", subsequent_indent="    ") for each in texts]
            sections.append("\n".join((kind, *lines)))
    return "\n\n".join(sections)
