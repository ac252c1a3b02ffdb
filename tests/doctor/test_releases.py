"""What doctor reads and says of Helm releases, from objects in memory."""

import time
from datetime import timedelta

import pytest

from eksready.analysis import release_health
from eksready.model.changes import Change, PlannedAction
from eksready.model.releases import Release, ReleaseSpec
from eksready.reconcile.diagnosis import diagnose, for_a_plan, for_the_cluster
from eksready.reconcile.observation import observe, observe_in
from eksready.reports import text
from tests.doctor.objects import daemon_set, deployment, pod, workload

MINUTE = timedelta(minutes=1)
DAY = timedelta(days=1)
CONTROLLER = "aws-load-balancer-controller"
SECRET = "hunter2-do-not-print"


class Site:
    """A healthy cluster, and the objects that Helm would leave in it."""

    def __init__(self, estate):
        self.estate, self.objects = estate, estate.objects
        estate.add_group()
        self.objects += (daemon_set("aws-node"), daemon_set("kube-proxy"), deployment("coredns"))

    def ago(self, age):
        return (self.estate.now - age).isoformat()

    def record(self, name, *statuses, namespace="shop", age=MINUTE):
        for number, status in enumerate(statuses, 1):
            labels = {"owner": "helm", "name": name, "version": str(number), "status": status}
            labels["modifiedAt"] = str(int((self.estate.now - age).timestamp()))
            metadata = {"namespace": namespace, "labels": labels, "creationTimestamp": self.ago(age)}
            self.objects.append({"kind": "Secret", "metadata": metadata})

    def own(self, item, release, chart="app", namespace=None, age=MINUTE):
        metadata = item["metadata"]
        names = {"name": release, "namespace": namespace or metadata["namespace"]}
        metadata["annotations"] = metadata.get("annotations", {}) | {
            f"meta.helm.sh/release-{key}": each for key, each in names.items()
        }
        metadata["labels"] = {"helm.sh/chart": f"{chart}-1.2.3_b", "app.kubernetes.io/managed-by": "Helm"}
        metadata |= {"creationTimestamp": self.ago(age), "uid": metadata["name"]}
        self.objects.append(item)
        return item

    def release(self, name, *statuses, chart="app", namespace="shop", desired=1, ready=None, age=MINUTE, **pod_spec):
        self.record(name, *statuses or ["deployed"], namespace=namespace, age=age)
        return self.own(deployment(name, desired, ready, namespace=namespace, **pod_spec), name, chart)

    def pod(self, owner, waiting="", age=MINUTE, said=""):
        item = pod(owner, waiting)
        item["metadata"]["creationTimestamp"] = self.ago(age)
        if waiting:
            item["spec"]["nodeName"] = "apps-0"
            (container,) = item["status"]["containerStatuses"]
            container["state"]["waiting"]["message"] = said
            container["lastState"] = {"terminated": {"message": said}}
        self.objects.append(item)
        return item

    def event(self, reason, message, kind="Warning"):
        event = {"type": kind, "reason": reason, "message": message, "lastTimestamp": self.ago(MINUTE)}
        self.objects.append({"kind": "Event", "metadata": {"namespace": "shop"}, **event})

    def examine(self, **terms):
        with self.estate.connected() as connection:
            self.cluster, self.calls = observe_in(connection, None), connection.kubernetes.calls
        self.report = for_the_cluster(self.cluster, diagnose(self.cluster), **terms)
        self.text = "\n".join(text.render_finding(each, 0) for each in self.report.findings)
        self.unchecked = {(x.rule, x.subject) for x in self.report.not_checked if "release" in x.rule + x.subject}
        return [f"{'  ' * x.effect}{x.severity} {x.rule}" for x in self.report.findings]


@pytest.fixture
def site(estate):
    return Site(estate)


def test_a_cluster_without_releases_costs_one_call(site):
    assert (site.examine(), site.cluster.releases) == ([], ())
    assert [x for x in site.calls if x in ("Secret", "StatefulSet", "Job", "PersistentVolumeClaim")] == ["Secret"]


def test_the_newest_revision_counts_and_labels_give_the_chart(site):
    site.release("lbc", *["superseded"] * 8, "deployed", "failed", chart=CONTROLLER, namespace="kube-system")
    site.record("gone", "failed", "uninstalled")
    site.record("crds", "failed", "deployed")
    site.examine()
    found = [
        (x.name, x.id, x.status.phase, x.status.revision, x.status.deployed_revision) for x in site.cluster.releases
    ]
    assert found == [(CONTROLLER, "kube-system/lbc", "failed", 10, 9), ("crds", "shop/crds", "deployed", 2, 2)]
    assert site.cluster.releases[0].spec.version == "1.2.3+b"


