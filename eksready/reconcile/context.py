"""What every guard step works with."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from eksready import rules
from eksready.clients.aws import Aws
from eksready.clients.connection import Connection
from eksready.clock import Clock
from eksready.errors import UnreachableError
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Report
from eksready.model.guard_input import GuardInput
from eksready.model.secrets import strings_in
from eksready.model.unknown import Unknown
from eksready.reconcile.observation import observe
from eksready.repairs.audit import AuditLog
from eksready.repairs.repairer import Repairer
from eksready.reports.console import Console

CONFIRMATION = timedelta(seconds=8)
"""How long an error must last before it stops a deploy. AWS and Kubernetes both show states that pass."""

_OUTAGE = timedelta(minutes=2)


@dataclass(frozen=True)
class Context:
    spec: GuardInput
    connection: Connection
    console: Console
    repairer: Repairer
    enforcing: bool = True
    """Otherwise the step looks once, reports, and neither repairs nor fails."""

    @classmethod
    def open(cls, spec: GuardInput, console: Console, clock: Clock, *, enforcing: bool) -> "Context":
        connection = Connection(Aws(spec.access), spec.cluster_name, clock, spec.cluster_arn)
        repairer = Repairer(
            connection, spec.policy, AuditLog(withhold=console.secrets.value), console.say, dry_run=not enforcing
        )
        return cls(spec, connection, console, repairer, enforcing)

    @property
    def clock(self) -> Clock:
        return self.connection.clock

    def read(self, *, planned: bool) -> Cluster:
        """The cluster with this wave's add-ons, as they are planned or as they are."""
        wanted = [replace(each.addon, applied=not planned) for each in self.spec.addons]
        cluster = observe(self.connection, wanted, self.spec.dialect)
        for addon in cluster.addons:
            self.note_secrets(addon)
        if isinstance(cluster.seen.nodes, Unknown):
            self.console.say(f"{cluster.seen.nodes.reason}: going by what AWS shows")
        return cluster

    def note_secrets(self, addon: Addon) -> None:
        """Tells the console of an add-on's sensitive values, as they are planned and as EKS has them."""
        guarded = self.spec.guarded(addon.name)
        if guarded and guarded.addon.spec.secret:
            values = strings_in(
                (guarded.addon.spec.configuration, addon.status.configuration if addon.status else None)
            )
            names = {addon.name, addon.spec.namespace, self.spec.cluster_name}
            self.console.secrets.add(set(values) - guarded.public - names)

    def readings(self, *, planned: bool) -> Iterator[Cluster]:
        """Reads the cluster for as long as the caller goes on, riding out a short outage."""
        started = last_read = self.clock.now()
        while True:
            began = self.clock.now()
            try:
                cluster = self.read(planned=planned)
            except UnreachableError as error:
                if not error.transient or not self.enforcing or began - last_read > _OUTAGE:
                    raise
                self.console.say(f"{error}; trying again")
            else:
                last_read = self.clock.now()
                yield cluster
            self.clock.sleep(poll_interval(started, self.clock.now()))

    def wave(self, cluster: Cluster) -> list[Addon]:
        return [addon for addon in cluster.addons if self.spec.guarded(addon.name)]

    def judge(self, cluster: Cluster, addons: list[Addon]) -> Report:
        """The findings about these add-ons, under the causes that they follow from."""
        report, subjects = rules.evaluate(cluster), {addon.address for addon in addons}
        kept: list[Finding] = []
        cause = None
        for finding in report.findings:
            if not finding.effect:
                cause = finding
            if finding.subject in subjects:
                kept += [cause, finding] if cause and finding.effect and cause not in kept else [finding]
        return Report(tuple(kept), tuple(each for each in report.not_checked if each.subject in subjects))


def poll_interval(started: datetime, now: datetime) -> timedelta:
    """One second at first, and up to five on a long wait."""
    return min(max((now - started) / 30, timedelta(seconds=1)), timedelta(seconds=5))
