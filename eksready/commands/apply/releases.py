"""What ``eksready apply`` does about Helm releases before and after each pass of Terraform."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from eksready.clients.terraform.events import Progress
from eksready.commands.apply import gate
from eksready.commands.recover import release_secrets, release_verdicts
from eksready.commands.recover.planned import Planned
from eksready.commands.recover.planned_releases import PlannedRelease
from eksready.commands.recover.recovery import Recovery
from eksready.commands.recover.releases import ReleaseRecovery, Step, Survey, health_of, is_allowed
from eksready.errors import EksreadyError, InputError, UnreachableError
from eksready.model.changes import PlannedAction, keeps
from eksready.model.events import Remaining
from eksready.model.findings import Finding, Severity
from eksready.reconcile.diagnosis import about, diagnose
from eksready.repairs.repair import FailedRelease, Keeping, LockedRelease


@dataclass
class Releases:
    """The releases of one run of the command, across its passes."""

    recovery: Recovery
    kept: set[str] = field(default_factory=set)
    """The addresses whose approved create or replacement has become an upgrade."""
    _exposed: dict[str, tuple[ReleaseRecovery, Step]] = field(default_factory=dict)
    """Imports after which a plan prints sensitive values, until the release has been upgraded."""
    _replaced: set[str] = field(default_factory=set)
    """Left to Terraform to uninstall and install again, which no lock prevents."""

    def to_keep(self, planned: Planned) -> list[str]:
        """Those that the plan replaces for no other reason than their taint, and that eksready can try to keep.

        It is asked before the plan is approved, so that no release is uninstalled after a promise to keep it.
        """
        replaced = [x for x in planned.releases.values() if x.change.action is PlannedAction.REPLACE]
        tainted = [
            each
            for each in replaced
            if each.change.tainted and not (each.change.forced_by or each.awaits_its_cluster)
            if not self.recovery.options.replaces(each.address)
        ]
        found = []
        if tainted:
            releases, state = ReleaseRecovery(self.recovery, planned), self.recovery.state()
            for each in tainted:
                if why := releases.why_not_to_keep(each, state):
                    self.recovery.repairs.console.say(f"eksready will not try to keep {each.address}: {why}")
                else:
                    found.append(each.address)
        self._replaced = {each.address for each in replaced}.difference(found)
        return found

    def before(self, planned: Planned) -> bool:
        """Unlocks and keeps what an earlier run has left, or raises. Returns whether the plan still stands."""
        releases = ReleaseRecovery(self.recovery, planned)
        addresses = {address for address, x in planned.releases.items() if not keeps(x.change)} - self._replaced
        stands = True
        # Under a lock there may be a failed install, so an unlocked release is looked at again.
        for _ in range(2):
            survey = releases.survey(addresses, upgrade_follows=True)
            for each in survey.not_checked:
                self.recovery.repairs.console.say(f"eksready cannot look at {each.subject}: {each.reason}")
            # Nothing is kept for the sake of a plan that is then not applied.
            refused = [step for step in survey.steps if not is_allowed(step)]
            self._stop_for([*survey.findings, *filter(None, map(releases.take, refused))])
            if survey.steps:
                self.recovery.terraform.require_unlocked(*self.recovery.options.for_untaint())
            for step in survey.steps:
                self._stop_for(self._take(releases, step))
            stands &= not survey.steps
            addresses = {step.planned.address for step in survey.steps if isinstance(step.subject, LockedRelease)}
        return stands

    def after(
        self, planned: Planned, progress: Progress, causes: Mapping[str, Sequence[Finding]]
    ) -> tuple[set[str], list[Finding]]:
        """The releases that timed out and are healthy now, which a further pass can finish, and what is left to do.

        ``causes`` are those that were seen while Helm waited.
        """
        releases, failed = ReleaseRecovery(self.recovery, planned), progress.errored & planned.releases.keys()
        survey = releases.survey(failed & progress.timed_out, upgrade_follows=True, is_applied=True)
        findings, ready = survey.findings, set()
        for step in survey.steps:
            left = self._take(releases, step)
            findings += left
            ready |= set() if left else {step.planned.address}
        for address in sorted(failed - _subjects(survey)):
            is_ready, found = self._in_the_state(releases, address, may_wait=address in progress.timed_out)
            if is_ready and address in progress.timed_out:
                ready.add(address)
            else:
                findings += found or causes.get(address, ())
        touched = failed | (progress.completed.keys() & planned.releases.keys())
        self.recovery.repairs.console(Remaining(frozenset(touched), tuple(findings)))
        return ready, findings

    def _in_the_state(
        self, releases: ReleaseRecovery, address: str, *, may_wait: bool
    ) -> tuple[bool, tuple[Finding, ...]]:
        """For a release that needs no keeping, as after a failed upgrade. Whether it is healthy, and else why not."""
        release = releases.planned.releases[address]
        try:
            if not release.is_named:
                return False, ()
            live = releases.open(release, self.recovery.state())
            status, causes = health_of(live, release, self.recovery.repairs.patience if may_wait else timedelta())
        except (InputError, UnreachableError):
            return False, ()
        # After an atomic upgrade, it is the earlier revision that is healthy.
        return status.phase == "failed" and release_verdicts.is_healthy(status), causes

    def stranded(self, planned: Planned, done: Collection[str]) -> Iterator[Finding]:
        """A warning for each cause that keeps the pods of these from running, although Helm has called them deployed.

        Helm may have been told not to wait, and its wait ends with as many pods down as a Deployment allows.
        """
        by_cluster: dict[object, list[PlannedRelease]] = defaultdict(list)
        done_or_kept = {*done, *self.kept}
        for each in (x for x in planned.releases.values() if x.address in done_or_kept and x.is_named):
            by_cluster[each.cluster_key].append(each)
        if not by_cluster:
            return
        releases, state = ReleaseRecovery(self.recovery, planned), self.recovery.state()
        for group in by_cluster.values():
            try:
                live = releases.open(group[0], state)
                for each in group:
                    release_secrets.withhold(live, each)
                cluster = live.read((), releases=[each.guarded for each in group])
            except (InputError, UnreachableError):
                continue  # It has been said that they cannot be watched.
            addresses = {each.address for each in group}
            seen = (each for each in cluster.releases if each.address in addresses)
            sick = [x for x in seen if x.status and not release_verdicts.is_healthy(x.status)]
            errors = about(diagnose(cluster), sick).errors if sick else ()
            yield from (replace(x, severity=Severity.WARNING) for x in errors if not (x.may_clear or x.effect))

    def note(self, planned: Planned, progress: Progress) -> None:
        """After each pass, however it has ended."""
        self._exposed = {key: each for key, each in self._exposed.items() if key not in progress.completed}
        ReleaseRecovery(self.recovery, planned).keep_receipts(progress.left_behind)

    def finish(self) -> None:
        """Takes back each import that would have the user's next plan print sensitive values."""
        for releases, step in self._exposed.values():
            assert isinstance(step.subject, FailedRelease)
            why = "it was not upgraded, and the next plan would print its sensitive values"
            if releases.take(replace(step, subject=replace(step.subject, how=Keeping.TAKE_BACK, why=why))):
                step.live.console.leave(
                    f"A plan prints the sensitive values of {step.subject.id} until it has been upgraded. To avoid "
                    f"that, take {step.planned.address} out of the state with `state rm`, and run `eksready apply`."
                )
        self._exposed = {}

    def _take(self, releases: ReleaseRecovery, step: Step) -> list[Finding]:
        if left := releases.take(step):
            return [left]
        if isinstance(step.subject, FailedRelease):
            self.kept.add(step.planned.address)
            if step.subject.how is Keeping.IMPORT and step.planned.hides_values:
                self._exposed[step.planned.address] = releases, step
        return []

    def _stop_for(self, findings: Sequence[Finding]) -> None:
        if why := gate.last_word(findings):
            console = self.recovery.repairs.console
            console.show(findings)
            console(Remaining(frozenset(each.subject for each in findings), tuple(findings)))
            raise EksreadyError(f"Stopped before applying this plan. {console.secrets.text(why)}")


def _subjects(survey: Survey) -> set[str]:
    return {*(each.subject for each in survey.findings), *(each.planned.address for each in survey.steps)}
