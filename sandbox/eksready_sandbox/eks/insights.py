"""Upgrade insights. Each is worked out from the cluster when it is asked for, where EKS takes up to a day."""

import contextlib
import re
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator

from eksready_sandbox.eks.call import Call
from eksready_sandbox.eks.errors import not_found
from eksready_sandbox.eks.versions import KUBERNETES_VERSIONS, LAST_MINOR_WITH_AL2, MOST_MINORS_BEHIND, minor
from eksready_sandbox.json_types import Json, dig
from eksready_sandbox.kube.client import Kube
from eksready_sandbox.kube.objects import node_path

_DETAILS = ("recommendation", "resources", "categorySpecificSummary")
_DEPRECATED_CALL = re.compile(r"^apiserver_requested_deprecated_apis\{(.*)\} 1$", re.MULTILINE)


def list_insights(call: Call) -> Json:
    wanted = call.get("filter", {})

    def is_wanted(insight: Json) -> bool:
        has = {
            "categories": insight["category"],
            "kubernetesVersions": insight["kubernetesVersion"],
            "statuses": insight["insightStatus"]["status"],
        }
        return all(value in (wanted.get(key) or [value]) for key, value in has.items())

    found = filter(is_wanted, _insights(call))
    return call.page("insights", ({key: each[key] for key in each if key not in _DETAILS} for each in found))


def describe_insight(call: Call) -> Json:
    if found := next((each for each in _insights(call) if each["id"] == call["id"]), None):
        return {"insight": found}
    raise not_found(f"No insight found for id: {call['id']}.")


def _insights(call: Call) -> list[Json]:
    cluster = call.cluster
    following = f"1.{minor(cluster.version) + 1}"
    if cluster.plane is None or cluster.status == "CREATING" or following not in KUBERNETES_VERSIONS:
        return []
    with contextlib.closing(cluster.plane.connect()) as kube:
        found = [
            _skew("Kubelet", _kubelets(kube), cluster.version),
            _skew("kube-proxy", _proxies(kube), cluster.version),
            _addons(call, following),
            _images(call, following),
            *_deprecated_apis(kube, following),
        ]
    now = time.time()
    shared = {"category": "UPGRADE_READINESS", "kubernetesVersion": following, "lastRefreshTime": now}
    identified = ({"id": str(uuid.uuid5(uuid.NAMESPACE_URL, f"{cluster.name}/{x['name']}"))} | x for x in found)
    return [shared | each for each in identified]


def _insight(name: str, statuses: dict[str, str], reason: str, recommendation: str, **summary: list[Json]) -> Json:
    """`statuses` has the ARN or path of each resource that does not pass, and `reason` is for when there is one."""
    status = next((each for each in ("ERROR", "WARNING") if each in statuses.values()), "PASSING")
    resources = [
        {"arn" if key.startswith("arn:") else "kubernetesResourceUri": key, "insightStatus": {"status": value}}
        for key, value in statuses.items()
    ]
    return {
        "name": name,
        "insightStatus": {"status": status, "reason": reason if statuses else "No issue was detected."},
        "recommendation": recommendation,
        "resources": resources,
        "categorySpecificSummary": summary,
    }


def _kubelets(kube: Kube) -> dict[str, str]:
    nodes = kube.request("GET", "/api/v1/nodes")["items"]
    return {node_path(x): dig(x, "status", "nodeInfo", "kubeletVersion") for x in nodes}


def _proxies(kube: Kube) -> dict[str, str]:
    path = "/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy"
    found = kube.find(path)
    return {path: found["spec"]["template"]["spec"]["containers"][0]["image"].rpartition(":")[2]} if found else {}


def _skew(component: str, versions: dict[str, str], control_plane: str) -> Json:
    behind = {key: minor(control_plane) - minor(x) for key, x in versions.items() if re.match(r"v1\.\d+\.", x or "")}
    return _insight(
        f"{component} version skew",
        {key: "ERROR" if gap >= MOST_MINORS_BEHIND else "WARNING" for key, gap in behind.items() if gap > 0},
        f"At least one {component.lower()} is older than the control plane.",
        f"Update each {component.lower()} to the version of the control plane.",
    )


def _addons(call: Call, following: str) -> Json:
    statuses, details = {}, []
    for name, addon in call.cluster.addons.items():
        offered = [each["addonVersion"] for each in call.world.addon_versions.listing(name, following)["addonVersions"]]
        details.append({"name": name, "compatibleVersions": offered})
        if addon.document["addonVersion"] not in offered:
            statuses[addon.document["addonArn"]] = "ERROR"
    return _insight(
        "EKS add-on version compatibility",
        statuses,
        "At least one installed add-on is not compatible with the next Kubernetes version.",
        "Update the add-ons to compatible versions.",
        addonCompatibilityDetails=details,
    )


def _images(call: Call, following: str) -> Json:
    groups = (each.document for each in call.cluster.nodegroups.values())
    status = "ERROR" if minor(following) > LAST_MINOR_WITH_AL2 else "WARNING"
    return _insight(
        "Amazon Linux 2 compatibility",
        {each["nodegroupArn"]: status for each in groups if each["amiType"].startswith("AL2_")},
        "Amazon Linux 2 nodes were detected.",
        "Move the nodes to AL2023 or Bottlerocket.",
    )


def _deprecated_apis(kube: Kube, following: str) -> Iterator[Json]:
    """The real API server keeps a metric for each deprecated API that has been called since it started."""
    called = defaultdict(list)
    for text in _DEPRECATED_CALL.findall(kube.request("GET", "/metrics")["message"]):
        labels = dict(re.findall(r'(\w+)="([^"]*)"', text))
        if labels["removed_release"] >= following:
            called[labels["removed_release"]].append(
                f"/apis/{labels['group']}/{labels['version']}/{labels['resource']}"
            )
    for removal, paths in sorted(called.items()):
        insight = _insight(
            f"Deprecated APIs removed in Kubernetes v{removal}",
            dict.fromkeys(paths, "ERROR" if removal == following else "WARNING"),
            "Deprecated API usage was detected.",
            f"Move manifests and clients to newer APIs before upgrading to Kubernetes v{removal}.",
            deprecationDetails=[{"usage": each, "stopServingVersion": removal, "clientStats": []} for each in paths],
        )
        yield insight | {"kubernetesVersion": removal}
