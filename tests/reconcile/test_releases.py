"""Pre, watch and post for a wave with a Helm release."""

from dataclasses import replace

import pytest

from eksready import rules
from eksready.commands.guard import relay
from eksready.commands.guard.watch_files import Status
from eksready.model.cluster import Dialect
from eksready.model.compute import NodePool, NodePoolStatus
from eksready.model.installations import Pod, Workload
from eksready.model.releases import Release, ReleaseSpec, ReleaseStatus
from eksready.model.scheduling import PodSpec, Toleration
from eksready.model.timeouts import Timeouts
from eksready.model.webhooks import Webhook
from eksready.reconcile.policy import Goal
from eksready.reconcile.terraform_wait import Stage
from eksready.rules.lifecycle import release_failed
from tests.reconcile.helm_world import CONTROLLER, TOLERANT, HelmWorld
from tests.reconcile.world import SECOND, Switches, existing, setting
from tests.support.models import changed, live, node

MINUTE = 60
MUTATOR = Webhook(
    "mservice.elbv2.k8s.aws",
    "MutatingWebhookConfiguration lbc",
    service="kube-system/lbc",
    sees_services=True,
    release="kube-system/lbc",
)


def pre(world):
    return world.driver(Goal.READY_TO_CREATE).run().failure


def post(world, names=()):
    return world.driver(Goal.HEALTHY, names).run().failure


def controller(waiting):
    pod = Pod("lbc-1", "uid", PodSpec("kube-system"), 20 * SECOND, node="apps", waiting=waiting)
    status = ReleaseStatus("deployed", 1, workloads=(Workload("Deployment", "lbc", pod.spec, pods=(pod,)),))
    return Release(CONTROLLER, "lbc", ReleaseSpec(release="lbc", namespace="kube-system"), status, applied=True)


def test_a_healthy_deploy_gains_a_second():
    world = HelmWorld(values=TOLERANT, start_up=1)
    assert (pre(world), world.seconds) == ("", 0)
    assert (world.deploy(), world.whole_looks) == ({"absent": 0, "busy": 1, "done": 2}, 1)
    assert (post(world), world.seconds, world.calls) == ("", 3, [])
    assert "error" not in world.text


def test_pre_stops_a_chart_whose_pods_no_node_takes():
    world = HelmWorld()
    assert "cannot run on any node" in pre(world)
    assert (world.seconds, "dedicated" in world.text) == (8, True)


def test_pre_passes_a_chart_that_it_does_not_know():
    world = HelmWorld(software="shop")
    assert (pre(world), world.seconds, "not checked" in world.text) == ("", 0, True)


def test_pre_passes_when_karpenter_could_supply_a_node(monkeypatch):
    world = HelmWorld()
    seen = world.observe

    def with_a_pool(*arguments):
        found = seen(*arguments)
        return replace(
            found,
            cluster=replace(found.cluster, node_pools=(NodePool("general", node().host, status=NodePoolStatus()),)),
        )

    monkeypatch.setattr(world, "observe", with_a_pool)
    assert (pre(world), world.seconds) == ("", 0)


@pytest.mark.parametrize(
    ("phase", "running", "crashing", "is_stopped"),
    [
        ("deployed", TOLERANT, False, True),
        ("deployed", TOLERANT, True, False),
        ("deployed", {}, False, False),
        ("failed", {}, False, False),
    ],
)
def test_pre_stops_an_upgrade_only_for_harm_that_it_would_do(phase, running, crashing, is_stopped):
    world = HelmWorld(crashing=crashing).having(phase, running)
    assert (bool(pre(world)), world.seconds) == (is_stopped, 8 * is_stopped)


@pytest.mark.parametrize(("age", "ends_at", "seconds"), [(52 * MINUTE, 999, 8), (MINUTE, 999, 31), (MINUTE, 20, 20)])
def test_pre_waits_a_little_for_another_operation_and_stops_at_a_lock(age, ends_at, seconds):
    world = HelmWorld(values=TOLERANT, script=[(ends_at, lambda x: setattr(x.revisions[0], "phase", "deployed"))])
    failure = pre(world.having("pending-install", TOLERANT, age))
    assert ("is locked" in failure, round(world.seconds)) == (ends_at > seconds, seconds)
    assert "kubectl -n kube-system delete secret sh.helm.release.v1.main.v1" in world.text


@pytest.mark.parametrize(
    ("software", "waiting", "seconds", "is_stopped"),
    [
        ("karpenter", "ContainerCreating", 20, False),
        ("karpenter", "CrashLoopBackOff", 8, True),
        ("shop", "ContainerCreating", 20, False),
        ("shop", "CrashLoopBackOff", 0, False),
    ],
)
def test_pre_and_a_webhook_that_refuses_every_service(software, waiting, seconds, is_stopped):
    world = HelmWorld(tainted=False, software=software, webhooks=(MUTATOR,), others=(controller(waiting),))
    world.values, world.script = {"replicas": 1}, [(20, setting(webhooks=(replace(MUTATOR, endpoints=1, ready=1),)))]
    assert (bool(pre(world)), world.seconds, MUTATOR.name in world.text) == (is_stopped, seconds, True)


