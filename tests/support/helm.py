"""The charts in tests/charts, and what Terraform and the `helm` program need to install them in a sandbox."""

import contextlib
import functools
import http.server
import json
import subprocess
import threading
from pathlib import Path

from tests.support.terraform import Result

CHARTS = Path(__file__).parents[1] / "charts"
APP = CHARTS / "app"
KARPENTER = CHARTS / "karpenter"
KARPENTER_CRD = CHARTS / "karpenter-crd"
LOAD_BALANCER_CONTROLLER = CHARTS / "aws-load-balancer-controller"
PROVIDER_VERSIONS = {2: "2.17.0", 3: "3.1.1"}


def provider(box, cluster, major=3):
    """HCL for that major version of the Helm provider, as a cluster's administrator. It may join `hcl.PROVIDER`."""
    return f"""
terraform {{
  required_providers {{
    helm = {{ source = "hashicorp/helm", version = "{PROVIDER_VERSIONS[major]}" }}
  }}
}}
provider "helm" {{
  kubernetes {"=" if major >= 3 else ""} {{ config_path = "{box.kubeconfig(cluster)}" }}
}}
"""


def release(label, chart=APP, values=None, *, name=None, namespace="default", timeout=60, extra=""):
    """HCL for a `helm_release`, which suits both versions. Its name is its label, unless one is given."""
    return f"""
resource "helm_release" "{label}" {{
  name      = "{name or label}"
  namespace = "{namespace}"
  chart     = "{chart}"
  timeout   = {timeout}
  values    = [yamlencode({json.dumps(values or {})})]
  {extra}
}}
"""


def run(box, cluster, *arguments, values=None, check=True):
    """Runs `helm` as a cluster's administrator. A failure asserts, unless `check=False`."""
    command = ["helm", *map(str, arguments), *(["--values=-"] if values is not None else [])]
    env = box.env | {"KUBECONFIG": str(box.kubeconfig(cluster))}
    done = subprocess.run(command, input=json.dumps(values), env=env, capture_output=True, text=True, check=False)
    assert not check or done.returncode == 0, done.stderr
    return Result(done.returncode, done.stdout, done.stderr)


def revisions(box, cluster, name, namespace="default"):
    """The status of each revision of a release, oldest first."""
    history = run(box, cluster, "history", name, f"--namespace={namespace}", "--output=json", check=False)
    assert history.returncode == 0 or "release: not found" in history.stderr, history.stderr
    return [each["status"] for each in json.loads(history.stdout or "[]")]


class _Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextlib.contextmanager
def repository(env, folder, *charts, version=None):
    """Packs charts into a folder and serves it on loopback. Yields the URL. `env` is a sandbox's.

    By default it holds every test chart, at its own version. What the folder held before is served too.
    """
    options = [f"--destination={folder}", *([f"--version={version}"] if version else [])]
    for arguments in (["package", *(charts or sorted(CHARTS.iterdir())), *options], ["repo", "index", folder]):
        subprocess.run(["helm", *arguments], env=env, check=True, stdout=subprocess.DEVNULL)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def give_role(box, cluster, name, actions="*"):
    """Makes or changes the IAM role NAME, and returns the chart values with which a release's pods get it by IRSA."""
    iam, arn = box.client("iam"), f"arn:aws:iam::123456789012:role/{name}"
    issuer = box.client("eks").describe_cluster(name=cluster)["cluster"]["identity"]["oidc"]["issuer"]
    trusted = {"Federated": f"arn:aws:iam::123456789012:oidc-provider/{issuer.removeprefix('https://')}"}

    def allow(**statement):
        return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement}]})

    with contextlib.suppress(iam.exceptions.EntityAlreadyExistsException):
        iam.create_open_id_connect_provider(Url=issuer, ClientIDList=["sts.amazonaws.com"])
    with contextlib.suppress(iam.exceptions.EntityAlreadyExistsException):
        trust = allow(Principal=trusted, Action="sts:AssumeRoleWithWebIdentity")
        iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust)
    iam.put_role_policy(RoleName=name, PolicyName="own", PolicyDocument=allow(Action=actions, Resource="*"))
    return {"serviceAccount": {"annotations": {"eks.amazonaws.com/role-arn": arn}}}


def karpenter_values(box, cluster):
    """With these, Karpenter lacks nothing. Its role is `karpenter`."""
    return {"settings": {"clusterName": cluster}, **give_role(box, cluster, "karpenter")}


def load_balancer_controller_values(box, cluster):
    """With these, the load balancer controller lacks nothing. Its role is `balancers`."""
    vpc = box.client("eks").describe_cluster(name=cluster)["cluster"]["resourcesVpcConfig"]["vpcId"]
    return {"clusterName": cluster, "vpcId": vpc, **give_role(box, cluster, "balancers")}