def test_what_is_healthy_idle_or_rolling_out_raises_nothing(site):
    site.release("web")
    site.release("idle", desired=0)
    site.release("karpenter", chart="mine")
    for chart in ("cert-manager", "metrics-server", "ingress-nginx", "aws-efs-csi-driver"):
        site.release(f"our-{chart}", chart=chart)
    site.pod(site.release("rolling", "deployed", "pending-upgrade", desired=2, ready=1), "ContainerCreating")
    site.pod(site.release("new", "pending-install", ready=0), "ContainerCreating")
    site.own(workload("StatefulSet", "db", 1, 1, namespace="other"), "web", namespace="shop")
    assert (site.examine(), site.unchecked) == ([], set())
    names = {each.name: len(each.status.workloads) for each in site.cluster.releases}
    assert (names["web"], "karpenter" in names, "cert-manager" in names) == (2, False, True)


def test_hundreds_of_releases_take_no_more_calls_than_one(site):
    site.release("first")
    site.examine()
    calls = site.calls
    for number in range(500):
        site.release(f"app-{number}", *["superseded"] * 9, "deployed", namespace=f"team-{number}")
    began = time.process_time()
    assert (site.examine(), site.calls, len(site.cluster.releases)) == ([], calls, 501)
    assert time.process_time() - began < 5


@pytest.mark.parametrize(
    ("chart", "namespace", "status", "found"),
    [
        ("app", "shop", "deployed", ["warning release-unhealthy"]),
        ("app", "shop", "pending-upgrade", ["error release-unhealthy"]),
        ("app", "shop", "failed", ["error release-unhealthy", "  error release-failed"]),
        ("app", "kube-system", "deployed", ["error release-unhealthy"]),
        ("cert-manager", "shop", "deployed", ["error release-unhealthy"]),
    ],
)
def test_an_application_that_fails_after_its_deploy_is_only_a_warning(site, chart, namespace, status, found):
    site.pod(site.release("web", status, chart=chart, namespace=namespace, ready=0), "CrashLoopBackOff")
    assert site.examine() == found


@pytest.mark.parametrize(
    ("waiting", "said", "words"),
    [
        ("ImagePullBackOff", f"pull with {SECRET}: not found", "pull with (withheld): not found"),
        ("CrashLoopBackOff", f"{SECRET}: NoCredentialProviders", "they get no AWS credentials"),
        ("CrashLoopBackOff", f"panic: {SECRET}", "kubectl -n shop logs --previous web-pod"),
        ("CreateContainerConfigError", SECRET, "a Secret or a ConfigMap is missing"),
    ],
)
@pytest.mark.parametrize("given", [{"args": [f"--key={SECRET}"]}, {"env": [{"name": "A", "value": SECRET}]}])
def test_a_pods_trouble_is_named_without_the_values_that_it_quotes(site, waiting, said, words, given):
    site.pod(site.release("web", "pending-install", ready=0, containers=[{"name": "web", **given}]), waiting, said=said)
    assert (site.examine(), words in site.text, SECRET in site.text) == (["error release-unhealthy"], True, False)
    assert SECRET not in repr(site.cluster)


@pytest.mark.parametrize("args", [[], ["--aws-vpc-id=vpc-1"]])
def test_a_load_balancer_controller_that_cannot_learn_its_vpc(site, args):
    containers = [{"name": "controller", "args": args}]
    site.pod(site.release("lbc", chart=CONTROLLER, ready=0, containers=containers), "CrashLoopBackOff")
    site.estate.replies["DescribeInstances"] = lambda reply: [
        x.update(MetadataOptions={"HttpTokens": "required", "HttpPutResponseHopLimit": 1})
        for each in reply["Reservations"]
        for x in each["Instances"]
    ]
    assert ("error metadata-unreachable" in site.examine(), site.estate.vpc in site.text) == (not args, not args)


