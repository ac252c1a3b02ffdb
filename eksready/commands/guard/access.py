"""The guard's step before Terraform makes the administrators' access entries.

A cluster that was created without ``admins`` has an entry for its creator, which is in no state. Once that principal is
named, EKS refuses Terraform's entry in every apply.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from eksready.analysis.commands import aws_eks
from eksready.clients.aws import AwsError
from eksready.clients.terraform.program import TerraformError
from eksready.clock import SystemClock
from eksready.commands.guard.command import TERRAFORM_PID_VARIABLE
from eksready.errors import EksreadyError
from eksready.model.guard_input import GuardInput
from eksready.model.wording import printable
from eksready.reconcile.live_cluster import LiveCluster
from eksready.repairs import registry
from eksready.repairs.action import Action
from eksready.repairs.repair import DuplicateEntry
from eksready.reports import code
from eksready.reports.console import Console
from eksready.reports.wrapping import CODE_INDENT
from eksready.rules import fixes
from eksready.sources.live.access_entries import Entry, entry_of, scopes_of
from eksready.sources.terraform import root_module, state

_TYPE = "aws_eks_access_entry"


def run(given: GuardInput, console: Console, enforcing: bool) -> None:
    """Fails only when it is certain that EKS will refuse an entry."""
    try:
        live = LiveCluster.of(given, console, SystemClock(), enforcing=enforcing)
        entries = _existing(live, given.admins)
    except EksreadyError as error:
        console.say(f"The access entries of {given.cluster_name} are not checked: {error}")
        return
    if not entries:
        return
    try:
        entries = _unmanaged(given, entries)
    except (OSError, TerraformError) as error:
        doubt = f"{error}. If Terraform does not manage it, EKS will refuse Terraform's"
        _advise(live, {each["principalArn"]: doubt for each in entries})
        return
    _release(live, entries)


def _existing(live: LiveCluster, admins: Sequence[str]) -> list[Entry]:
    connection = live.connection
    if connection.description.get("accessConfig", {}).get("authenticationMode") == "CONFIG_MAP":
        return []
    return [entry for each in admins if (entry := entry_of(connection, each))]


def _unmanaged(given: GuardInput, entries: Sequence[Entry]) -> list[Entry]:
    """Those that Terraform neither has nor is importing."""
    folder, (region, account) = Path.cwd(), given.cluster_arn.split(":")[3:5]
    cluster = state.ClusterRef(given.cluster_name, region, account)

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


def _release(live: LiveCluster, entries: Sequence[Entry]) -> None:
    """After a failure Terraform makes no entry, so none may be deleted unless the step then passes."""
    proposals = {each["principalArn"]: _proposal(live, each) for each in entries}
    refused = {principal: why for principal, why in proposals.items() if isinstance(why, str)}
    driver, released = live.driver(), False
    for principal, action in () if refused else proposals.items():
        if isinstance(action, Action) and (driver.attempt([action]) or not live.enforcing):
            released = True
        else:
            refused[principal] = "it could not be deleted"
    _advise(live, {principal: f"Terraform does not manage it, and {why}" for principal, why in refused.items()})
    if refused and not released and _still_there(live, refused):
        raise EksreadyError(
            f"EKS would refuse Terraform's access entry for {' and '.join(refused)} with ResourceInUseException. "
            "Import or delete the one that exists, as shown above, and deploy again."
        )


def _proposal(live: LiveCluster, entry: Entry) -> Action | str:
    """What clears the entry away, or why nothing may."""
    proposal, *_ = registry.proposals(DuplicateEntry(entry, scopes_of(live.connection, entry["principalArn"])))
    if not isinstance(proposal, Action):
        return proposal.reason
    return proposal if proposal.repair in live.allowed else f"{proposal.repair} is denied"


def _still_there(live: LiveCluster, refused: Mapping[str, str]) -> bool:
    """A deletion whose reply was lost may have been made all the same."""
    try:
        return all(entry_of(live.connection, principal) for principal in refused)
    except AwsError:
        return False


def _advise(live: LiveCluster, reasons: Mapping[str, str]) -> None:
    name = live.name
    for principal, reason in reasons.items():
        found = root_module.addresses(Path.cwd(), _TYPE, "principal_arn", principal)
        address = found[0] if len(found) == 1 else f"{_TYPE}.NAME # as the plan names it"
        block = code.render(fixes.import_block(address, f"{name}:{principal}"))
        delete = ("delete-access-entry", "--cluster-name", name, "--principal-arn", principal)
        lines = (
            f"{principal} has an access entry in {name} already, which is left as it is: {reason}.",
            "To keep it, add to the root module:",
            *(f"{CODE_INDENT}{line}" for line in block.split("\n")),
            "Or delete it, and let Terraform make a new one:",
            f"{CODE_INDENT}{aws_eks(live.connection.arn, *delete)}",
        )
        live.console.write("\n".join(map(printable, lines)))
