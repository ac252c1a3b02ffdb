"""`doctor` and `snapshot` on a thousand nodes and ten thousand pods in the real API server."""

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bench import crowd
from bench.clusters import Cluster, wait
from bench.figure import Figure, amount, ratio
from bench.kube import Kube
from bench.timing import EKSREADY, Command, medians, require
from eksready_sandbox import Sandbox

_NAME, _MOST_MEGABYTES, _MOST_REQUESTS = "large", 300, 100
_MOST_SNAPSHOT_MEGABYTES, _MOST_SNAPSHOT_SECONDS = 2, 2
_ARGUMENTS = ("doctor", _NAME, "--format=json")
_LOGGING_REQUESTS = "import logging; logging.basicConfig(level='INFO'); from eksready.cli import main; main()"


def measure(folder: Path) -> Iterator[Figure]:
    with Sandbox() as box:
        cluster, kube = Cluster.create(box, _NAME), Kube(box, _NAME)
        crowd.add_nodes(kube)
        cluster.call("create_addon", addonName="coredns")
        crowd.start_pods(kube, 2 * crowd.NODES + 2)
        crowd.renew_leases(kube)
        crowd.add_pods(kube)
        cluster.await_addons("vpc-cni", "kube-proxy", "coredns")
        _await_budgets(kube, allowing=1)
        yield from _compare(box, kube, folder, f"{crowd.NODES:,} nodes and {crowd.PODS:,} pods, healthy", set())

        # Now doctor has to read the CNI's thousand pods, and then every pod in the cluster.
        crowd.report(kube, kube.items("/api/v1/pods?labelSelector=k8s-app=aws-node&limit=1")[0], ready=False)
        for namespace in crowd.NAMESPACES:
            kube.request("PATCH", f"{crowd.budgets_of(namespace)}/web", {"spec": {"maxUnavailable": 0}})
        _await_budgets(kube, allowing=0)
        what = f"the same with a crashing CNI pod and {len(crowd.NAMESPACES)} budgets that block"
        yield from _compare(box, kube, folder, what, {"addon-unhealthy", "drain-blocked"})


def _await_budgets(kube: Kube, allowing: int) -> None:
    def settled() -> bool:
        budgets = [x for x in kube.items("/apis/policy/v1/poddisruptionbudgets") if x["metadata"]["name"] == "web"]
        return all(each["status"]["disruptionsAllowed"] == allowing for each in budgets)

    wait(settled, "the disruption controller")


def _compare(box: Sandbox, kube: Kube, folder: Path, what: str, rules: set[str]) -> Iterator[Figure]:
    crowd.renew_leases(kube)
    kubectl = Command(["kubectl", f"--cache-dir={folder}", "get", "nodes,pods", "-A", "-o", "json"], box.env)
    doctor = Command([EKSREADY, *_ARGUMENTS], box.env, statuses=(0, 1))
    file = folder / "snapshot.json.gz"
    taking = Command([EKSREADY, "snapshot", _NAME, f"--output={file}"], box.env)
    examining = Command([EKSREADY, "doctor", f"--snapshot={file}", "--format=json"], box.env, statuses=(0, 1))
    baseline, ours, taken, examined = medians(kubectl, doctor, taking, examining, runs=3)
    listed, report = len(json.loads(baseline.stdout)["items"]), json.loads(ours.stdout)
    require(listed == crowd.NODES + crowd.PODS, f"kubectl listed {listed} objects")
    # CoreDNS's pods may both have gone to the first node, which is a warning once the others are five minutes old.
    found = {each["rule"] for each in report["findings"]} - {"dns-on-one-node"}
    require(found == rules and not report["not_checked"], f"doctor said {ours.stdout[:3000]}")

    yield ratio(f"`doctor` on {what}, against `kubectl get`", baseline.seconds, ours.seconds, 0.25)
    memory = ratio("Its peak memory", baseline.megabytes, ours.megabytes, None, "MB")
    yield replace(memory, target=f"under {amount(_MOST_MEGABYTES, 'MB')}", met=ours.megabytes < _MOST_MEGABYTES)
    log = replace(doctor, words=[sys.executable, "-c", _LOGGING_REQUESTS, *_ARGUMENTS]).run().stderr
    urls = re.findall(r"HTTP Request: GET (\S+)", log)
    unpaged = [url for url in urls if re.search("/(nodes|pods)", url) and "limit=" not in url]
    yield Figure(
        "Its Kubernetes requests",
        "",
        str(len(urls)),
        f"{len(unpaged)} for nodes or pods without paging",
        "paged, none for each node or pod",
        0 < len(urls) < _MOST_REQUESTS and not unpaged,
    )

    same = [each["rule"] for each in json.loads(examined.stdout)["findings"]] == [x["rule"] for x in report["findings"]]
    require(same, f"of the snapshot, doctor said {examined.stdout[:3000]}")
    yield ratio("`snapshot` of it, against `kubectl get`", baseline.seconds, taken.seconds, 1)
    yield _limited("The size of that file", file.stat().st_size / 1e6, _MOST_SNAPSHOT_MEGABYTES, "MB")
    yield _limited("`doctor --snapshot` of that file", examined.seconds, _MOST_SNAPSHOT_SECONDS, "s")


def _limited(what: str, value: float, most: float, unit: str) -> Figure:
    return Figure(what, "", f"{value:.2f} {unit}", "", f"at most {most:g} {unit}", value <= most)