@pytest.mark.parametrize(("age", "found"), [(MINUTE, []), (10 * MINUTE, ["warning release-unhealthy"])])
@pytest.mark.parametrize("spare", [1, "50%"])
def test_karpenters_second_replica_without_a_node_is_no_error(site, age, found, spare):
    karpenter = site.release("karpenter", chart="karpenter", namespace="kube-system", desired=2, ready=1)
    karpenter["spec"]["strategy"] = {"rollingUpdate": {"maxUnavailable": spare}}
    site.pod(karpenter, age=age)
    assert site.examine() == found


def test_what_is_found_another_way_is_reported_once(site):
    site.objects[:] = [each for each in site.objects if each["metadata"].get("name") != "aws-node"]
    site.record("cilium", "deployed", namespace="kube-system")
    site.pod(site.own(daemon_set("cilium", ready=0), "cilium", "cilium"), "CrashLoopBackOff")
    scaler = site.release("cluster-autoscaler", chart="cluster-autoscaler", namespace="kube-system", ready=0)
    site.pod(scaler, "CrashLoopBackOff")
    site.examine()
    causes = [(x.rule, x.subject) for x in site.report.errors if not x.effect]
    assert sorted(causes) == [
        ("addon-unhealthy", "DaemonSet kube-system/cilium"),
        ("autoscaler-down", "Deployment kube-system/cluster-autoscaler"),
    ]


def test_an_add_on_is_no_release_whatever_its_labels_and_its_past(site):
    labelled = deployment("metrics-server", eks=())
    labelled["metadata"]["labels"] = {"app.kubernetes.io/managed-by": "Helm", "helm.sh/chart": "metrics-server-3.1.0"}
    site.estate.add_addon("metrics-server", labelled)
    taken_over = site.release("external-dns", namespace="external-dns", ready=0, eks=())
    site.estate.add_addon("external-dns")
    site.pod(taken_over, "CrashLoopBackOff")
    site.examine()
    assert [(each.id, each.status.workloads) for each in site.cluster.releases] == [("external-dns/external-dns", ())]
    assert {each.subject for each in site.report.errors} == {"external-dns"}


@pytest.mark.parametrize(
    ("statuses", "age", "ready", "found", "words"),
    [
        (["failed"], MINUTE, 1, ["warning release-failed"], "untaint it (provider 2)"),
        (["deployed", "failed"], MINUTE, 1, ["warning release-failed"], "The last upgrade of web failed, although"),
        (["pending-install"], 4 * MINUTE, 1, [], ""),
        (["pending-install"], 30 * MINUTE, 0, [], ""),
        (["pending-install"], 6 * MINUTE, 1, ["warning release-locked"], "adopts its objects"),
        (["deployed", "pending-rollback"], 61 * MINUTE, 1, ["error release-locked"], "sh.helm.release.v1.web.v2"),
    ],
)
def test_a_failed_revision_and_a_lock(site, statuses, age, ready, found, words):
    site.release("web", *statuses, age=age, ready=ready)
    assert (site.examine(), words in site.text) == (found, True)


def hook(site, name, *, labels=None, age=MINUTE, events="pre-install", failed=False, **pod_spec):
    job = workload("Job", name, 1, 0, namespace="shop", **pod_spec)
    job["metadata"] |= {"annotations": {"helm.sh/hook": events}, "creationTimestamp": site.ago(age), "labels": labels}
    job["status"] = {"conditions": [{"type": "Failed", "status": "True", "reason": "BackoffLimitExceeded"}] * failed}
    site.objects.append(job)
    return job


@pytest.mark.parametrize(
    ("name", "options", "is_its"),
    [
        ("migrate", {"labels": {"app.kubernetes.io/instance": "web"}}, True),
        ("web-migrate", {}, True),
        ("migrate", {}, True),
        ("migrate", {"labels": {"release": "web-admin"}}, False),
        ("web-admin-migrate", {}, False),
        ("web-migrate", {"age": 9 * MINUTE}, False),
        ("web-test", {"events": "test"}, False),
    ],
)
def test_a_hook_belongs_to_the_operation_that_ran_it(site, name, options, is_its):
    site.record("web", "pending-install")
    site.release("web-admin")
    hook(site, name, failed=True, **options)
    assert (site.examine(), "a pre-install hook: failed" in site.text) == (["error release-unhealthy"] * is_its, is_its)


