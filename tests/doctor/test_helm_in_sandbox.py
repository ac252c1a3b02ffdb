"""doctor and the guard beside the real Helm, in one cluster whose group `apps` is tainted."""

import json
import re
import subprocess
import time

import pytest

from tests.doctor.clinic import doctor, heal, keys_of, text
from tests.sandbox.driver import APPS_TAINT, eventually, make_role
from tests.support import helm
from tests.support.guard import finished, guard_process, run_guard
from tests.support.hcl import read_until

SECRET = "hunter2-do-not-print"
ON_APPS = {"nodeSelector": {"eks.amazonaws.com/nodegroup": "apps"}}
TOLERATION = {"key": "dedicated", "operator": "Equal", "value": "apps", "effect": "NoSchedule"}
# It quotes a pod's arguments as it refuses the pod.
GOSSIP = """
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: gossip}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {app: refused}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations: [{expression: "false", messageExpression: "'no ' + object.spec.containers[0].args[0]"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: gossip}
spec: {policyName: gossip, validationActions: [Deny]}
"""


@pytest.fixture(scope="module")
def cluster(shared_cluster):
    shared_cluster.add_group("apps", taints=[APPS_TAINT])
    shared_cluster.kubectl("apply", "-f", "-", text=GOSSIP)
    probe = ("run", "probe", "--image=none", "--labels=app=refused", "--dry-run=server")
    eventually(lambda: "gossip" in shared_cluster.try_kubectl(*probe).stderr, timeout=20)
    return shared_cluster


@pytest.fixture
def installing(cluster):
    """Starts a Helm that waits. Any that still runs after the test is killed."""
    started = []

    def start(name, chart, values, timeout="5m"):
        command = ["helm", "upgrade", "--install", "--wait", f"--timeout={timeout}", "--values=-", name, str(chart)]
        env = cluster.box.env | {"KUBECONFIG": str(cluster.box.kubeconfig(cluster.name))}
        started.append(subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True))
        with started[-1].stdin as stream:
            json.dump(values, stream)
        return started[-1]

    yield start
    for each in started:
        each.kill()
        each.wait()


def chart_of(folder, *objects):
    (folder / "templates").mkdir(parents=True)
    (folder / "Chart.yaml").write_text(f"{{apiVersion: v2, name: {folder.name}, version: 1.0.0}}")
    (folder / "templates/all.yaml").write_text("\n---\n".join(map(json.dumps, objects)))
    return folder


def workload(kind, name, container=(), **spec):
    labels, containers = {"app": name}, [{"name": "main", "image": "registry.invalid/main", **dict(container)}]
    template = {"metadata": {"labels": labels}, "spec": {"containers": containers}}
    spec |= {"selector": {"matchLabels": labels}, "template": template}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def by_release(report):
    """The findings about each, causes first."""
    found = {}
    for each in report["findings"]:
        found.setdefault(each["subject"].removeprefix("release default/"), []).append(each)
    return found


def rules_of(report):
    """Without the symptom that joins a cause once a pod has waited for some seconds."""
    return {
        name: [(x["rule"], x["severity"]) for x in found if x is found[0] or x["rule"] != "release-unhealthy"]
        for name, found in by_release(report).items()
    }


def as_viewer(cluster):
    """The reader of the manual, who may not list Secrets."""
    role = make_role(cluster.box, "viewer", "ec2.amazonaws.com")
    cluster.call("create_access_entry", principalArn=role, kubernetesGroups=["eksready-readers"])
    page = (helm.CHARTS.parents[1] / "docs/permissions.md").read_text()
    cluster.kubectl("apply", "-f", "-", text=re.findall(r"```yaml\n(.*?)```", page, re.S)[0])
    return keys_of(cluster.box, role)


