"""An administrator's connection to a sandbox cluster, for setting scenes and for reading them independently."""

import json
import ssl
from typing import Any

import urllib3

from bench.timing import require
from eksready_sandbox import Sandbox

Json = dict[str, Any]


class Kube:
    def __init__(self, box: Sandbox, cluster: str) -> None:
        config = json.loads(box.kubeconfig(cluster).read_text())
        server, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
        context = ssl.create_default_context(cafile=server["certificate-authority"])
        context.load_cert_chain(user["client-certificate"], user["client-key"])
        self._pool = urllib3.connection_from_url(server["server"], ssl_context=context, maxsize=8, timeout=120)

    def request(self, method: str, path: str, body: Json | None = None) -> Json:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        response = self._pool.urlopen(method, path, body and json.dumps(body), {"Content-Type": kind})
        require(response.status < 400, f"{method} {path}: {response.data[:500]!r}")
        reply: Json = response.json()
        return reply

    def items(self, path: str) -> list[Json]:
        return list(self.request("GET", path)["items"])

    def deploy(self, namespace: str, name: str, replicas: int, pod: Json) -> None:
        labels = {"app": name, "app.kubernetes.io/part-of": namespace}
        template = {"metadata": {"labels": labels}, "spec": pod}
        spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
        self.request(
            "POST", f"/apis/apps/v1/namespaces/{namespace}/deployments", {"metadata": {"name": name}, "spec": spec}
        )
