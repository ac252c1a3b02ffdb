"""Drives a sandbox cluster as a user would: with boto3 and kubectl."""

import json
import subprocess
import time

import pytest
from botocore.exceptions import ClientError

ROLE = "arn:aws:iam::123456789012:role/"
APPS_TAINT = {"key": "dedicated", "value": "apps", "effect": "NO_SCHEDULE"}


def eventually(probe, timeout=90):
    """The first true value of `probe()`."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.1)
    return value


def holds(probe, seconds=1.5):
    """Whether `probe()` stays true for a while."""
    deadline = time.monotonic() + seconds
    while probe():
        if time.monotonic() > deadline:
            return True
        time.sleep(0.1)
    return False


def refusal(call, **parameters):
    """`Code: message` of a call that must fail."""
    with pytest.raises(ClientError) as caught:
        call(**parameters)
    return "{Code}: {Message}".format(**caught.value.response["Error"])


def make_role(box, name, service, *policies):
    iam = box.client("iam")
    trust = {"Effect": "Allow", "Principal": {"Service": service}, "Action": ["sts:AssumeRole", "sts:TagSession"]}
    document = json.dumps({"Version": "2012-10-17", "Statement": [trust]})
    arn = iam.create_role(RoleName=name, AssumeRolePolicyDocument=document)["Role"]["Arn"]
    for policy in policies:
        iam.attach_role_policy(RoleName=name, PolicyArn=f"arn:aws:iam::aws:policy/{policy}")
    return arn


class Driver:
    def __init__(self, box, name):
        self.box, self.name, self.eks = box, name, box.client("eks")

    @classmethod
    def create(cls, box, name, **parameters):
        driver = cls(box, name)
        defaults = {"resourcesVpcConfig": {"subnetIds": ["a", "b"]}, "accessConfig": {"authenticationMode": "API"}}
        driver.eks.create_cluster(name=name, **(defaults | {"roleArn": f"{ROLE}cluster"} | parameters))
        assert eventually(lambda: (status := driver.describe()["status"]) != "CREATING" and status) == "ACTIVE"
        return driver

    def describe(self):
        return self.eks.describe_cluster(name=self.name)["cluster"]

    def call(self, operation, **parameters):
        return getattr(self.eks, operation)(clusterName=self.name, **parameters)

    def kubectl(self, *arguments, text=None):
        command = ["kubectl", f"--kubeconfig={self.box.kubeconfig(self.name)}", f"--cache-dir={self.box.folder}"]
        done = subprocess.run(
            [*command, *arguments], input=text, env=self.box.env, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def apply(self, *objects):
        listing = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        self.kubectl("apply", "--validate=false", "-f", "-", text=listing)

    def deploy(self, name, replicas=1, **pod_spec):
        """A Deployment in the default namespace, whose pods have the label `app=NAME`."""
        labels = {"app": name}
        spec = {"containers": [{"name": "main", "image": "registry.invalid/main"}], **pod_spec}
        template = {"metadata": {"labels": labels}, "spec": spec}
        body = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
        self.apply({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": body})

    def ready_pods(self, selector):
        ready = {"type": "Ready", "status": "True"}.items()
        pods = [pod for pod in self.pods(selector) if "deletionTimestamp" not in pod["metadata"]]
        return [pod for pod in pods if any(ready <= each.items() for each in pod["status"].get("conditions", []))]

    def node_claims(self):
        return self.get("/apis/karpenter.sh/v1/nodeclaims")["items"]

    def get(self, path):
        return json.loads(self.kubectl("get", "--raw", path))

    def nodes(self, selector=""):
        return self.get(f"/api/v1/nodes?labelSelector={selector}")["items"]

    def pods(self, selector):
        return self.get(f"/api/v1/pods?labelSelector={selector}")["items"]

    def add_group(self, name, size=1, wait_for="ACTIVE", **parameters):
        scaling = {"minSize": 0, "maxSize": 4, "desiredSize": size}
        defaults = {"nodeRole": f"{ROLE}node", "subnets": ["a", "b"], "instanceTypes": ["m6i.large"]}
        self.call("create_nodegroup", nodegroupName=name, scalingConfig=scaling, **(defaults | parameters))
        eventually(lambda: self.group(name)["status"] == wait_for)
        return self.group(name)

    def group(self, name):
        return self.call("describe_nodegroup", nodegroupName=name)["nodegroup"]

    def add_addon(self, name, values=None, wait_for="ACTIVE", **parameters):
        if values is not None:
            parameters["configurationValues"] = json.dumps(values)
        self.call("create_addon", addonName=name, **parameters)
        return self.await_addon(name, wait_for)

    def update_addon(self, name, values=None, **parameters):
        """Returns a function that describes the update."""
        if values is not None:
            parameters["configurationValues"] = json.dumps(values)
        update = self.call("update_addon", addonName=name, **parameters)["update"]
        return lambda: self.eks.describe_update(name=self.name, addonName=name, updateId=update["id"])["update"]

    def addon(self, name):
        return self.call("describe_addon", addonName=name)["addon"]

    def await_addon(self, name, status):
        return eventually(lambda: (addon := self.addon(name))["status"] == status and addon)

    def remove_addons(self):
        for name in self.call("list_addons")["addons"]:
            self.call("delete_addon", addonName=name, preserve=name in ("vpc-cni", "kube-proxy"))
        eventually(lambda: not self.call("list_addons")["addons"])

    def remove_groups(self):
        for name in self.call("list_nodegroups")["nodegroups"]:
            self.call("delete_nodegroup", nodegroupName=name)
        eventually(lambda: not self.call("list_nodegroups")["nodegroups"])