def test_a_hook_that_no_node_takes_and_one_that_runs_long(site):
    site.record("web", "pending-install", age=9 * MINUTE)
    running = site.pod(hook(site, "web-migrate", age=9 * MINUTE), "Running", age=9 * MINUTE)
    running["status"] = {}
    assert site.examine() == []
    site.objects[0]["spec"]["taints"] = [{"key": "dedicated", "value": "apps", "effect": "NoSchedule"}]
    site.objects.remove(running)
    site.pod(site.objects[-1])
    assert site.examine()[0] == "error addon-unschedulable"
    assert "have the hook tolerate dedicated=apps:NoSchedule" in site.text


EBS = {"volume.kubernetes.io/storage-provisioner": "ebs.csi.aws.com"}


@pytest.mark.parametrize(
    ("storage_class", "annotations", "event", "has_driver", "words"),
    [
        (None, {}, None, True, "names no StorageClass"),
        ("gp3", {}, ("ProvisioningFailed", 'storageclass.storage.k8s.io "gp3" not found'), True, "does not exist"),
        ("gp2", EBS, None, False, "install the aws-ebs-csi-driver add-on"),
        ("gp2", EBS | {"a": SECRET}, ("ProvisioningFailed", f"denied {SECRET}"), True, "denied (withheld)"),
        ("gp2", {}, ("WaitForFirstConsumer", "waiting", "Normal"), True, "no pod mounts it"),
        ("gp2", EBS, ("ExternalProvisioning", "waiting", "Normal"), True, ""),
    ],
)
def test_a_claim_that_does_not_bind(site, storage_class, annotations, event, has_driver, words):
    site.release("web", "pending-install")
    metadata = {"name": "data", "namespace": "shop", "annotations": annotations}
    site.own(
        {"kind": "PersistentVolumeClaim", "metadata": metadata, "spec": {"storageClassName": storage_class}}, "web"
    )
    site.objects += [{"kind": "CSIDriver", "metadata": {"name": "ebs.csi.aws.com", "namespace": None}}] * has_driver
    site.event(*event) if event else None
    assert (site.examine(), words in site.text) == (["error claim-unbound"] * bool(words), True)


@pytest.mark.parametrize(
    ("spec", "finalizers", "event", "words"),
    [
        ({"loadBalancerClass": "service.k8s.aws/nlb"}, [], None, "no controller has taken it"),
        ({"loadBalancerClass": "service.k8s.aws/nlb"}, ["service.k8s.aws/resources"], None, ""),
        ({}, [], ("FailedBuildModel", "unable to resolve at least one subnet"), "kubernetes.io/role/elb=1"),
        ({}, [], ("FailedDeployModel", f"no certificate {SECRET}"), "no certificate (withheld)"),
        ({}, [], ("EnsuringLoadBalancer", "", "Normal"), ""),
    ],
)
def test_a_service_that_gets_no_address(site, spec, finalizers, event, words):
    site.release("web", "pending-install")
    metadata = {"name": "web", "namespace": "shop", "finalizers": finalizers, "annotations": {"certificate": SECRET}}
    site.own({"kind": "Service", "metadata": metadata, "spec": {"type": "LoadBalancer", **spec}}, "web")
    site.event(*event) if event else None
    assert (site.examine(), words in site.text) == (["error load-balancer-pending"] * bool(words), True)


@pytest.mark.parametrize(
    ("narrowed", "is_named"),
    [
        ({"objectSelector": {"matchExpressions": [{"key": "a", "operator": "NotIn", "values": ["b"]}]}}, True),
        ({"objectSelector": {"matchLabels": {"a": "b"}}}, False),
        ({"namespaceSelector": {"matchLabels": {"a": "b"}}}, False),
        ({"rules": [{"apiGroups": [""], "resources": ["pods"], "operations": ["CREATE"]}]}, False),
    ],
)
def test_a_webhook_without_endpoints_is_named_for_a_failed_release(site, narrowed, is_named):
    site.release("web", "failed")
    site.estate.add_webhook("lbc")
    rules = [{"apiGroups": [""], "resources": ["services"], "operations": ["CREATE"]}]
    site.objects[-1]["webhooks"][0] |= {"rules": rules} | narrowed
    found = site.examine()
    assert (found == ["error webhook-blocks", "  warning release-failed"]) is is_named
    assert ("warning webhook-blocks" in found) is not is_named


def test_a_reader_who_may_not_list_secrets_gets_the_workloads_and_is_told_the_rest(site):
    site.estate.forbidden = ("Secret", "StatefulSet", "Job", "PersistentVolumeClaim")
    assert (site.examine(), site.unchecked) == ([], set())
    site.pod(site.release("web", "failed", ready=0), "CrashLoopBackOff")
    assert (site.examine(), site.cluster.seen.unread) == (["warning release-unhealthy"], ())
    assert {rule for rule, _ in site.unchecked} == {"release-failed", "release-unhealthy"}