def test_a_release_is_not_held_up_by_its_own_webhook():
    world = HelmWorld(tainted=False, webhooks=(replace(MUTATOR, release="kube-system/main"),))
    assert (pre(world), world.seconds) == ("", 0)


@pytest.mark.parametrize("atomic", [False, True])
@pytest.mark.parametrize("is_upgrade", [False, True])
def test_watch_names_the_cause_at_once_and_ends_when_helm_gives_up(is_upgrade, atomic):
    world = HelmWorld()
    world.having("deployed", TOLERANT) if is_upgrade else None
    world.script = [(5, lambda x: x.lines.append("five seconds"))]
    stages = world.deploy(atomic=atomic)
    assert (stages["busy"], stages["stuck"], 301 <= stages["failed"] <= 306) == (1, 11, True)
    assert "dedicated=apps:NoSchedule" in world.text.partition("five seconds")[0]
    assert f"Helm has not {'upgraded' if is_upgrade else 'installed'} {CONTROLLER}" in world.text
    world.console.summarize(finished=False)
    assert "(addon-unschedulable)" in world.lines[-1]
    assert world.calls == []


def test_a_failure_within_the_head_start_is_told_with_its_cause():
    world = HelmWorld()
    assert world.deploy(timeout=0)["failed"] == 2
    assert "addon-unschedulable" in world.text


def test_pods_that_are_slow_to_start_are_not_stuck():
    world = HelmWorld(values=TOLERANT, start_up=200)
    assert list(world.deploy()) == ["absent", "busy", "done"]
    assert "error" not in world.text


def test_pods_that_crash_are_named_at_once_and_stuck_after_the_repair_budget():
    world = HelmWorld(values=TOLERANT, crashing=True, script=[(5, lambda x: x.lines.append("five seconds"))])
    assert 5 * MINUTE < world.deploy(timeout=600)["stuck"] < 5.5 * MINUTE
    assert "keep crashing" in world.text.partition("five seconds")[0]


@pytest.mark.parametrize("phase", ["deployed", "failed", "pending-install"])
def test_what_an_earlier_apply_left_is_not_this_ones_wait(phase):
    world = HelmWorld().having(phase, {}, age=5)
    assert (world.deploy(after=999, lasts=30), world.whole_looks) == ({"idle": 0}, 0)


def test_watch_does_not_wait_for_ever_on_a_helm_that_was_killed():
    world = HelmWorld()
    assert 51 * MINUTE < world.deploy(killed_at=10)["failed"] < 52 * MINUTE
    assert "release-locked" in world.text


def test_a_helm_that_is_writing_its_verdict_is_not_taken_for_one_that_was_killed():
    world = HelmWorld()
    assert "failed" in world.deploy(timeout=2 * world.limits.create.total_seconds() + 10)
    assert ("addon-unschedulable" in world.text, "release-locked" in world.text) == (True, False)


def test_a_hook_and_then_the_wait_may_each_take_the_whole_timeout():
    limits = Timeouts(create=100 * SECOND, update=100 * SECOND, repair=SECOND, health_lag=SECOND)
    world = HelmWorld(values=TOLERANT, start_up=200, timeouts=limits)
    assert (list(world.deploy(timeout=210)), "release-locked" in world.text) == (["absent", "busy", "done"], False)


def test_an_upgrade_is_not_stuck_on_the_old_pods_while_its_hook_runs(monkeypatch):
    world = HelmWorld()
    pod = Pod(
        "migrate-1", "uid", PodSpec("kube-system", tolerations=(Toleration(operator="Exists"),)), SECOND, node="apps"
    )
    hook, seen = Workload("Job", "migrate", pod.spec, pods=(pod,), hook="pre-upgrade"), world._status

    def with_the_hook():
        status = seen()
        return replace(status, workloads=(*status.workloads, hook)) if world.seconds < 60 else status

    monkeypatch.setattr(world.having("failed", {}), "_status", with_the_hook)
    assert 68 <= world.deploy()["stuck"] < 75


def test_a_first_install_of_the_constructs_needs_only_another_deploy():
    status = ReleaseStatus("failed", 1)
    cluster = changed(live(node()), self_managed=(Release("web", "web", status=status, applied=True),))
    fixes = {x: rules.evaluate(replace(cluster, dialect=x), [release_failed.RULE]).findings[0].fix for x in Dialect}
    assert ("untaint" in fixes[Dialect.HCL], fixes[Dialect.PYTHON].endswith("by deploying again")) == (True, True)


