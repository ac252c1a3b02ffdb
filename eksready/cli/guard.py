import click

from eksready.guard.command import STEPS


@click.command()
@click.argument("step", type=click.Choice(STEPS))
def guard(step: str) -> None:
    """Run a guard step, as the Terraform graph does.

    The step reads its wave of add-ons from EKSREADY_GUARD_SPEC. With EKSREADY_GUARD=warn it only reports, and with
    EKSREADY_GUARD=off it does nothing.
    """
    from eksready.guard import steps

    steps.run(step, click.echo)
