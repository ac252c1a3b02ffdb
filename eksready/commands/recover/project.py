"""Recovers each Terraform folder of a project: one root module, or every stack of a CDKTF app."""

from collections.abc import Callable
from pathlib import Path

from eksready.clients.terraform.options import Options
from eksready.clients.terraform.program import Terraform, TerraformError
from eksready.commands.recover import release_verdicts, unmanaged
from eksready.commands.recover.planned import read_planned
from eksready.commands.recover.recovery import Recovery
from eksready.commands.recover.release_verdicts import NOT_IN_STATE
from eksready.commands.recover.releases import ReleaseRecovery
from eksready.commands.repair_options import RepairOptions
from eksready.errors import InputError
from eksready.model.events import Found, Remaining
from eksready.model.findings import Finding, NotChecked, Report
from eksready.model.wording import plural
from eksready.repairs.repair import Keeping, LockedRelease
from eksready.sources.terraform import sensitive
from eksready.sources.terraform.state import State


def recover(
    repairs: RepairOptions, options: Options, program: str | None, confirm: Callable[[str], None] | None
) -> Report:
    """Returns what is left to do. ``confirm`` is asked before the first change to each cluster, and may raise."""
    folders = folders_in(options.folder)
    recoveries = [Recovery(repairs, Terraform.find(each, program), options, confirm=confirm) for each in folders]
    results: list[Finding | NotChecked] = []
    states = []
    for recovery in recoveries:
        state, findings = _recover(recovery)
        states.append(state)
        results += findings
        results += _recover_releases(recovery, state)
    for recovery, state in zip(recoveries, states, strict=True):
        results += unmanaged.check(recovery, state, states)
    report = Report(
        tuple(each for each in results if isinstance(each, Finding)),
        tuple(each for each in results if isinstance(each, NotChecked)),
    )
    repairs.console(Remaining(frozenset(), report.errors))
    if report.not_checked:
        repairs.console.leave(f"The report lists {plural(len(report.not_checked), 'thing')} that could not be checked.")
    return report


def _recover(recovery: Recovery) -> tuple[State, list[Finding]]:
    # Reading takes no lock, and the state of a run that is under way is stale.
    recovery.terraform.require_unlocked(*recovery.options.for_untaint())
    state = recovery.state()
    tainted = [addon.address for addon in state.addons if addon.tainted]
    if not tainted:
        recovery.repairs.console.say(f"No add-on is tainted in {recovery.terraform.folder}")
    for each in (each for each in state.addons if each.tainted):
        recovery.repairs.console(Found(recovery.still_tainted(each), being_repaired=True))
    return state, recovery.heal(state, tainted)


def _recover_releases(recovery: Recovery, state: State) -> list[Finding | NotChecked]:
    """Only a plan shows the releases that the state lacks, and where their provider points."""
    terraform, console = recovery.terraform, recovery.repairs.console
    if not state.releases and not terraform.uses("helm"):
        return []
    try:
        document = terraform.preview(*recovery.options.for_reading(), "-refresh=false")
    except TerraformError as error:
        why = f"no plan could be made. Give the -var options that one needs. {' '.join(str(error).split())}"
        tainted = (each for each in state.releases if each.tainted)
        return [
            *(release_verdicts.unexamined(each) for each in tainted),
            NotChecked(NOT_IN_STATE, str(terraform.folder), why),
        ]
    console.secrets.add(sensitive.values_in(document))
    planned = read_planned(document, terraform.folder)
    releases = ReleaseRecovery(recovery, planned)
    results: list[Finding | NotChecked] = []
    addresses = set(planned.releases)
    # Under a lock there may be a failed install, so an unlocked release is looked at again.
    for _ in range(2):
        survey, addresses = releases.survey(addresses, upgrade_follows=False), set()
        results += (*survey.findings, *survey.not_checked)
        for step in survey.steps:
            console(Found(step.otherwise, being_repaired=True))
            if left := releases.take(step):
                results.append(left)
            elif isinstance(step.subject, LockedRelease):
                addresses.add(step.planned.address)
                console.leave(f"Apply again, to finish what Helm had begun with {step.planned.model.id}.")
            elif step.subject.how is not Keeping.IMPORT_AND_UPGRADE:
                console.leave(
                    f"Apply again. That upgrades {step.subject.id} in place, and Helm then calls it deployed."
                )
    return [console.secrets.finding(each) if isinstance(each, Finding) else each for each in results]


def folders_in(folder: Path) -> list[Path]:
    """The stacks of a CDKTF project or of its output, or else the folder itself."""
    has_own_code = any(folder.glob("*.tf")) or any(folder.glob("*.tf.json")) or any(folder.glob("*.tofu"))
    stacks = [each.parent for pattern in ("cdktf.out/stacks", "stacks") for each in folder.glob(f"{pattern}/*/cdk.tf*")]
    if not has_own_code and not stacks and not (folder / "terraform.tfstate").exists():
        raise InputError(f"{folder} holds no Terraform and no cdktf.out. Run this there, or give -chdir=DIR.")
    # A stack that has never been initialized has never been deployed from here.
    return (
        [folder]
        if has_own_code or not stacks
        else sorted({x for x in stacks if (x / ".terraform").exists()} or set(stacks))
    )
