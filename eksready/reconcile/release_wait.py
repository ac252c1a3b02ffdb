"""Whether Terraform is waiting on a Helm release, inferred from its newest revision from one look to the next."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from eksready.analysis.release_health import longest_silence
from eksready.frozen import frozen
from eksready.model.releases import ReleaseStatus
from eksready.model.timeouts import Deadlines
from eksready.reconcile.terraform_wait import Stage
from eksready.reconcile.timing import lasted

# A revision's time is cut to a whole second.
_ROUNDING = timedelta(seconds=1)
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


@frozen
class ReleaseWait:
    """One release in one apply."""

    stage: Stage = Stage.IDLE
    began: datetime | None = None
    creating: bool = False
    """No revision of it has ever been deployed."""
    revision: int = 0
    """The one that this apply is seen to work on."""
    earlier: datetime | None = None
    """When the newest revision that is not this apply's was made. None before the first look."""

    def after(
        self, state: ReleaseStatus | None, now: datetime, applying_since: datetime, limits: Deadlines
    ) -> "ReleaseWait":
        """As it stands once Kubernetes has shown ``state``."""
        longest = longest_silence(max(limits.create, limits.update))
        if state and state.unrecorded:
            return replace(self, stage=Stage.IDLE) if lasted(self.began, now) > longest else self
        if state is None or state.created_at is None or state.phase == "uninstalling":
            # With atomic, Helm uninstalls what it could not install.
            gone = Stage.FAILED if self.revision else Stage.ABSENT
            return replace(self, stage=gone, earlier=self.earlier or _LONG_AGO)
        wait = self
        if not self.revision:
            # After the first look, only the API server's clock is compared with itself.
            if state.created_at <= (self.earlier or applying_since - _ROUNDING):
                return ReleaseWait(Stage.IDLE, earlier=self.earlier or state.created_at)
            wait = ReleaseWait(Stage.BUSY, min(state.created_at, now), not state.deployed_revision, state.revision)
        # With atomic, Helm rolls a failed upgrade back, as a further revision.
        if state.phase in ("failed", "pending-rollback") or state.revision != wait.revision:
            return replace(wait, stage=Stage.FAILED)
        if not state.is_pending:
            return replace(wait, stage=Stage.DONE)
        return replace(wait, stage=Stage.FAILED if state.unchanged_for > longest else Stage.BUSY)
