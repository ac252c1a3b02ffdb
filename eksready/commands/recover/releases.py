"""Keeps the Helm releases that a failed install has left tainted or outside the state, and clears their stale locks."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import timedelta

from eksready.clients.kubernetes import KubernetesError
from eksready.clients.terraform.program import TerraformError
from eksready.commands.recover import ownership, release_clusters, release_secrets
from eksready.commands.recover import release_verdicts as verdicts
from eksready.commands.recover.planned import Planned
from eksready.commands.recover.planned_releases import PlannedRelease
from eksready.commands.recover.recovery import Recovery
from eksready.commands.recover.release_verdicts import Case, Keep
from eksready.errors import InputError, UnreachableError
from eksready.model.access import AwsAccess
from eksready.model.changes import PlannedAction
from eksready.model.findings import Finding, Link, NotChecked, Severity
from eksready.model.releases import Release, ReleaseStatus
from eksready.model.unknown import known_or
from eksready.reconcile import preview
from eksready.reconcile.diagnosis import about, diagnose
from eksready.reconcile.live_cluster import LiveCluster
from eksready.reconcile.polling import poll
from eksready.repairs import registry
from eksready.repairs.action import Obstacle
from eksready.repairs.repair import FailedRelease, Keeping, LockedRelease
from eksready.rules.lifecycle import release_failed
from eksready.sources.live import release_record
from eksready.sources.live.release_record import Record
from eksready.sources.live.releases import with_records
from eksready.sources.terraform.state import ClusterRef, State, StoredRelease


@dataclass(frozen=True)
class Step:
    """A repair that is due for one release."""

    planned: PlannedRelease
    live: LiveCluster
    subject: FailedRelease | LockedRelease
    record: Record
    otherwise: Finding
    """What is left if it is not made."""


@dataclass
class Survey:
    """What a look at some releases has found. Nothing has been changed yet."""

    steps: list[Step] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    not_checked: list[NotChecked] = field(default_factory=list)


@dataclass
class ReleaseRecovery:
    """The releases of one plan, and the way into their clusters."""

    recovery: Recovery
    planned: Planned
    _clusters: dict[object, LiveCluster | InputError | UnreachableError] = field(default_factory=dict)

    def survey(self, addresses: Iterable[str], *, upgrade_follows: bool, is_applied: bool = False) -> Survey:
        """``is_applied`` says that Terraform has had its turn at this plan, so that no cure is left in it."""
        found, releases = Survey(), [self.planned.releases[each] for each in sorted(addresses)]
        state = self.recovery.state() if releases else None
        for each in (x for x in releases if x.is_named and (is_applied or not x.awaits_its_cluster)):
            assert state is not None
            stored = state.release(each.address) or state.release(each.moves_from)
            if stored and stored.id != each.model.id:
                continue  # The code asks for another release.
            look = _Look(self, each, state, stored, upgrade_follows, is_applied, found)
            try:
                look.run()
            except (InputError, UnreachableError) as error:
                look.failed(error)
        return found

    def why_not_to_keep(self, release: PlannedRelease, state: State) -> str:
        """For a tainted release. Empty if it is what a failed install has left, and eksready can look at it."""
        stored = state.release(release.address) or state.release(release.moves_from)
        if stored and stored.status == "deployed":
            return "its install did not fail"
        if release.ignored:
            return verdicts.ignoring(release)
        try:
            live = self.open(release, state)
            (seen,) = with_records(live.connection, [release.model])
        except (InputError, UnreachableError) as error:
            return str(error)
        return seen.status.unrecorded if seen.status else f"it is not in cluster {live.name}"

    def open(self, release: PlannedRelease, state: State) -> LiveCluster:
        key = release.cluster_key
        if key not in self._clusters:
            try:
                self._clusters[key] = self.recovery.open(state, *self._locate(release, state))
            except (InputError, UnreachableError) as error:
                self._clusters[key] = error
        if isinstance(found := self._clusters[key], Exception):
            raise found
        return found

    def _locate(self, release: PlannedRelease, state: State) -> tuple[ClusterRef, AwsAccess]:
        home = release.home
        if home is None:
            return release_clusters.locate(release.target, self.recovery.repairs.access), release.target.access
        planned = ClusterRef(known_or(home.name, ""), known_or(home.region, ""), home.model.account)
        if not (cluster := state.homes.get(home.model.address, planned)).name:
            raise InputError("neither the plan nor the state names its cluster")
        return cluster, known_or(home.access, AwsAccess())

    def identity(self, state: State) -> str:
        """What a receipt names. A state's lineage is the same in every checkout, and differs between workspaces."""
        return state.lineage or str(self.recovery.terraform.folder.resolve())

    def keep_receipts(self, addresses: Collection[str]) -> None:
        """For the releases that Terraform has just installed, and that have failed."""
        state = self.recovery.state() if addresses else None
        for each in (self.planned.releases[x] for x in addresses if x in self.planned.releases):
            assert state is not None
            try:
                live = self.open(each, state)
                (seen,) = with_records(live.connection, [each.model])
                if seen.status and seen.status.phase == "failed" and not each.is_guessed:
                    record = release_record.read(live.connection, seen)
                    ownership.keep_receipt(live.connection.arn, seen, record, self.identity(state))
            except (InputError, UnreachableError):
                continue  # A later run goes by the record alone.

    def take(self, step: Step) -> Finding | None:
        """Makes the repair, if it is allowed. Returns what is left for the user."""
        live, actions, driver = step.live, registry.actions(step.subject), step.live.driver()
        if confirm := self.recovery.confirm:
            consented = preview.ask(confirm, f"{live.connection.arn} and its state", [actions], live.allowed)
            driver.policy = replace(driver.policy, consented=consented)
        try:
            if not driver.attempt(actions):
                return step.otherwise
        except TerraformError as error:
            said = tuple(filter(str.strip, live.console.secrets.text(str(error)).splitlines()))
            return verdicts.after_refusal(step.otherwise, step.planned, said)
        if isinstance(step.subject, FailedRelease) and step.subject.how is not Keeping.TAKE_BACK:
            identity = self.identity(self.recovery.state())
            ownership.keep_receipt(live.connection.arn, step.planned.model, step.record, identity)
            if hooks := verdicts.skipped_hooks(step.record):
                live.console.leave(
                    f"The install of {step.subject.id} ended before its post-install hook {', '.join(hooks)} had "
                    "completed, and an upgrade does not run that. If the chart needs it, run it yourself."
                )
        return None


