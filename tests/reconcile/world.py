"""A cluster in memory, with a clock of its own, for the reconcile step and the real repairs to work on.

Its add-on manager follows the same switches as the sandbox's, under the same names.
"""

import json
import random
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cache, partial
from types import SimpleNamespace

from botocore.exceptions import ClientError

from eksready.analysis.workloads import planned_deployments
from eksready.clients.aws import AwsError
from eksready.model import manifests
from eksready.model.addons import Addon, AddonSpec, AddonStatus
from eksready.model.compute import HealthIssue
from eksready.model.guard_input import GuardedAddon
from eksready.model.installations import Pod
from eksready.model.timeouts import Timeouts, deadlines_of
from eksready.model.unknown import Unknown
from eksready.reconcile.driver import Driver
from eksready.reconcile.policy import Goal, Policy
from eksready.reconcile.polling import see_through
from eksready.reconcile.state import Observation
from eksready.repairs import field_ownership, registry
from eksready.repairs.executor import Executor
from eksready.reports.console import Console
from tests.support.models import APPS, NOW, changed, live, node

SECOND = timedelta(seconds=1)
CONFLICT = HealthIssue("ConfigurationConflict", "Conflicts: Deployment.apps NAME - .spec.template.spec.tolerations")
UNREADABLE = Unknown("the endpoint is private")


@dataclass(frozen=True)
class Switches:
    update_refused_in: tuple = ()
    health_lag: float = 0
    empty_update_shortens_lag: bool = False
    stays_creating: bool = False
    create_limit: float | None = None
    update_limit: float | None = None
    reverts_edits_after: float | None = None
    owns_tolerations: bool = True
    concurrent_update_limit: int | None = None
    ignores_patched_health: bool = False
    patch_conflicts: bool = False
    throttle_rate: float = 0


@dataclass
class Installed:
    name: str
    created: float
    values: dict
    phase: str = "CREATING"
    creating: bool = True
    patch: list | None = None
    patched_at: float = 0
    owned: bool = False
    """eksready's field manager owns the tolerations."""
    crashing: bool = False
    issues: tuple = ()
    update: SimpleNamespace | None = None
    healthy_since: float | None = None
    sick_since: float | None = None


def refuse(code, status=400):
    raise ClientError({"Error": {"Code": code}, "ResponseMetadata": {"HTTPStatusCode": status}}, "Call")


@cache
def _workload(name, values, patch, owned, fits_if_tainted, crashing):
    (workload,) = planned_deployments(Addon(name, name, AddonSpec(configuration=json.loads(values))))
    if patch:
        workload = replace(workload, pod=replace(workload.pod, tolerations=manifests.tolerations(json.loads(patch))))
    placed = fits_if_tainted is not None and (
        not fits_if_tainted or any(each.tolerates(APPS) for each in workload.pod.tolerations)
    )
    pod = Pod(
        f"{name}-1", "uid", workload.pod, 30 * SECOND, ready=placed and not crashing, node="apps" if placed else ""
    )
    pod = replace(pod, waiting="CrashLoopBackOff" * (placed and crashing), unschedulable="0/1 nodes" * (not placed))
    ready = workload.desired if pod.ready else 0
    return replace(workload, pods=(pod,), ready=ready, managed_by_eks=True, patched=owned)


