"""Changes that break nothing at once: doctor names each, its command clears it, and what it foretells comes true."""

import json
import subprocess

import pytest

from tests.doctor import printed
from tests.doctor.clinic import doctor, first_cause, terminate, text
from tests.sandbox.driver import eventually
from tests.support import aws_cli

pytestmark = pytest.mark.sandbox

DNS = "k8s-app=kube-dns"
SYSTEM = ("-n", "kube-system")


def findings(cluster, grace=300):
    return doctor(cluster, f"--grace={grace}")["findings"]


def foretold(cluster, rule, *words, grace=300):
    """It is the only finding, and nothing is down."""
    (finding,) = first_cause(cluster, rule, *words, severity="warning", grace=grace)["findings"]
    assert len(cluster.ready_pods(DNS)) == 2
    return finding


def run_fix(cluster, finding):
    commands = printed.commands(finding["fix"])
    assert commands, text(finding)
    for command in commands:
        if command[0] == "aws":
            aws_cli.run(cluster.box.client, command)
        else:
            subprocess.run(command, env=cluster.box.env, stdin=subprocess.DEVNULL, check=True)


def clear(cluster, finding, grace=300):
    run_fix(cluster, finding)
    eventually(lambda: findings(cluster, grace) == [])


def edit_corefile(cluster, old, new):
    corefile = cluster.get("/api/v1/namespaces/kube-system/configmaps/coredns")["data"]["Corefile"]
    patch = {"data": {"Corefile": corefile.replace(old, new)}}
    cluster.kubectl("patch", "configmap", "coredns", *SYSTEM, "-p", json.dumps(patch))


def replace_node(cluster):
    (old,) = cluster.nodes()
    terminate(cluster.box, old["spec"]["providerID"])
    eventually(lambda: [each["metadata"]["uid"] != old["metadata"]["uid"] for each in cluster.nodes()] == [True])
    eventually(lambda: all(pod["spec"].get("nodeName") != old["metadata"]["name"] for pod in cluster.pods(DNS)))


def test_a_misspelt_plugin_takes_dns_down_at_the_next_restart(cluster):
    edit_corefile(cluster, "forward", "foward")
    finding = foretold(cluster, "corefile-invalid", "line 6: foward is a slip for forward")

    cluster.kubectl("delete", "pods", *SYSTEM, "-l", DNS)
    first_cause(cluster, "corefile-invalid", "pods crash")
    assert cluster.ready_pods(DNS) == []
    clear(cluster, finding)
    assert len(cluster.ready_pods(DNS)) == 2


def test_changes_to_an_add_on_and_its_node(cluster):
    cluster.add_addon("coredns", resolveConflicts="OVERWRITE")
    edit_corefile(cluster, "cache 30", "cache 60")
    clear(cluster, foretold(cluster, "edits-overwritten", ".data.Corefile (set by kubectl-patch)"))

    cluster.kubectl("delete", "serviceaccount", "coredns", *SYSTEM)
    clear(cluster, foretold(cluster, "service-account-missing", "kube-system/coredns"))

    cluster.kubectl("delete", "configmap", "coredns", *SYSTEM)
    clear(cluster, foretold(cluster, "corefile-invalid", "does not exist"))

    cluster.kubectl("taint", "nodes", "--all", "patching=now:NoSchedule")
    clear(cluster, foretold(cluster, "pods-cannot-reschedule", "patching=now:NoSchedule"))


def test_a_label_that_was_put_on_by_hand_goes_with_its_node(cluster):
    cluster.kubectl("label", "nodes", "--all", "role=dns")
    cluster.add_addon("coredns", {"nodeSelector": {"role": "dns"}}, resolveConflicts="OVERWRITE")
    finding = foretold(cluster, "new-nodes-refuse-pods", "role=dns", "by hand")

    replace_node(cluster)
    first_cause(cluster, "addon-unschedulable", "role=dns")
    clear(cluster, finding)

    replace_node(cluster)
    eventually(lambda: len(cluster.ready_pods(DNS)) == 2)


def test_dns_stays_on_the_first_node(cluster):
    cluster.add_group("more", labels={"role": "dns"})
    assert findings(cluster) == [], "the other node is young"
    clear(cluster, foretold(cluster, "dns-on-one-node", "2 pods share a node", grace=1), grace=1)
    assert len({pod["spec"]["nodeName"] for pod in cluster.ready_pods(DNS)}) == 2
