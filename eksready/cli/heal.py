import sys
from datetime import timedelta
from typing import Any

import click

from eksready.cli._access import region_option
from eksready.cli._grace import grace_option
from eksready.cli._output import Outputs, emit, report_options
from eksready.cli._repairs import confirmation, dry_run_option, repair_options, repairs_from, yes_option
from eksready.errors import UnreachableError


@click.command()
@click.argument("cluster")
@region_option()
@repair_options(terraform_may_wait=True)
@grace_option
@dry_run_option
@yes_option
@report_options
def heal(cluster: str, grace: timedelta, yes: bool, format: str, outputs: Outputs, **options: Any) -> None:
    """Diagnose a running cluster and repair it.

    By default it only adds tolerations to an add-on's Deployments and restarts an add-on's pods. To have it update an
    add-on through EKS, give --allow update-addon, and only when no Terraform is waiting on that add-on: Terraform
    would fail and taint it. To have it replace stuck nodes, give --allow replace-node.

    \b
    Example:
      eksready heal prod --region eu-west-1 --dry-run
    """
    from eksready.commands import heal as use_case

    repairs = repairs_from(**options, terraform_may_wait=True)
    repairs.console.shows_fixes = False
    with repairs.console.summarizing_a_failure():
        healing = use_case.heal(repairs, cluster, confirmation(repairs, yes), grace)
    status = emit(healing.report, format, outputs, scope=f"cluster {cluster}")
    repairs.console.summarize()
    sys.exit(status or (UnreachableError.exit_status if healing.blind else 0))
