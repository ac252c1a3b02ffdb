"""A real cluster as the driver's world: reading it for the step, and performing the step's actions on it."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial
from typing import Any

from eksready.analysis import leads
from eksready.clients.aws import Aws, AwsError, asking
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.clock import Clock
from eksready.errors import EksreadyError, InputError
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster, Dialect
from eksready.model.compute import Node
from eksready.model.events import Attempt, Attempted
from eksready.model.fixes import ShellCommand
from eksready.model.guard_input import GuardedAddon, GuardedRelease, GuardInput
from eksready.model.releases import Release
from eksready.model.scope import Part
from eksready.model.unknown import Maybe, Unknown
from eksready.reconcile import beside_groups, beside_terraform, node_rounds
from eksready.reconcile.driver import Driver
from eksready.reconcile.observation import observe
from eksready.reconcile.policy import Goal, Policy
from eksready.reconcile.polling import see_through
from eksready.reconcile.state import Memory, Observation
from eksready.reconcile.terraform_wait import Stage
from eksready.repairs import field_ownership, pod_identity, registry
from eksready.repairs.action import Action, Result
from eksready.repairs.audit import AuditLog
from eksready.repairs.executor import Executor
from eksready.reports.console import Console
from eksready.sources import guard_input
from eksready.sources.live import addons, associations, tenants
from eksready.sources.live.releases import with_records


def _releases(guarded: Iterable[GuardedRelease], *, planned: bool = False) -> list[Release]:
    return [replace(each.release, applied=not planned) for each in guarded]


@dataclass
class LiveCluster:
    connection: Connection
    console: Console
    allowed: frozenset[str]
    """The names of the repairs that may be made."""
    dialect: Dialect = Dialect.JSON
    enforcing: bool = True
    """Otherwise a run looks once, reports, and changes nothing."""
    before_unsafe_action: Callable[[], None] = lambda: None
    """May raise, to stop everything before an action that would fail a Terraform which is waiting on the add-on."""

    @classmethod
    def of(cls, given: GuardInput, console: Console, clock: Clock, *, enforcing: bool) -> "LiveCluster":
        """The cluster that a guard step is for."""
        try:
            allowed = registry.allowed(given.allow, given.deny)
        except ValueError as error:
            raise InputError(f"{guard_input.VARIABLE} is not valid: {error}") from error
        connection = Connection(Aws(given.access), given.cluster_name, clock, given.cluster_arn)
        return cls(connection, console, allowed, given.dialect, enforcing)

    @property
    def name(self) -> str:
        return self.connection.name

    def driver(self, goal: Goal = Goal.HEALTHY, guarded: Iterable[GuardedAddon] = (), **terms: Any) -> Driver:
        """``terms`` are further fields of the policy."""
        policy = Policy(goal, tuple(guarded), self.allowed, self.enforcing, **terms)
        return Driver(self, policy, self.console, self.connection.clock)

    def read(
        self,
        guarded: Iterable[GuardedAddon],
        *,
        planned: bool = False,
        also: frozenset[Part] = frozenset(),
        releases: Iterable[GuardedRelease] = (),
    ) -> Cluster:
        """The cluster with these add-ons and releases and their prerequisites, as planned or as they are."""
        wanted = [replace(each.addon, applied=not planned) for each in guarded]
        return observe(self.connection, wanted, self.dialect, also, _releases(releases, planned=planned))

    def observe(self, memory: Memory, policy: Policy, now: datetime) -> Observation:
        _ = self.connection.description  # It checks the cluster's ARN.
        cluster = None
        releases: tuple[Release, ...] = ()
        if policy.terraform_waits and not beside_terraform.needs_the_cluster(memory, policy, now):
            followed = (x.addon for x in policy.addons if memory.of(x.addon.name).wait.stage is not Stage.DONE)
            found = tuple(addons.with_status(self.connection, each) for each in followed)
            stages = ((x, memory.of_release(x.release.id).wait.stage) for x in policy.releases)
            unfinished = (each for each, stage in stages if stage not in (Stage.DONE, Stage.FAILED))
            releases = with_records(self.connection, _releases(unfinished))
        elif policy.goal is Goal.GROUPS_CREATED:
            found, cluster = (), self.read(())
            cluster = observe(self.connection, None, self.dialect) if beside_groups.needs_the_cni(cluster) else cluster
        elif policy.reads_everything:
            cluster = observe(self.connection, None, self.dialect, releases=_releases(policy.releases))
            found = tuple(cluster.addon(x.addon.name) or replace(x.addon, applied=True) for x in policy.addons)
        else:
            wave = (*(x.addon for x in policy.addons), *(x.release for x in policy.releases))
            also = leads.to_confirm(wave) if policy.goal is Goal.HEALTHY else frozenset()
            planned = policy.goal is Goal.READY_TO_CREATE
            cluster = self.read(policy.addons, planned=planned, also=also, releases=policy.releases)
            found = tuple(each for each in cluster.addons if policy.guarded(each.name))
        if cluster:
            releases = tuple(each for each in cluster.releases if policy.guarded_release(each.id))
        for guarded in policy.addons:
            self.console.secrets.note(self.name, guarded.addon, *(x for x in found if x.name == guarded.addon.name))
        if cluster and isinstance(cluster.seen.nodes, Unknown):
            self.console.say(f"{cluster.seen.nodes.reason}: going by what AWS shows")
        stuck = node_rounds.candidates(cluster) if cluster and policy.replaces_nodes else ()
        running = memory.attempts.updates.items()
        just_gone = (x for x in found if x.status is None and memory.of(x.name).wait.stage is not Stage.ABSENT)
        return Observation(
            self.name,
            found,
            cluster,
            ended_updates=frozenset(name for name, id in running if self._has_ended(name, id)),
            tenants=self.tenants_of(stuck),
            blocked_creates={
                x.name: self._unblocking(x) for x in just_gone if policy.terraform_waits and self.owns_associations
            },
            releases=releases,
        )

    @property
    def owns_associations(self) -> bool:
        """The constructs give an add-on a Pod Identity association of its own. Other code may manage one itself."""
        return self.dialect is Dialect.PYTHON

    def tenants_of(self, nodes: Collection[Node]) -> Maybe[Mapping[str, tuple[str, ...]]]:
        try:
            found = tenants.read_tenants(self.connection, {node.name for node in nodes})
        except KubernetesError as error:
            return Unknown(str(error))
        return {name: tuple(pods) for name, pods in found.items()}

    def _has_ended(self, addon: str, update_id: str) -> bool:
        try:
            with asking():
                reply = self.connection.aws.eks.describe_update(name=self.name, addonName=addon, updateId=update_id)
        except AwsError as error:
            return not error.transient  # The add-on's own status will have to do.
        return reply["update"]["status"] != "InProgress"

    def _unblocking(self, addon: Addon) -> tuple[ShellCommand, ...]:
        left = associations.left_by(self.connection, addon)
        return tuple(pod_identity.delete_command(self.connection, each) for each in left)

    def execute(self, action: Action) -> Result:
        if not registry.of(action).safe_while_terraform_waits:
            self.before_unsafe_action()
        try:
            return self._executor.execute(action)
        except (EksreadyError, KeyboardInterrupt):
            self.console(Attempted(Attempt.CUT_SHORT, self.name, action.repair, action.target, action.summary))
            raise

    def release(self, addon: Addon) -> None:
        try:
            field_ownership.release(self.connection, addon)
        except KubernetesError as error:
            self.console.say(f"the next update of {addon.name} may conflict with the patch: {error}")

    @cached_property
    def _executor(self) -> Executor:
        audit = AuditLog(withhold=self.console.secrets.value)
        return Executor(self.connection, audit, partial(see_through, self.connection.clock))
