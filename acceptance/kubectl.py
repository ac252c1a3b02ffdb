"""kubectl, on the run's cluster and no other. The caller's kubeconfig is neither read nor written."""

import json
from typing import Any

from acceptance.programs import Programs, Result, complaint
from acceptance.run import Run
from acceptance.verdicts import expect
from eksready.clients.aws import Aws, asking

Object = dict[str, Any]


class Kubectl:
    def __init__(self, run: Run, aws: Aws, programs: Programs) -> None:
        self._run, self._aws, self._programs = run, aws, programs

    def attempt(self, *arguments: str) -> Result:
        cache = self._run.folder / "kube-cache"
        return self._programs.attempt("kubectl", f"--kubeconfig={self._config()}", f"--cache-dir={cache}", *arguments)

    def run(self, *arguments: str) -> str:
        result = self.attempt(*arguments)
        expect(result.status == 0, f"kubectl {arguments[0]} failed: {complaint(result)}")
        return result.output

    def get(self, *arguments: str) -> list[Object]:
        """Warnings may surround the JSON."""
        output = self.run("get", *arguments, "--output=json")
        items: list[Object] = json.JSONDecoder().raw_decode(output, output.index("{\n"))[0]["items"]
        return items

    def _config(self) -> str:
        """Written for each call, since a token lasts 15 minutes."""
        with asking():
            cluster = self._aws.eks.describe_cluster(name=self._run.name)["cluster"]
        server = {"server": cluster["endpoint"], "certificate-authority-data": cluster["certificateAuthority"]["data"]}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "run", "cluster": server}],
            "users": [{"name": "run", "user": {"token": self._aws.kubernetes_token(self._run.name)}}],
            "contexts": [{"name": "run", "context": {"cluster": "run", "user": "run", "namespace": "default"}}],
            "current-context": "run",
        }
        path = self._run.folder / "kubeconfig"
        path.write_text(json.dumps(config))
        return str(path)


def condition(item: Object, kind: str) -> Object:
    return next((each for each in item.get("status", {}).get("conditions", ()) if each["type"] == kind), {})


def is_ready(item: Object) -> bool:
    return condition(item, "Ready").get("status") == "True" and "deletionTimestamp" not in item["metadata"]


def taints(node: Object) -> list[Object]:
    return list(node["spec"].get("taints", ()))
