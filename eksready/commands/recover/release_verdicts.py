"""What is to become of a Helm release that has failed or is locked: how it is kept, or why it is not. It is pure."""

from dataclasses import dataclass, replace

from eksready.analysis import release_health
from eksready.clock import format_duration
from eksready.commands.recover import ownership
from eksready.commands.recover.planned_releases import PlannedRelease
from eksready.model.findings import Finding, Severity
from eksready.model.fixes import Fix, ShellCommand, instruct
from eksready.model.releases import Release, ReleaseStatus
from eksready.model.unknown import Unknown, known_or
from eksready.repairs.repair import Keeping
from eksready.rules.lifecycle import release_locked
from eksready.sources.live.release_record import Record
from eksready.sources.terraform.state import StoredRelease

TAINTED, NOT_IN_STATE = "release-still-tainted", "release-not-in-state"
NOT_SEEN_HEALTHY = "its workloads have not been seen healthy"


@dataclass(frozen=True)
class Case:
    """A release that exists, and that the state holds as tainted or not at all."""

    planned: PlannedRelease
    stored: StoredRelease | None
    status: ReleaseStatus
    record: Record
    causes: tuple[Finding, ...] = ()
    """What the rules find wrong with its objects."""
    cure: str = ""
    """What an approved plan changes that may remove them."""
    upgrade_follows: bool = False
    """Terraform is about to apply it."""
    has_just_failed: bool = False
    """In this very run, so only health is a reason to try again."""


@dataclass(frozen=True)
class Keep:
    how: Keeping
    why: str


def decide(case: Case) -> Keep | Finding | None:
    """None if Terraform can go on as it has planned."""
    planned, status = case.planned, case.status
    if _has_installed_nothing(case):
        # An upgrade would skip the hook, and there is nothing for an uninstall to delete.
        uninstall = ShellCommand(("helm", "-n", planned.model.spec.namespace, "uninstall", planned.model.spec.release))
        fix: Fix = instruct("remove the cause, uninstall it and apply again", uninstall)
        return None if case.stored else not_kept(planned, None, "it stopped at a pre-install hook", fix)
    if case.stored is None and planned.has_write_only_values:
        fix = "set `upgrade_install = true` on it, and apply"
        return not_kept(planned, None, "an import would put its write-only values into the state", fix)
    if planned.ignored:
        cure = (
            "give apply the -replace option with its address" if case.stored else "set `upgrade_install = true` on it"
        )
        return not_kept(planned, case.stored, ignoring(planned), f"take that out of ignore_changes for now, or {cure}")
    if planned.values == {} and case.record.values and not planned.resets_values:
        fix = "set `reset_values = true` on it, and run `eksready apply`"
        return not_kept(planned, case.stored, "its code gives no values, so an upgrade would keep the failed ones", fix)
    may_try = case.upgrade_follows and not case.has_just_failed
    if is_healthy(status):
        why = "its workloads are healthy"
    elif may_try and case.cure:
        why = f"the plan changes {case.cure}"
    elif may_try and not any(each.severity is Severity.ERROR for each in case.causes):
        why = "nothing is seen to stand in the way of an upgrade"
    else:
        cure = ", and the plan has no cure for that" if may_try else ""
        return not_kept(planned, case.stored, NOT_SEEN_HEALTHY + cure)
    if case.stored:
        return Keep(Keeping.UNTAINT, why)
    if case.upgrade_follows or not planned.hides_values:
        return Keep(Keeping.IMPORT, why)
    if changes(planned, case.record):
        why = "after an import alone, the next plan would print its sensitive values"
        return not_kept(planned, None, why, "run `eksready apply`, which imports it and upgrades it in one go")
    return Keep(Keeping.IMPORT_AND_UPGRADE, why)


def ignoring(planned: PlannedRelease) -> str:
    return f"with ignore_changes, an upgrade would not give it the code's {' and '.join(planned.ignored)}"


def is_healthy(status: ReleaseStatus) -> bool:
    """A release with no pods cannot be seen healthy: it may have failed before it made them."""
    has_pods = bool(known_or(status.workloads, ()) or status.system_workloads)
    return has_pods and not status.unread and release_health.objects_are_ready(status)


def _has_installed_nothing(case: Case) -> bool:
    # Helm keeps only a hook's last run, so one that also runs after the install may have failed then.
    hooks = (x for x in case.record.hooks if "pre-install" in x.events and "post-install" not in x.events)
    return case.status.revision == 1 and any(each.phase and not each.has_succeeded for each in hooks)