@dataclass(frozen=True)
class _Look:
    """At one release. It adds what it finds to the survey."""

    releases: ReleaseRecovery
    planned: PlannedRelease
    state: State
    stored: StoredRelease | None
    upgrade_follows: bool
    is_applied: bool
    survey: Survey

    @property
    def _program(self) -> str:
        return self.releases.recovery.terraform.name

    @property
    def _is_lost(self) -> bool:
        return self.stored is not None and self.planned.change.action is PlannedAction.CREATE and not self.is_applied

    @property
    def _is_tainted(self) -> bool:
        """By a failed install, and not by someone who wants it replaced."""
        asked = self.releases.recovery.options.replaces(self.planned.address)
        return self.stored is not None and self.stored.tainted and self.stored.status != "deployed" and not asked

    def failed(self, error: InputError | UnreachableError) -> None:
        if self._is_tainted and not self._is_lost:
            assert self.stored is not None
            self.survey.findings.append(verdicts.unseen(self.stored, str(error), self._program))
        else:
            self.survey.not_checked.append(NotChecked(verdicts.NOT_IN_STATE, self.planned.address, str(error)))

    def run(self) -> None:
        planned, stored, live = self.planned, self.stored, self.releases.open(self.planned, self.state)
        (seen,) = with_records(live.connection, [planned.model])
        if seen.status and seen.status.unrecorded:
            raise KubernetesError(seen.status.unrecorded)
        if seen.status is None or seen.status.phase in ("", "uninstalling"):
            if self._is_tainted and not self._is_lost and self.upgrade_follows:
                self._leave(f"Terraform finds it, and eksready does not in cluster {live.name}")
            return
        # With an import block, it is not in the state and is not created.
        is_absent = stored is None and (self.is_applied or planned.change.action is PlannedAction.CREATE)
        if not (seen.status.is_pending or self._is_lost or self._is_tainted or is_absent):
            if seen.status.phase == "failed" and not (self.upgrade_follows or planned.is_guessed):
                self._report_failure(live)
            return
        record = release_record.read(live.connection, seen)
        if stored is None and any(x.may_be(seen.id, record.first_deployed) for x in self.state.releases):
            return  # The state has it at another address, and would uninstall it from there.
        doubt = self._doubt(live, seen, record)
        if self._is_lost:
            self.survey.findings += [] if doubt else [verdicts.lost(planned, f"it is in cluster {live.name}")]
        elif seen.status.is_pending:
            self._unlock(live, seen, record, doubt)
        elif stored is None and planned.reuses_name and (self.upgrade_follows or doubt or planned.hides_values):
            self._await_the_next_apply(live, doubt)
        elif doubt and stored is None and planned.is_guessed:
            self.failed(InputError(f"cluster {live.name} has a release of its name, and may not be its cluster"))
        elif doubt:
            self._leave(f"eksready cannot tell that this Terraform installed it: {doubt}")
        else:
            self._keep(live, record)

    def _report_failure(self, live: LiveCluster) -> None:
        """For a release that needs no keeping, as after a failed upgrade."""
        status, causes = health_of(live, self.planned, self._patience(live))
        if any(each.severity is Severity.ERROR for each in causes):
            self.survey.findings += causes
        else:
            live.console.leave(f"Apply again. Revision {status.revision} of {self.planned.model.id} has failed.")

    def _await_the_next_apply(self, live: LiveCluster, doubt: str) -> None:
        """For a release whose code lets it take its name over, so that it needs no import."""
        if self.upgrade_follows:
            return
        planned = self.planned
        if doubt:
            live.console.leave(
                f"{planned.model.id} exists and is not in the state, and the code of {planned.address} lets an apply "
                f"take it over. eksready cannot tell that this Terraform installed it: {doubt}."
            )
            return
        status, causes = health_of(live, planned, self._patience(live))
        if verdicts.is_healthy(status):
            live.console.leave(f"Apply again. That upgrades {planned.model.id} in place, and puts it into the state.")
        else:
            self.survey.findings += (*causes, verdicts.not_kept(planned, None, verdicts.NOT_SEEN_HEALTHY))

    def _patience(self, live: LiveCluster) -> timedelta:
        return self.releases.recovery.repairs.patience if live.enforcing else timedelta()

    def _leave(self, why: str) -> None:
        self.survey.findings.append(verdicts.left_to_the_user(self.planned, self.stored, why, self._program))

    def _doubt(self, live: LiveCluster, seen: Release, record: Record) -> str:
        if self.stored:
            return "" if self.stored.may_be(seen.id, record.first_deployed) else "the state has an earlier one"
        return ownership.doubt(
            self.planned,
            record,
            own=self.releases.identity(self.state),
            receipt=ownership.receipt_for(live.connection.arn, seen, record),
            has_applied=bool(self.state.lineage),
        )

    def _unlock(self, live: LiveCluster, seen: Release, record: Record, doubt: str) -> None:
        assert seen.status is not None
        recovery, planned = self.releases.recovery, self.planned
        subject = LockedRelease(
            seen, record, planned.timeout, recovery.terraform, tuple(recovery.options.for_untaint())
        )
        if planned.is_guessed and not (self.stored and self.stored.first_deployed and not doubt):
            raise InputError(f"cluster {live.name} has a locked release of its name, and may not be its cluster")
        (proposal,) = registry.proposals(subject)
        if doubt and not (planned.reuses_name and self.stored is None):
            why = f"eksready cannot tell that this Terraform installed it: {doubt}"
            self.survey.findings.append(verdicts.locked(planned, seen.status, why, verdicts.unlocking_by_hand(seen)))
        elif isinstance(proposal, Obstacle):
            fix = f"wait for that. If it is still locked then, add `--allow {proposal.repair}`"
            self.survey.findings.append(verdicts.locked(planned, seen.status, proposal.reason, fix))
        else:
            fix = (
                f"if no deploy is running, add `--allow {proposal.repair}`, which deletes that one revision and no pod"
            )
            left = verdicts.locked(planned, seen.status, "that is longer than its timeouts, so Helm was killed", fix)
            self.survey.steps.append(Step(planned, live, subject, record, left))

    def _keep(self, live: LiveCluster, record: Record) -> None:
        planned, recovery = self.planned, self.releases.recovery
        cure = ""
        if self.upgrade_follows and not self.is_applied:
            cure = verdicts.changes(planned, record) or self.releases.planned.change_that_may_help(planned)
        status, causes = health_of(live, planned, timedelta() if cure else self._patience(live))
        # Only what gives it a node can place a pod. One that fails may lack anything, such as a database or an image.
        if self.upgrade_follows and not any(x.severity is Severity.ERROR and x.link is Link.PLACEMENT for x in causes):
            cure = cure or self.releases.planned.change_that_may_help(planned, of_any_kind=True)
        verdict = verdicts.decide(
            Case(planned, self.stored, status, record, causes, cure, self.upgrade_follows, self.is_applied)
        )
        if isinstance(verdict, Keep):
            moves_from = self.stored.address if self.stored else ""
            subject = FailedRelease(
                *(planned.model.id, planned.address, record.first_deployed, verdict.how, verdict.why),
                *(recovery.terraform, recovery.options, self.releases.planned.document, moves_from),
            )
            left = verdicts.left_to_the_user(planned, self.stored, "it could be kept, and has not been", self._program)
            self.survey.steps.append(Step(planned, live, subject, record, left))
        elif verdict:
            self.survey.findings += (*causes, verdict)


def health_of(
    live: LiveCluster, planned: PlannedRelease, patience: timedelta
) -> tuple[ReleaseStatus, tuple[Finding, ...]]:
    """Its status, and what is wrong with its objects. It waits only for pods and nodes that are on their way."""
    release_secrets.withhold(live, planned)
    for cluster, waited in poll(lambda: live.read((), releases=[planned.guarded]), live.connection.clock, live.console):
        seen = next(each for each in cluster.releases if each.address == planned.address)
        status = seen.status or ReleaseStatus()
        if verdicts.is_healthy(status):
            return status, ()
        found = about(diagnose(cluster), [seen]).findings
        causes = tuple(each for each in found if each.rule != release_failed.NAME and not each.is_passing)
        is_blocked = any(x.severity is Severity.ERROR and not x.converging and x.link is not Link.CALLS for x in causes)
        if is_blocked or waited >= patience or status.unrecorded or not known_or(status.workloads, ()):
            return status, causes
        live.console.say(f"waiting for the pods of {seen.id}")
    raise AssertionError("the polling has no end of its own")


def is_allowed(step: Step) -> bool:
    return all(each.repair in step.live.allowed for each in registry.actions(step.subject))
