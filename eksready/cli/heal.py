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
@repair_options
@grace_option
@dry_run_option
@yes_option
@report_options
def heal(cluster: str, grace: timedelta, yes: bool, format: str, outputs: Outputs, **options: Any) -> None:
    """Diagnose a cluster and repair what may be repaired.

    It updates an add-on through EKS only where --allow names that repair: if Terraform is waiting on the add-on
    somewhere, an update makes it fail and taint the add-on. Replacing stuck nodes has to be allowed too.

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