def test_a_loop_reads_the_release_that_it_is_given_and_those_that_it_follows(site):
    site.release("web")
    site.release("other")
    site.release("lbc", chart=CONTROLLER, namespace="kube-system")
    site.own(daemon_set("agent"), "web", namespace="shop")
    spec = ReleaseSpec(release="web", namespace="shop", after=frozenset({CONTROLLER}))
    with site.estate.connected() as connection:
        found = observe(connection, (), releases=[Release("web", "helm_release.web", spec)]).releases
    assert {x.name: [each.name for each in x.status.workloads] for x in found} == {
        "web": ["web", "agent"],
        CONTROLLER: ["lbc"],
    }


def test_an_upgrade_is_as_old_as_its_revision_whatever_labels_it_inherits(site):
    site.release("web", "deployed", "pending-upgrade")
    site.objects[-2]["metadata"]["labels"]["modifiedAt"] = str(int((site.estate.now - 90 * DAY).timestamp()))
    assert (site.examine(), site.cluster.releases[0].status.unchanged_for) == ([], MINUTE)


@pytest.mark.parametrize("terms", [({"age": 2 * DAY}, {}), ({"age": 61 * MINUTE}, {"before_upgrade": True})])
@pytest.mark.parametrize("status", ["failed", "pending-upgrade"])
@pytest.mark.parametrize(
    ("namespace", "ready", "is_error"),
    [("shop", 0, False), ("shop", 1, False), ("kube-system", 1, False), ("kube-system", 0, True)],
)
def test_an_old_deploy_and_any_before_an_upgrade_is_an_error_only_if_the_cluster_suffers(
    site, terms, status, namespace, ready, is_error
):
    web = site.release("web", "deployed", status, namespace=namespace, ready=ready, **terms[0])
    site.pod(web, "CrashLoopBackOff") if not ready else None
    hook(site, "web-migrate", failed=True)["metadata"]["namespace"] = namespace
    assert (bool(site.examine(**terms[1])), bool(site.report.errors)) == (True, is_error)


def test_a_release_behind_an_aggregated_api_is_no_application(site):
    site.record("adapter", "deployed", namespace="monitoring")
    site.pod(site.own(deployment("adapter", ready=1, namespace="monitoring"), "adapter"), "CrashLoopBackOff")
    assert site.examine() == ["warning release-unhealthy"]
    site.estate.add_service("adapter", "apps-0", (443, 6443))
    site.objects[-1]["metadata"]["namespace"] = "monitoring"
    site.estate.add_api("adapter", True)
    site.objects[-1]["spec"]["service"]["namespace"] = "monitoring"
    assert site.examine() == ["error release-unhealthy"]


@pytest.mark.parametrize(("ready", "updated", "severity"), [(99, 100, "warning"), (50, 100, "error"), (99, 1, "error")])
def test_a_daemon_set_serves_once_its_latest_pods_run_nearly_everywhere(site, ready, updated, severity):
    site.record("logs", "deployed", namespace="kube-system")
    logs = site.own(daemon_set("logs", 100, ready), "logs")
    logs["status"]["updatedNumberScheduled"] = updated
    site.pod(logs, "ContainerCreating", age=10 * MINUTE)
    assert site.examine() == [f"{severity} release-unhealthy"]
    assert release_health.is_serving(site.cluster.releases[0].status) is (severity == "warning")


@pytest.mark.parametrize(
    ("waiting", "found"), [("ContainerCreating", []), ("ErrImagePull", ["error release-unhealthy"])]
)
def test_a_rollout_is_judged_by_its_new_pods(site, waiting, found):
    web = site.release("web", "failed", "pending-upgrade", ready=0)
    web["status"] |= {"replicas": 2, "conditions": [{"type": "Progressing", "message": 'ReplicaSet "web-2" is'}]}
    site.pod(web, "CrashLoopBackOff", age=DAY)
    new = site.pod(web, waiting)["metadata"]
    new["labels"]["pod-template-hash"], new["ownerReferences"][0]["name"] = "2", "web-2"
    assert (site.examine(), "keep crashing" in site.text) == (found, False)


