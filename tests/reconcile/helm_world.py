"""The world in memory, with one Helm release and a Helm that behaves as the real one does."""

from dataclasses import dataclass, field, replace

from eksready.analysis.workloads import planned_deployments
from eksready.model.guard_input import GuardedRelease
from eksready.model.installations import Pod
from eksready.model.releases import Release, ReleaseSpec, ReleaseStatus
from eksready.model.timeouts import deadlines_of
from eksready.reconcile import beside_terraform
from eksready.reconcile.policy import Goal
from tests.reconcile.world import SECOND, UNREADABLE, World
from tests.support.models import APPS, NOW, changed

CONTROLLER = "aws-load-balancer-controller"
TOLERANT = {"tolerations": [{"key": APPS.key, "operator": "Equal", "value": APPS.value, "effect": APPS.effect}]}


@dataclass
class Revision:
    number: int
    phase: str
    created: float
    values: dict = field(default_factory=dict)


@dataclass
class HelmWorld(World):
    software: str = CONTROLLER
    values: dict = field(default_factory=dict)
    """Those in the code."""
    revisions: list = field(default_factory=list)
    start_up: float = 3
    """How long a pod that has a node takes to get ready."""
    crashing: bool = False
    room_for: int = 2
    may_lack: int = 1
    webhooks: tuple = ()
    others: tuple = ()
    """Releases of earlier waves."""
    reads_secrets: bool = True
    waits: bool = True
    whole_looks: int = 0

    def release_with(self, values):
        spec = ReleaseSpec(release="main", namespace="kube-system", configuration=values, timeout=self.limits.create)
        return Release(self.software, "helm_release.main", replace(spec, waits=self.waits))

    @property
    def limits(self):
        return deadlines_of(self.timeouts)

    def driver(self, goal, names=(), **terms):
        guarded = GuardedRelease(self.release_with(self.values), self.limits)
        return super().driver(goal, names, releases=(guarded,), **terms)

    def having(self, phase, values, age=3600):
        self.revisions.append(Revision(len(self.revisions) + 1, phase, self.seconds - age, values))
        return self

    def deploy(self, timeout=300, *, after=1, atomic=False, killed_at=None, lasts=0):
        """Helm installs or upgrades, with the watcher beside it. Returns each stage, with when it was first seen."""
        began, stages = self.seconds, {}
        self.watcher = self.driver(Goal.TERRAFORM_DONE, terraform_started=self.now())
        own = Revision(
            len(self.revisions) + 1, "pending-upgrade" if self.revisions else "pending-install", began + after
        )

        def helm_goes_on(duration):
            self.sleep(duration)
            elapsed = self.seconds - began
            if elapsed >= after and own.phase.startswith("pending") and own not in self.revisions:
                own.values = self.values
                self.revisions.append(own)
            if own in self.revisions and own.phase.startswith("pending") and elapsed < (killed_at or 1e9):
                if self._workload().ready >= 2 - self.may_lack:
                    own.phase = "deployed"
                elif elapsed - after >= timeout:
                    own.phase = "failed"
                    self._undo() if atomic else None
            return True

        for decision in self.watcher.decisions(rides_out=None, wait=helm_goes_on):
            known = decision.memory.of_release("kube-system/main")
            stages.setdefault("stuck" if known.stuck else known.wait.stage.value, self.seconds - began)
            if {"done", "failed"} & stages.keys() or 0 < lasts <= self.seconds - began:
                break
        return stages

    def _undo(self):
        if self.revisions[1:]:
            self.having("deployed", self.revisions[-2].values, age=0)
        else:
            self.revisions.clear()

    def _workload(self):
        newest = self.revisions[-1]
        (workload,) = planned_deployments(replace(self.release_with(newest.values), name=CONTROLLER))
        age = self.seconds - newest.created
        fits = self.node_is_ready and (not self.tainted or any(x.tolerates(APPS) for x in workload.pod.tolerations))

        def pod(number):
            if not fits or number >= self.room_for:
                return Pod(f"pod-{number}", "uid", workload.pod, age * SECOND, unschedulable="0/1 nodes")
            waiting = "CrashLoopBackOff" if self.crashing else "ContainerCreating" * (age < self.start_up)
            return Pod(f"pod-{number}", "uid", workload.pod, age * SECOND, not waiting, "apps", waiting=waiting)

        pods = tuple(map(pod, range(workload.desired)))
        return replace(workload, pods=pods, may_lack=self.may_lack, ready=sum(each.ready for each in pods))

    def _status(self):
        if not self.kubernetes_is_up:
            return ReleaseStatus(unrecorded=UNREADABLE.reason, workloads=UNREADABLE)
        workloads = (self._workload(),) if self.revisions else ()
        if not self.reads_secrets:
            return ReleaseStatus(unrecorded="Secrets are forbidden", workloads=workloads)
        if not self.revisions:
            return None
        newest = self.revisions[-1]
        return ReleaseStatus(
            newest.phase,
            newest.number,
            deployed_revision=max((each.number for each in self.revisions if each.phase == "deployed"), default=0),
            created_at=NOW + newest.created * SECOND,
            unchanged_for=(self.seconds - newest.created) * SECOND,
            workloads=workloads,
        )

    def observe(self, memory, policy, now):
        seen = super().observe(memory, policy, now)
        release = replace(
            policy.releases[0].release, status=self._status(), applied=policy.goal != Goal.READY_TO_CREATE
        )
        if policy.terraform_waits and not beside_terraform.needs_the_cluster(memory, policy, now):
            return replace(seen, cluster=None, releases=(release,))
        self.whole_looks += 1
        cluster = changed(seen.cluster, self_managed=(release, *self.others), webhooks=self.webhooks)
        return replace(seen, cluster=cluster, releases=(release,))
