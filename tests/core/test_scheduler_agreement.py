"""Our answer to "can this pod run here?" beside the real scheduler's."""

import json
import random
from collections import Counter
from datetime import UTC, datetime

from eksready.analysis.fit import fit
from eksready.model import manifests
from eksready.sources.live.nodes import node_from
from tests.sandbox.driver import Driver, eventually, holds

MIXES = 400
KEYS, VALUES = ("a", "b", "example.com/c"), ("", "x", "y", "3", "10")
EFFECTS = ("NoSchedule", "NoExecute", "PreferNoSchedule")


def some(rng, items, most):
    return rng.sample(items, rng.randint(0, most))


def random_node(rng, name):
    pairs = [(key, effect) for key in KEYS for effect in EFFECTS]
    size = {"cpu": rng.choice(["500m", "1", "1.93"]), "memory": rng.choice(["512Mi", "1G", "3500000Ki"])}
    size["pods"] = rng.choice(["10"] * 19 + ["0"])
    labels = {key: rng.choice(VALUES) for key in KEYS if rng.random() < 0.75}
    taints = [{"key": key, "value": rng.choice(VALUES[:3]), "effect": effect} for key, effect in some(rng, pairs, 2)]
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {"mix": name, **labels}},
        "spec": {"taints": taints},
        "status": {"capacity": size, "allocatable": size, "conditions": [{"type": "Ready", "status": "True"}]},
    }


def random_toleration(rng, taints):
    near = rng.choice(taints) if taints and rng.random() < 0.8 else {"key": rng.choice(KEYS), "value": "x"}
    effect = rng.choice(["", near.get("effect", ""), rng.choice(EFFECTS)])
    if rng.random() < 0.4:
        return {"key": rng.choice([near["key"], near["key"], ""]), "operator": "Exists", "effect": effect}
    operator = rng.choice([{}, {"operator": "Equal"}])
    return {"key": near["key"], "value": rng.choice([near["value"]] * 3 + ["y"]), "effect": effect, **operator}


def random_term(rng, name):
    if rng.random() < 0.15:
        field = {
            "key": "metadata.name",
            "operator": rng.choice(["In", "NotIn"]),
            "values": [rng.choice([name, "other"])],
        }
        return rng.choice([{"matchFields": [field]}, {"matchFields": [field]}, {}])
    expressions = []
    for key in rng.sample(KEYS, rng.choice([1, 1, 2])):
        operator = rng.choice(["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"])
        values = {"In": rng.sample(VALUES, 3), "NotIn": rng.sample(VALUES, 2), "Gt": ["4"], "Lt": ["10"]}
        expressions.append({"key": key, "operator": operator, "values": values.get(operator, [])})
    return {"matchExpressions": expressions}


def random_container(rng, name):
    amounts = {
        "cpu": rng.choice(["10m", "0.1", "250m", "500m"]),
        "memory": rng.choice(["70Mi", "128M", "256Mi", "5e8"]),
    }
    return {"name": name, "image": "none", "resources": {rng.choice(["requests", "requests", "limits"]): amounts}}


def random_pod(rng, node):
    name, labels = node["metadata"]["name"], node["metadata"]["labels"]
    selector = {key: rng.choice([labels.get(key, "x")] * 4 + ["y"]) for key in some(rng, KEYS, 1)}
    starters = [random_container(rng, f"init-{index}") for index in range(rng.choice([0, 0, 1, 2]))]
    spec = {
        # Keeps each pod to its own node, so that the mixes do not meet.
        "nodeSelector": {"mix": name, **selector},
        "tolerations": [random_toleration(rng, node["spec"]["taints"]) for _ in range(rng.randint(0, 3))],
        "containers": [random_container(rng, f"main-{index}") for index in range(rng.randint(1, 2))],
        "initContainers": [each | rng.choice([{}, {"restartPolicy": "Always"}]) for each in starters],
    }
    if rng.random() < 0.5:
        required = {"nodeSelectorTerms": [random_term(rng, name) for _ in range(rng.randint(1, 2))]}
        spec["affinity"] = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": {"mixed": "yes"}}, "spec": spec}


def verdict(pod):
    if pod["spec"].get("nodeName"):
        return True
    return False if any(each.get("reason") == "Unschedulable" for each in pod["status"].get("conditions", ())) else None


def test_the_real_scheduler_agrees(sandbox, tmp_path):
    rng = random.Random(1389)
    nodes = [random_node(rng, f"mix-{index}") for index in range(MIXES)]
    pods = [random_pod(rng, node) for node in nodes]
    cluster = Driver.create(sandbox(), "mixes", bootstrapSelfManagedAddons=False)
    eventually(lambda: cluster.get("/api/v1/namespaces/default/serviceaccounts")["items"])

    def send(verb, items):
        (tmp_path / "items.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
        cluster.kubectl(verb, "--validate=false", "-f", str(tmp_path / "items.json"))

    def decisions():
        found = {pod["metadata"]["name"]: verdict(pod) for pod in cluster.pods("mixed")}
        return None not in found.values() and found

    real = {}
    # In batches that end well before a node with no heartbeat is marked unreachable.
    for start in range(0, MIXES, 50):
        send("create", nodes[start : start + 50])
        send("replace", nodes[start : start + 50])  # Takes off the not-ready taint that admission put on.
        eventually(lambda: "not-ready" not in json.dumps([node["spec"] for node in cluster.nodes()]))
        send("create", pods[start : start + 50])
        eventually(decisions)
        real |= eventually(lambda: (seen := decisions()) and holds(lambda: decisions() == seen, 0.5) and seen)
        cluster.kubectl("delete", "--raw", "/api/v1/namespaces/default/pods?gracePeriodSeconds=0")
        cluster.kubectl("delete", "--raw", "/api/v1/nodes")

    ours = {
        node["metadata"]["name"]: fit(manifests.pod_spec("default", pod), node_from(node, datetime.now(UTC)).host)
        for node, pod in zip(nodes, pods, strict=True)
    }
    assert {name: result.certain for name, result in ours.items()} == real
    sole_reasons = Counter(result.obstacles[0].barrier.name for result in ours.values() if len(result.obstacles) == 1)
    print(sum(real.values()), "placed; refused for one reason alone:", sole_reasons)
    assert sum(real.values()) > MIXES / 5
    assert min(sole_reasons[name] for name in ("TAINT", "SELECTOR", "SIZE")) > MIXES / 20
