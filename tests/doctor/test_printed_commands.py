"""The command that doctor prints, run as printed, clears the finding."""

import re
import subprocess

from tests.doctor import printed
from tests.doctor.clinic import doctor, errors, run
from tests.sandbox.driver import eventually


def diagnosed(cluster, rule):
    def report():
        found = doctor(cluster)
        return [each["rule"] for each in found["findings"][:1]] == [rule] and found

    return eventually(report)


def run_fix(cluster, finding):
    """With no current context, so that a command reaches the cluster only by naming it."""
    environment = cluster.box.env | {"XDG_STATE_HOME": str(cluster.box.folder / "state")}
    subprocess.run(["kubectl", "config", "unset", "current-context"], env=environment, check=True)
    for words in printed.commands(finding["fix"]):
        subprocess.run(words, env=environment, stdin=subprocess.DEVNULL, check=True)


def cure(cluster, report):
    first = report["findings"][0]
    run_fix(cluster, first)
    eventually(lambda: not errors(now := doctor(cluster)) and first["rule"] not in [x["rule"] for x in now["findings"]])


def test_a_cordon_a_stopped_coredns_and_a_taint(shared_cluster):
    cluster = shared_cluster
    cluster.add_addon("coredns", {"replicaCount": 3}, resolveConflicts="OVERWRITE")
    (node,) = (each["metadata"]["name"] for each in cluster.nodes())

    cluster.kubectl("cordon", node)
    cluster.kubectl("-n", "kube-system", "delete", "pod", "-l", "k8s-app=kube-dns", "--wait=false")
    eventually(lambda: not cluster.ready_pods("k8s-app=kube-dns"))
    report = diagnosed(cluster, "nodes-cordoned")
    assert re.findall(r"(?m)^error  (\S+)", run(cluster.box, "doctor", cluster.name).stdout) == ["nodes-cordoned"]
    assert errors(report) == ["nodes-cordoned", "addon-unschedulable"]
    assert f"kubectl uncordon {node} " in report["findings"][0]["fix"]
    cure(cluster, report)

    cluster.kubectl("-n", "kube-system", "scale", "deployment", "coredns", "--replicas=0")
    cure(cluster, diagnosed(cluster, "addon-stopped"))

    cluster.kubectl("taint", "node", node, "dedicated=apps:NoExecute")
    cure(cluster, diagnosed(cluster, "addon-unschedulable"))
    values = cluster.addon("coredns")["configurationValues"]
    assert ("dedicated" in values, "replicaCount" in values) == (True, True)