@dataclass
class World:
    """It is the driver's world and its clock, and to the repairs it is EKS and Kubernetes."""

    switches: Switches = Switches()
    tainted: bool = True
    node_is_ready: bool = True
    kubernetes_is_up: bool = True
    aws_is_up: bool = True
    declared: bool = False
    timeouts: Timeouts | None = None
    script: list = field(default_factory=list)
    """Pairs of a time in seconds and a function of the world."""
    seconds: float = 0
    deadline: float = 3600
    addons: dict = field(default_factory=dict)
    terraform_waits_on: set = field(default_factory=set)
    calls: list = field(default_factory=list)
    """The changes that EKS or Kubernetes accepted."""
    lines: list = field(default_factory=list)
    name = "main"

    def __post_init__(self):
        self._luck = random.Random(0)
        self.console = Console(self.lines.append)
        self.connection = SimpleNamespace(
            name="main", arn=live().arn, clock=self, aws=SimpleNamespace(eks=self), kubernetes=self
        )
        audit = SimpleNamespace(record=lambda *_: None)
        self.execute = Executor(self.connection, audit, partial(see_through, self)).execute
        self.release = partial(field_ownership.release, self.connection)

    @property
    def text(self):
        return "\n".join(self.lines)

    # The runs.

    def guarded(self, name):
        spec = AddonSpec(declared=self.declared)
        return GuardedAddon(Addon(name, name, spec), deadlines_of(self.timeouts))

    def driver(self, goal, names=("coredns",), allow=(), deny=(), **terms):
        policy = Policy(goal, tuple(map(self.guarded, names)), registry.allowed(allow, deny), **terms)
        return Driver(self, policy, self.console, self)

    def create(self, names=("coredns",), interrupts=False, **terms):
        """Terraform creates the add-ons and waits, with the watcher beside it. Returns those that it taints."""
        driver = self.driver(
            Goal.TERRAFORM_DONE, names, terraform_started=self.now(), heals_afterwards=interrupts, **terms
        )
        began, limit, failed = self.seconds, deadlines_of(self.timeouts).create.total_seconds(), set()
        self.addons |= {name: Installed(name, self.seconds, {}) for name in names}
        self.terraform_waits_on = set(names)

        def terraform_goes_on(duration):
            self.sleep(duration)
            for name in list(self.terraform_waits_on):
                phase = self.addons[name].phase if name in self.addons else "DELETED"
                if phase not in ("CREATING", "DEGRADED") or self.seconds - began > limit:
                    self.terraform_waits_on.remove(name)
                    failed.update([name] if phase != "ACTIVE" else [])
            return bool(self.terraform_waits_on)

        for decision in driver.decisions(rides_out=timedelta.max, wait=terraform_goes_on):
            if interrupts and all(decision.memory.of(name).stuck for name in self.terraform_waits_on):
                break
        failed |= self.terraform_waits_on
        self.terraform_waits_on = set()
        self.watcher = driver
        return failed

    def apply(self, names=("coredns",), patience=60, **terms):
        """As `eksready apply` does: it interrupts Terraform once all is stuck, and then heals."""
        self.create(names, interrupts=True, patience=patience * SECOND, **terms)
        return self.driver(Goal.HEALTHY, names, patience=patience * SECOND, **terms).run()

    def is_healthy(self, name):
        addon = self.addons.get(name)
        return addon is not None and addon.phase == "ACTIVE" and self.workload(addon).healthy

    # The clock.

    def now(self):
        return NOW + self.seconds * SECOND

    def sleep(self, duration):
        until = self.seconds + duration.total_seconds()
        assert until < self.deadline, "the run has no end"
        while self.seconds < until:
            self.seconds = min(until, self.seconds + 1)
            while self.script and self.script[0][0] <= self.seconds:
                self.script.pop(0)[1](self)
            for addon in list(self.addons.values()):
                self._manage(addon)

    # EKS's add-on manager.

    def workload(self, addon):
        patch = json.dumps(addon.patch) if addon.patch else ""
        taint = self.tainted if self.node_is_ready else None
        return _workload(addon.name, json.dumps(addon.values), patch, addon.owned, taint, addon.crashing)

    def _manage(self, addon):
        switches, now = self.switches, self.seconds
        if addon.phase == "DELETING":
            del self.addons[addon.name]
        if addon.phase == "DELETING" or addon.phase.endswith("_FAILED"):
            return
        reverts = switches.reverts_edits_after is not None and switches.owns_tolerations
        if addon.patch and reverts and now - addon.patched_at >= switches.reverts_edits_after:
            addon.patch, addon.owned = None, False
        ignored = addon.patch and switches.ignores_patched_health and addon.phase in ("CREATING", "DEGRADED")
        if ignored or not self.workload(addon).healthy:
            addon.healthy_since, addon.sick_since = None, addon.sick_since or now
            if now - addon.sick_since >= 1 and not addon.update and not (addon.creating and switches.stays_creating):
                addon.phase = "DEGRADED"
        else:
            addon.sick_since, addon.healthy_since = None, addon.healthy_since or now
            hurried = addon.update and addon.update.is_empty and switches.empty_update_shortens_lag
            if hurried or now - addon.healthy_since >= switches.health_lag:
                addon.phase, addon.update, addon.creating = "ACTIVE", None, False
        if addon.update and switches.update_limit is not None and now - addon.update.began >= switches.update_limit:
            addon.phase, addon.update = "DEGRADED", None
        elif addon.creating and switches.create_limit is not None and now - addon.created >= switches.create_limit:
            addon.phase, addon.creating = "CREATE_FAILED", False

    # The driver's world.

    def observe(self, memory, policy, now):
        if not self.aws_is_up or self._is_throttled():
            raise AwsError("AWS could not be asked", transient=True)
        addons = tuple(self._seen(each.addon, policy.goal) for each in policy.addons)
        young = {} if self.node_is_ready else {"ready": False, "age": 20 * SECOND}
        cluster = live(node(*[APPS] * self.tainted, **young), addons=addons)
        if not self.kubernetes_is_up:
            cluster = changed(cluster, nodes=UNREADABLE, unseen_compute=UNREADABLE.reason)
        running = (name for name in memory.attempts.updates if name in self.addons and self.addons[name].update)
        return Observation("main", addons, cluster, frozenset(memory.attempts.updates.keys() - running))

    def _seen(self, wanted, goal):
        addon = self.addons.get(wanted.name)
        if addon is None:
            return replace(wanted, applied=goal is not Goal.READY_TO_CREATE)
        workloads = (self.workload(addon),) if self.kubernetes_is_up else UNREADABLE
        created = NOW + addon.created * SECOND
        status = AddonStatus(
            addon.phase, "v9.0.0", created, configuration=addon.values, issues=addon.issues, workloads=workloads
        )
        spec = replace(wanted.spec, configuration=addon.values, version="v9.0.0")
        return replace(wanted, spec=spec, status=status, applied=goal is not Goal.READY_TO_CREATE)

    # The EKS API.

    def _is_throttled(self):
        return self._luck.random() < self.switches.throttle_rate

    def _find(self, name):
        if not self.aws_is_up or self._is_throttled():
            refuse("ThrottlingException", 429)
        return self.addons.get(name) or refuse("ResourceNotFoundException", 404)

    def describe_addon(self, addonName, **_):
        addon = self._find(addonName)
        described = {"status": addon.phase, "addonVersion": "v9.0.0", "createdAt": NOW + addon.created * SECOND}
        return {"addon": described | {"configurationValues": json.dumps(addon.values)}}

    def update_addon(self, addonName, resolveConflicts, configurationValues=None, **_):
        assert addonName not in self.terraform_waits_on, "updated while Terraform waits"
        addon, switches = self._find(addonName), self.switches
        if addon.phase.endswith("ING") or addon.phase in switches.update_refused_in:
            refuse("ResourceInUseException", 409)
        if sum(bool(each.update) for each in self.addons.values()) >= (switches.concurrent_update_limit or 99):
            refuse("ResourceLimitExceededException")
        self.calls.append("UpdateAddon")
        if addon.owned and switches.patch_conflicts and resolveConflicts != "OVERWRITE":
            addon.phase, addon.issues = "UPDATE_FAILED", (CONFLICT,)
            return {"update": {"id": "failed"}}
        is_empty = configurationValues is None
        addon.values = addon.values if is_empty else json.loads(configurationValues)
        addon.phase, addon.update, addon.issues = "UPDATING", SimpleNamespace(began=self.seconds, is_empty=is_empty), ()
        addon.patch, addon.owned, addon.creating = None, False, False
        addon.healthy_since = addon.healthy_since if is_empty else None
        return {"update": {"id": "update"}}

    def delete_addon(self, addonName, preserve, **_):
        assert addonName not in self.terraform_waits_on, "deleted while Terraform waits"
        assert preserve
        self._find(addonName).phase = "DELETING"
        self.calls.append("DeleteAddon")

    def create_addon(self, addonName, configurationValues="{}", **_):
        self.addons[addonName] = Installed(addonName, self.seconds, json.loads(configurationValues))
        self.calls.append("CreateAddon")

    # The Kubernetes API.

    def get(self, _kind, _namespace, name):
        managers = [{"manager": "eksready"}] * self.addons[name].owned if name in self.addons else None
        return None if managers is None else {"metadata": {"resourceVersion": "1", "managedFields": managers}}

    def patch(self, _kind, _namespace, name, changes):
        addon = self.addons[name]
        addon.owned = "spec" in changes
        if addon.owned:
            addon.patch, addon.patched_at = changes["spec"]["template"]["spec"]["tolerations"], self.seconds
            self.calls.append("patch")


def existing(world, name="coredns", phase="DEGRADED", **fields):
    """Gives the world an add-on that an earlier apply made."""
    world.addons[name] = Installed(name, -3600, fields.pop("values", {}), phase, creating=False, **fields)
    return world


def setting(**values):
    """For a script."""
    return lambda world: [setattr(world, name, value) for name, value in values.items()]
