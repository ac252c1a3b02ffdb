"""The rules' own descriptions, for ``eksready explain`` and docs/rules.md."""

import textwrap

from eksready.rules import RULES
from eksready.rules.rule import Rule

_INTRODUCTION = """\
# Rules

<!-- Made from the rules: eksready explain --format markdown > docs/rules.md -->

The same rules run at synth, on a plan and against a live cluster. Each is silent where its source says nothing of the
matter, and reports "not checked" where a value that it needs is unknown. An `error` will fail, or will replace a
cluster or a core add-on. A `warning` may fail. [check.md](check.md#suppressing-a-finding) shows how to suppress one."""


def index() -> str:
    width = max(map(len, RULES))
    return "\n".join(f"{name:{width}}  {RULES[name].summary}" for name in sorted(RULES))


def page(rule: Rule, *, markdown: bool = False) -> str:
    paragraphs = [rule.summary, rule.explanation]
    if rule.caused_by:
        paragraphs.append(f"It is listed as an effect when it follows from {', '.join(rule.caused_by)}.")
    wrapped = (textwrap.fill(each, 120 if markdown else 80, break_on_hyphens=False) for each in paragraphs)
    return "\n\n".join((f"## {rule.name}" if markdown else rule.name, *wrapped))


def manual() -> str:
    rules = [RULES[name] for name in sorted(RULES)]
    table = ["| Rule | Finds |", "|---|---|", *(f"| [{x.name}](#{x.name}) | {x.summary} |" for x in rules)]
    return "\n\n".join((_INTRODUCTION, "\n".join(table), *(page(rule, markdown=True) for rule in rules)))