def test_a_paused_deployment_is_not_waited_for(site):
    web = site.release("web")
    web["spec"]["paused"], web["status"]["updatedReplicas"] = True, 0
    assert (site.examine(), release_health.is_serving(site.cluster.releases[0].status)) == ([], True)


@pytest.mark.parametrize("waiting", ["", "ImagePullBackOff"])
@pytest.mark.parametrize(
    ("revision", "policy", "is_told"), [("old", "", True), ("new", "", False), ("old", "Parallel", False)]
)
def test_a_stateful_set_that_does_not_replace_its_broken_pod(site, waiting, revision, policy, is_told):
    site.record("db", "failed", "pending-upgrade")
    database = site.own(workload("StatefulSet", "db", 1, 0, namespace="shop"), "db")
    database["spec"]["podManagementPolicy"] = policy
    database["status"] |= {"updatedReplicas": 0, "updateRevision": "new"}
    broken = site.pod(database, waiting)
    broken["metadata"]["labels"]["controller-revision-hash"] = revision
    broken["spec"]["nodeSelector"] = {"no": "where"}
    site.examine()
    assert ("kubectl -n shop delete pod db-pod" in site.text) is is_told


@pytest.mark.parametrize("given", ["resources", "webhook", ""])
def test_tolerations_that_pods_get_on_admission_count(site, given):
    site.objects[0]["spec"]["taints"] = [{"key": "nvidia.com/gpu", "value": "true", "effect": "NoSchedule"}]
    asked = {"limits": {"nvidia.com/gpu": "1"} if given == "resources" else {"memory": "1Mi"}}
    model = site.release("model", "pending-install", ready=0, containers=[{"name": "model", "resources": asked}])
    tolerations = [{"key": "nvidia.com/gpu", "operator": "Exists"}] * (given == "webhook")
    site.pod(model, "ContainerCreating")["spec"]["tolerations"] = tolerations
    assert site.examine() == ["error addon-unschedulable"] * (not given)


@pytest.mark.parametrize("name", ["web", "cluster-autoscaler"])
@pytest.mark.parametrize(
    "given",
    [
        {"args": [f"--key={SECRET}"]},
        {"livenessProbe": {"exec": {"command": ["redis-cli", "-a", SECRET]}}},
        {"lifecycle": {"preStop": {"httpGet": {"path": f"/quit?token={SECRET}"}}}},
    ],
)
def test_a_refusal_quotes_no_command_of_a_release_under_any_rule(site, name, given):
    refused = site.release(name, chart=name, namespace="kube-system", ready=0, containers=[{"name": name, **given}])
    refused["status"]["conditions"] = [{"type": "ReplicaFailure", "status": "True", "message": f"no {SECRET} \x1b[2J"}]
    site.examine()
    assert ("no (withheld)" in site.text, SECRET in repr(site.cluster), "\x1b" in site.text) == (True, False, False)


def test_jobs_are_not_listed_for_a_release_that_is_deployed(site):
    site.pod(site.release("web", ready=0), "CrashLoopBackOff")
    assert (site.examine(), "Job" in site.calls) == (["warning release-unhealthy"], False)


@pytest.mark.parametrize(
    ("action", "software", "found"),
    [
        (PlannedAction.KEEP, "web", {("warning", "webhook")}),
        (PlannedAction.CREATE, "web", {("warning", "release"), ("warning", "helm_release.web")}),
        (PlannedAction.CREATE, "cert-manager", {("warning", "release"), ("error", "helm_release.web")}),
    ],
)
def test_a_plan_fails_for_another_release_only_where_that_stops_its_own(site, action, software, found):
    site.pod(site.release("lbc", chart=CONTROLLER, namespace="kube-system", ready=0, nodeSelector={"no": "where"}))
    site.estate.add_webhook("lbc")
    site.objects[-1]["webhooks"][0]["rules"] = [
        {"apiGroups": [""], "resources": ["services"], "operations": ["CREATE"]}
    ]
    site.own(site.objects.pop(), "lbc", namespace="kube-system")
    site.release("web") if action is PlannedAction.KEEP else None
    spec = ReleaseSpec(release="web", namespace="shop", configuration={"crds": {"enabled": True}})
    with site.estate.connected() as connection:
        cluster = observe(connection, (), releases=[Release(software, "helm_release.web", spec, change=Change(action))])
    findings = for_a_plan(cluster, diagnose(cluster)).findings
    assert {(each.severity, each.subject.partition(" ")[0]) for each in findings} == found