def test_doctor_names_the_cause_while_helm_waits_and_afterwards(cluster, installing, tmp_path, capsys):
    box, name = cluster.box, cluster.name
    disk = {"metadata": {"name": "data"}, "spec": {"accessModes": ["ReadWriteOnce"]}}
    disk["spec"]["resources"] = {"requests": {"storage": "1Gi"}}
    database = chart_of(tmp_path / "db", workload("StatefulSet", "db", volumeClaimTemplates=[disk]))
    refused = chart_of(tmp_path / "refused", workload("Deployment", "refused", {"args": [f"--token={SECRET}"]}))
    job = workload("Job", "migrate")
    job |= {"apiVersion": "batch/v1", "spec": {"template": job["spec"]["template"]}}
    job["spec"]["template"]["spec"] |= ON_APPS | {"restartPolicy": "Never"}
    job["metadata"] |= {"name": "hooked-migrate", "annotations": {"helm.sh/hook": "pre-install"}}
    installing("hooked", chart_of(tmp_path / "hooked", job), {})
    balanced = {"enabled": True, "type": "LoadBalancer", "loadBalancerClass": "service.k8s.aws/nlb"}
    done = [
        installing("well", helm.APP, {"secret": SECRET, "hook": {"enabled": True}}),
        installing("idle", helm.APP, {"replicaCount": 0}),
        installing("late", helm.APP, ON_APPS | {"secret": SECRET}, timeout="1s"),
    ]
    installing("tainted", helm.APP, ON_APPS | {"secret": SECRET})
    installing("db", database, {})
    installing("refused", refused, {})
    killed = installing("shop", helm.APP, {"service": balanced})
    assert [each.wait() for each in done] == [0, 0, 1]

    wanted = {
        "tainted": [("addon-unschedulable", "error")],
        "late": [("addon-unschedulable", "error"), ("release-failed", "error")],
        "hooked": [("addon-unschedulable", "error")],
        "db": [("claim-unbound", "error")],
        "refused": [("release-unhealthy", "error")],
        "shop": [("load-balancer-pending", "error")],
    }
    report = eventually(lambda: rules_of(found := doctor(cluster)) == wanted and found, timeout=40)
    found = by_release(report)
    assert report["not_checked"] == []
    assert "dedicated" in text(found["tainted"][0])
    assert "have the hook tolerate" in text(found["hooked"][0])
    assert "names no StorageClass" in text(found["db"][0])
    assert "no (withheld)" in text(found["refused"][0])

    viewer = doctor(cluster, env=as_viewer(cluster))
    assert rules_of(viewer)["late"] == [("addon-unschedulable", "warning")]
    assert [each["rule"] for each in viewer["not_checked"]] == ["release-failed"]

    # The pods of a failed release come up, a Helm is killed, and heal touches neither.
    killed.kill()
    record = "sh.helm.release.v1.shop.v1"
    cluster.kubectl("label", "--overwrite", "secret", record, f"modifiedAt={int(time.time()) - 7200}")
    cluster.kubectl("patch", "deployment", "late-app", "-p", '{"spec": {"template": {"spec": {"nodeSelector": null}}}}')
    cluster.kubectl("rollout", "status", "deployment/late-app")
    healed = heal(cluster, tmp_path, "--yes", "--verbose")
    found = by_release(json.loads(healed.stdout))
    assert "healthy now" in text(*found["late"])
    assert f"kubectl -n default delete secret {record}" in text(found["shop"][0])
    assert "GET /api/v1/secrets" in healed.stderr
    assert json.loads(cluster.kubectl("get", "deployment", "tainted-app", "-o=json"))["metadata"]["generation"] == 1

    cluster.kubectl("delete", "secret", record)
    helm.run(box, name, "upgrade", "--install", "--wait", "shop", helm.APP)

    # The controller's pods find no node, so its webhook refuses the Service of another release.
    helm.run(box, name, "install", "lbc", helm.LOAD_BALANCER_CONTROLLER, values=ON_APPS | {"clusterName": name})
    eventually(lambda: cluster.try_kubectl("create", "service", "clusterip", "a", "--tcp=1", "--dry-run=server").stderr)
    assert installing("site", helm.APP, {"service": {"enabled": True}}).wait() == 1
    cluster.kubectl("rollout", "status", "deployment/site-app")
    found = rules_of(doctor(cluster))
    assert found["site"] == [("webhook-blocks", "error"), ("release-failed", "warning")]
    assert found["lbc"][0] == ("addon-unschedulable", "error")
    helm.run(box, name, "uninstall", "lbc")
    assert SECRET not in capsys.readouterr().out


def test_the_guard_before_beside_and_after_helm(cluster, installing, tmp_path, capsys):
    def step(name, run=run_guard, /, **release):
        release = {"name": "web", "namespace": "default", "address": "helm_release.web"} | release
        return run(cluster, tmp_path, name, releases=[release], env={"EKSREADY_VERBOSE": "1"})

    controller = {"name": "lbc", "software": "aws-load-balancer-controller", "values": json.dumps(ON_APPS)}
    stopped = step("pre", guard_process, **controller)

    def follow(values, timeout):
        watch = step("watch", guard_process)
        installer = installing("web", helm.APP, values | {"secret": SECRET}, timeout)
        return watch, installer

    watch, installer = follow(ON_APPS, "5m")
    read_until(watch, "dedicated=apps:NoSchedule")
    assert installer.poll() is None
    installer.terminate()  # Helm marks the revision as failed.
    assert "Helm has not installed web" in finished(watch).stdout
    assert watch.returncode == 1

    # The next revision inherits this label.
    cluster.kubectl("label", "--overwrite", "secret", "sh.helm.release.v1.web.v1", "modifiedAt=1700000000")
    watch, installer = follow(ON_APPS | {"tolerations": [TOLERATION]}, "5m")
    assert (installer.wait(), finished(watch).returncode, step("post").returncode) == (0, 0, 0)

    # Helm does not wait, and calls it deployed.
    helm.run(cluster.box, cluster.name, "upgrade", "web", helm.APP, values=ON_APPS)
    post = step("post")
    assert (post.returncode, "web is deployed but not ready" in post.stderr) == (1, True)

    result = finished(stopped)
    assert (result.returncode, "tolerations" in result.stdout, "Helm has not started" in result.stderr) == (
        1,
        True,
        True,
    )
    kept = [each.read_text() for each in tmp_path.rglob("*") if each.is_file()]
    assert any("pending-install" in each for each in kept)
    assert SECRET not in "".join((*kept, capsys.readouterr().out))
