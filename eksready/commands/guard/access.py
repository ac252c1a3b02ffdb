"""The step that our own stacks run before Terraform makes the administrators' access entries.

A cluster that was created without ``admins`` has an entry for its creator, which is in no state. Once that principal is
named, EKS refuses Terraform's entry in every apply.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from eksready.clients.aws import AwsError
from eksready.clients.terraform.program import TerraformError
from eksready.clock import SystemClock
from eksready.commands.guard.command import TERRAFORM_PID_VARIABLE
from eksready.commands.guard.steps import Write
from eksready.errors import EksreadyError
from eksready.model.guard_input import GuardInput
from eksready.model.policy import RELEASE_CREATOR_ENTRY
from eksready.model.wording import printable
from eksready.reconcile.context import Context
from eksready.repairs import release_creator_entry as repair
from eksready.repairs.release_creator_entry import Entry
from eksready.reports.console import Console
from eksready.rules import fixes
from eksready.sources.terraform import root_module, state

_TYPE = "aws_eks_access_entry"


def run(spec: GuardInput, write: Write, enforcing: bool) -> None:
    """Fails only when it is certain that EKS will refuse an entry."""
    console = Console(write)
    try:
        context = Context.open(spec, console, SystemClock(), enforcing=enforcing)
        entries = _existing(context)
    except EksreadyError as error:
        console.say(f"The access entries of {spec.cluster_name} are not checked: {error}")
        return
    if not entries:
        return
    try:
        entries = _unmanaged(spec, entries)
    except (OSError, TerraformError) as error:
        doubt = f"{error}. If Terraform does not manage it, EKS will refuse Terraform's"
        _advise(context, write, {each["principalArn"]: doubt for each in entries})
        return
    _release(context, write, entries)


def _existing(context: Context) -> list[Entry]:
    connection = context.connection
    if connection.description.get("accessConfig", {}).get("authenticationMode") == "CONFIG_MAP":
        return []
    return [entry for each in context.spec.admins if (entry := repair.entry_of(connection, each))]


def _unmanaged(spec: GuardInput, entries: Sequence[Entry]) -> list[Entry]:
    """Those that Terraform neither has nor is importing."""
    folder, (region, account) = Path.cwd(), spec.cluster_arn.split(":")[3:5]
    cluster = state.ClusterRef(spec.cluster_name, region, account)

    def has_the_cluster(stored: state.State) -> bool:
        return any(each.may_be(cluster) for each in stored.clusters)

    stored = state.of_this_run(TERRAFORM_PID_VARIABLE)
    if not has_the_cluster(stored):
        # A state file is empty for a moment each time that Terraform saves it.
        stored = state.of_this_run(TERRAFORM_PID_VARIABLE)
    if not has_the_cluster(stored) and not root_module.may_import(folder, "aws_eks_cluster", cluster.name):
        raise TerraformError("Terraform's state does not show the cluster yet")
    managed = {each.principal for each in stored.access_entries if each.cluster.may_be(cluster)}
    return [
        each
        for each in entries
        if each["principalArn"] not in managed
        and not root_module.may_import(folder, _TYPE, f"{cluster.name}:{each['principalArn']}")
    ]


def _release(context: Context, write: Write, entries: Sequence[Entry]) -> None:
    """After a failure Terraform makes no entry, so none may be deleted unless the step then passes."""
    refused = {each["principalArn"]: why for each in entries if (why := _objection(context, each))}
    released = False
    for entry in () if refused else entries:
        if context.repairer.run([repair.action(entry)]):
            released = True
        else:
            refused[entry["principalArn"]] = "it could not be deleted"
    _advise(
        context, write, {principal: f"Terraform does not manage it, and {why}" for principal, why in refused.items()}
    )
    if refused and not released and _still_there(context, refused):
        raise EksreadyError(
            f"EKS would refuse Terraform's access entry for {' and '.join(refused)} with ResourceInUseException. "
            "Import or delete the one that exists, as shown above, and deploy again."
        )


def _objection(context: Context, entry: Entry) -> str:
    denied = "" if RELEASE_CREATOR_ENTRY in context.spec.policy.allowed else f"{RELEASE_CREATOR_ENTRY} is denied"
    return repair.surplus(context.connection, entry) or denied


def _still_there(context: Context, refused: Mapping[str, str]) -> bool:
    """A deletion whose reply was lost may have been made all the same."""
    try:
        return all(repair.entry_of(context.connection, principal) for principal in refused)
    except AwsError:
        return False


def _advise(context: Context, write: Write, reasons: Mapping[str, str]) -> None:
    name = context.spec.cluster_name
    for principal, reason in reasons.items():
        found = root_module.addresses(Path.cwd(), _TYPE, "principal_arn", principal)
        address = found[0] if len(found) == 1 else f"{_TYPE}.NAME # as the plan names it"
        lines = (
            f"{principal} has an access entry in {name} already, which is left as it is: {reason}.",
            "To keep it, add to the root module:",
            *(f"  {line}" for line in fixes.import_block(address, f"{name}:{principal}").split("\n")),
            "Or delete it, and let Terraform make a new one:",
            f"  {repair.command(context.connection, principal)}",
        )
        write("\n".join(map(printable, lines)))
