import difflib

import click

from eksready.errors import InputError


def _rule_names(context: click.Context, parameter: click.Parameter, incomplete: str) -> list[str]:
    from eksready.rules import RULES

    return sorted(name for name in RULES if name.startswith(incomplete))


@click.command()
@click.argument("rule", required=False, shell_complete=_rule_names)
@click.option(
    "--format",
    type=click.Choice(("text", "markdown")),
    default="text",
    show_default=True,
    help="What goes to standard output.",
)
def explain(rule: str | None, format: str) -> None:
    """Say what a rule finds and why.

    RULE is the name in a finding's first line. Without it, this lists the rules. `eksready explain constraints`
    lists what EKS refuses, with the sources.

    \b
    Example:
      eksready explain addon-unschedulable
    """
    from eksready.reports import reference
    from eksready.rules import RULES

    if rule is None:
        click.echo(reference.manual() if format == "markdown" else reference.index())
        return
    name = rule.strip().lower().replace("_", "-")
    if name == "constraints":
        click.echo(reference.constraints(markdown=format == "markdown"))
        return
    if name not in RULES:
        close = "".join(f" Did you mean {each}?" for each in difflib.get_close_matches(name, RULES, n=1))
        raise InputError(f"There is no rule {rule}.{close} `eksready explain` lists them.")
    click.echo(reference.page(RULES[name], markdown=format == "markdown"))