def changes(planned: PlannedRelease, record: Record) -> str:
    """What of the release itself may differ from its newest revision. Empty if nothing does."""
    spec = planned.model.spec
    if isinstance(planned.values, Unknown) or any(True for _ in ownership.differences(planned.values, record.values)):
        return "its values"
    is_same = spec.chart == record.chart and known_or(spec.version, "").lstrip("v") == record.version.lstrip("v")
    return "" if is_same and not planned.chart_was_edited(record.last_deployed) else "its chart"


def skipped_hooks(record: Record) -> list[str]:
    """Those that the install did not get through, and that no upgrade runs."""
    unfinished = (each for each in record.hooks if "post-install" in each.events and not each.has_succeeded)
    is_install = [each.status for each in record.revisions] == ["failed"]
    return [each.name for each in unfinished if is_install and "post-upgrade" not in each.events]


def not_kept(planned: PlannedRelease, stored: StoredRelease | None, why: str, fix: Fix = "") -> Finding:
    release = planned.model.id
    fix = fix or (
        "make the fix in your code and run `eksready apply`, which upgrades the release in place. If the cause is "
        "elsewhere, remove it and run `eksready recover`"
        + (". To have it installed afresh, give apply the -replace option with its address" if stored else "")
    )
    if stored:
        return _tainted(planned.address, release, why, fix)
    so = "a destroy would leave it behind" if planned.reuses_name else "Helm will refuse to install it"
    message = f"The Helm release {release} exists and is not in the state, so {so}."
    return Finding(NOT_IN_STATE, Severity.ERROR, planned.address, message, (why,), fix)


def _tainted(address: str, release: str, why: str, fix: Fix) -> Finding:
    message = f"The Helm release {release} is tainted, so a plain apply uninstalls it and installs it again."
    return Finding(TAINTED, Severity.ERROR, address, message, (why,), fix)


def unexamined(stored: StoredRelease) -> Finding:
    why = "only a plan shows which cluster it is in, and none could be made"
    return _tainted(stored.address, stored.id, why, "give `eksready recover` the -var options that a plan needs")


def unseen(stored: StoredRelease, why: str, program: str) -> Finding:
    advice = "while eksready cannot look at it, `eksready apply` replaces it too. To keep it, run this first"
    fix = instruct(advice, ShellCommand((program, "untaint", stored.address)))
    return _tainted(stored.address, stored.id, f"eksready cannot look at it: {why}", fix)


def left_to_the_user(planned: PlannedRelease, stored: StoredRelease | None, why: str, program: str) -> Finding:
    """For a release that eksready may not keep, or that it cannot tell from someone else's."""
    if stored:
        advice = "to have it installed afresh, give apply the -replace option with its address. To keep it, run this"
        return not_kept(planned, stored, why, instruct(advice, ShellCommand((program, "untaint", stored.address))))
    advice = "if it is someone else's, give yours another name. If it is yours, "
    if planned.hides_values or planned.ignored:
        return not_kept(planned, None, why, f"{advice}set `upgrade_install = true` on it, and apply")
    command = ShellCommand((program, "import", planned.address, planned.model.id))
    return not_kept(
        planned, None, why, instruct(f"{advice}run this with the -var options of a plan, and apply", command)
    )


def after_refusal(left: Finding, planned: PlannedRelease, said: tuple[str, ...]) -> Finding:
    """Terraform has refused the repair. An import fails wherever a ``for_each`` of the folder is not yet known."""
    if left.rule != NOT_IN_STATE or planned.reuses_name:
        return replace(left, evidence=said)
    fix = "if the import cannot be made to work, set `upgrade_install = true` on it, and apply"
    return replace(left, evidence=said, fix=fix)


def lost(planned: PlannedRelease, why: str) -> Finding:
    """The state has it, and the plan creates it all the same."""
    return Finding(
        NOT_IN_STATE,
        Severity.ERROR,
        planned.address,
        f"Terraform did not find the Helm release {planned.model.id}, and this plan would drop it from the state.",
        (why, "version 3 of the Helm provider takes any error in reading a release, such as a 401, for its absence"),
        "give the Helm provider credentials that work, and plan again. An `exec` block gets a fresh token each time",
    )


def locked(planned: PlannedRelease, status: ReleaseStatus, why: str, fix: Fix) -> Finding:
    release, age = planned.model.id, format_duration(status.unchanged_for)
    message = f"The Helm release {release} is locked, so Helm refuses to install or upgrade it."
    evidence = (f"its revision {status.revision} has been {status.phase} for {age}", why)
    return Finding(release_locked.NAME, Severity.ERROR, planned.address, message, evidence, fix)


def unlocking_by_hand(release: Release) -> Fix:
    delete = ShellCommand(("kubectl", "-n", release.spec.namespace, "delete", "secret", release.record))
    return instruct("if it is yours and no deploy is running, delete that one revision and apply again", delete)