def test_an_outage_of_kubernetes_is_not_a_failure_of_helm():
    outage = [(5, setting(kubernetes_is_up=False)), (40, setting(kubernetes_is_up=True))]
    assert list(HelmWorld(values=TOLERANT, start_up=60, script=outage).deploy()) == ["absent", "busy", "done"]


@pytest.mark.parametrize(
    ("stages", "seconds"),
    [
        ([Stage.IDLE], 8),
        ([Stage.ABSENT], 15),
        ([*[Stage.IDLE] * 6, *[Stage.BUSY] * 4, Stage.DONE], 10),
        ([Stage.DONE], 0),
    ],
)
def test_the_watch_step_gives_the_provider_time_to_begin(stages, seconds):
    world = HelmWorld()

    class Files:
        log, has_watcher, unread = "log", lambda _: True, lambda _: ""

        def status(self):
            return Status(stages[min(int(world.seconds + 0.001), len(stages) - 1)], world.now())

    relay.follow(Files(), world, world.lines.append, has_releases=True)
    assert round(world.seconds) == seconds


@pytest.mark.parametrize(
    ("world", "words", "seconds"),
    [
        (lambda: HelmWorld().having("deployed", {}, 0), "deployed but not ready", 8),
        (lambda: HelmWorld().having("failed", TOLERANT), "is failed", 8),
        (lambda: HelmWorld(), "is not installed", 8),
        (lambda: HelmWorld(start_up=20).having("deployed", TOLERANT, 0), "", 21),
        (lambda: HelmWorld(reads_secrets=False).having("deployed", {}, 0), "Not healthy", 8),
    ],
)
def test_post_wants_it_deployed_and_its_pods_ready(world, words, seconds):
    world = world()
    failure = post(world)
    assert (words in failure, bool(failure), world.seconds) == (True, bool(words), seconds)


def test_post_gives_pods_that_crash_the_repair_budget():
    world = HelmWorld(crashing=True).having("deployed", TOLERANT, 0)
    assert (bool(post(world)), 5 * MINUTE < world.seconds < 5.5 * MINUTE, world.calls) == (True, True, [])


def test_post_passes_a_second_replica_that_has_no_node_and_says_so():
    world = HelmWorld(room_for=1).having("deployed", TOLERANT, 10)
    assert (post(world), world.seconds) == ("", 1)
    assert "not all of its replicas find a node" in world.text


@pytest.mark.parametrize("blind", [{"reads_secrets": False}, {"kubernetes_is_up": False}])
def test_what_cannot_be_read_stops_nothing_and_is_said(blind):
    world = HelmWorld(values=TOLERANT, **blind).having("deployed", TOLERANT)
    assert (pre(world), post(world), world.seconds) == ("", "", 1)
    assert f"whether Helm has deployed {CONTROLLER} was not checked" in world.text


def test_a_releases_dead_end_does_not_cut_short_the_repair_of_an_add_on():
    world = existing(HelmWorld(Switches(health_lag=60))).having("failed", {})
    failure = post(world, ("coredns",))
    assert (world.is_healthy("coredns"), "coredns" in failure, f"{CONTROLLER} is failed" in failure) == (
        True,
        False,
        True,
    )


def test_an_outage_does_not_make_a_sick_release_pass():
    outage = [(2, setting(kubernetes_is_up=False)), (40, setting(kubernetes_is_up=True))]
    world = HelmWorld(script=outage).having("deployed", {}, 0)
    assert ("deployed but not ready" in post(world), 48 <= world.seconds < 52) == (True, True)


def test_the_guard_only_warns_of_pods_that_helm_is_told_not_to_wait_for():
    world = HelmWorld(waits=False)
    assert (pre(world), post(world.having("deployed", {}, 0)), world.seconds) == ("", "", 1)
    assert ("warning  addon-unschedulable" in world.text, "error" in world.text) == (True, False)


def test_what_only_the_scheduler_knows_is_named_while_helm_waits():
    world = HelmWorld(values=TOLERANT, room_for=1, may_lack=0, script=[(15, lambda x: x.lines.append("soon"))])
    assert "failed" in world.deploy()
    assert "has pods that no node takes" in world.text.partition("soon")[0]


def test_pods_that_are_not_ready_are_named_half_way_through_a_short_timeout():
    limits = Timeouts(create=100 * SECOND, update=100 * SECOND, repair=SECOND, health_lag=SECOND)
    world = HelmWorld(values=TOLERANT, start_up=999, timeouts=limits, script=[(60, lambda x: x.lines.append("late"))])
    assert list(world.deploy(timeout=100)) == ["absent", "busy", "failed"]
    before, _, after = world.text.partition("late")
    assert ("warning  release-unhealthy" in before, "error  release-unhealthy" in after) == (True, True)
