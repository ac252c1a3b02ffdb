"""Drives a sandbox cluster as a user would: with boto3 and kubectl."""

import contextlib
import json
import subprocess
import time
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import psutil
import pytest
from botocore.exceptions import ClientError

from eksready_sandbox import READY_MADE
from eksready_sandbox.kube.client import Kube

ROLE = "arn:aws:iam::123456789012:role/"
SUBNETS = list(READY_MADE.subnet_ids)
APPS_TAINT = {"key": "dedicated", "value": "apps", "effect": "NO_SCHEDULE"}


def eventually(probe, timeout=90):
    """The first true value of `probe()`. A slow probe rests as long as it ran, to leave time for what it awaits."""
    began = time.monotonic()
    deadline = began + timeout
    while not (value := probe()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(min(max(time.monotonic() - began, 0.1), 2))
        began = time.monotonic()
    return value


def holds(probe, seconds=1.5):
    """Whether `probe()` stays true for a while."""
    deadline = time.monotonic() + seconds
    while probe():
        if time.monotonic() > deadline:
            return True
        time.sleep(0.1)
    return False


def descendants_of(pid, attribute):
    """Each with one of its attributes, such as `name`. Those that end meanwhile are left out."""
    found = {}
    for each in psutil.Process(pid).children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            found[each] = getattr(each, attribute)()
    return found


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


def make_subnet(box, vpc, cidr, zone="a", **parameters):
    made = box.client("ec2").create_subnet(VpcId=vpc, CidrBlock=cidr, AvailabilityZone=f"us-east-1{zone}", **parameters)
    return made["Subnet"]["SubnetId"]


def make_network(box, second_octet=9):
    """A new VPC, and a subnet in each of two zones. Nodes need `give_way_out` too."""
    vpc = box.client("ec2").create_vpc(CidrBlock=f"10.{second_octet}.0.0/16")["Vpc"]["VpcId"]
    return vpc, [make_subnet(box, vpc, f"10.{second_octet}.{16 * n}.0/20", zone) for n, zone in enumerate("ab")]


def give_way_out(box, vpc):
    """DNS host names, and a NAT gateway for the main route table. Its own subnet is the last /24 of the VPC's /16."""
    ec2 = box.client("ec2")
    ec2.modify_vpc_attribute(VpcId=vpc, EnableDnsHostnames={"Value": True})
    (main,) = ec2.describe_route_tables(
        Filters=[{"Name": "vpc-id", "Values": [vpc]}, {"Name": "association.main", "Values": ["true"]}]
    )["RouteTables"]
    cidr = ec2.describe_vpcs(VpcIds=[vpc])["Vpcs"][0]["CidrBlock"]
    public = make_subnet(box, vpc, cidr.replace("0.0/16", "255.0/24"))
    gateway = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)
    table = ec2.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"]
    ec2.associate_route_table(RouteTableId=table, SubnetId=public)
    ec2.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", GatewayId=gateway)
    address = ec2.allocate_address(Domain="vpc")["AllocationId"]
    nat = ec2.create_nat_gateway(SubnetId=public, AllocationId=address)["NatGateway"]["NatGatewayId"]
    ec2.create_route(RouteTableId=main["RouteTableId"], DestinationCidrBlock="0.0.0.0/0", NatGatewayId=nat)
    return SimpleNamespace(table=main["RouteTableId"], public_table=table, public=public, gateway=gateway, nat=nat)


def make_node_role(box, name):
    """With all that a node needs, and an instance profile of the same name."""
    policies = ("AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy", "AmazonEC2ContainerRegistryReadOnly")
    arn, iam = make_role(box, name, "ec2.amazonaws.com", *policies), box.client("iam")
    iam.create_instance_profile(InstanceProfileName=name)
    iam.add_role_to_instance_profile(InstanceProfileName=name, RoleName=name)
    return arn


class Driver:
    def __init__(self, box, name):
        self.box, self.name, self.eks = box, name, box.client("eks")
        self._connections = {}

    @classmethod
    def create(cls, box, name, **parameters):
        driver = cls(box, name)
        defaults = {"resourcesVpcConfig": {"subnetIds": SUBNETS}, "accessConfig": {"authenticationMode": "API"}}
        driver.eks.create_cluster(
            name=name, **(defaults | {"roleArn": READY_MADE.cluster_role, "version": "1.34"} | parameters)
        )
        assert eventually(lambda: (status := driver.describe()["status"]) != "CREATING" and status) == "ACTIVE"
        return driver

    def describe(self):
        return self.eks.describe_cluster(name=self.name)["cluster"]

    def node_config(self):
        """User data with which an AL2023 instance joins."""
        found = self.describe()
        cluster = {
            "name": self.name,
            "apiServerEndpoint": found["endpoint"],
            "certificateAuthority": found["certificateAuthority"]["data"],
            "cidr": found["kubernetesNetworkConfig"]["serviceIpv4Cidr"],
        }
        return json.dumps({"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig", "spec": {"cluster": cluster}})

    def call(self, operation, **parameters):
        return getattr(self.eks, operation)(clusterName=self.name, **parameters)

    def try_kubectl(self, *arguments, text=None):
        command = ["kubectl", f"--kubeconfig={self.box.kubeconfig(self.name)}", f"--cache-dir={self.box.folder}"]
        return subprocess.run(
            [*command, *arguments], input=text, env=self.box.env, capture_output=True, text=True, check=False
        )

    def kubectl(self, *arguments, text=None):
        done = self.try_kubectl(*arguments, text=text)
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

    def add_pool(self, name):
        """A Karpenter NodePool, whose nodes have the label `pool=NAME`. The sandbox needs `karpenter=True`."""
        eventually(lambda: self.try_kubectl("get", "nodepools,nodeclaims,ec2nodeclasses").returncode == 0)
        template = {"metadata": {"labels": {"pool": name}}, "spec": {"nodeClassRef": {"name": "default"}}}
        pool = {"metadata": {"name": name}, "spec": {"template": template}}
        self.apply({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", **pool})

    # The API server acts on a webhook or a binding only some time after it has stored it, so these three wait.

    def add_dead_webhook(self, resource):
        """`policy.example.com`, whose Service has no endpoints, so that no `deployments` or `pods` can be created."""
        webhook = {
            "name": "policy.example.com",
            "clientConfig": {"service": {"name": "policy", "namespace": "default"}},
            "rules": [{"apiGroups": ["*"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": [resource]}],
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
        }
        named = {"metadata": {"name": "policy"}}
        kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
        service = {"apiVersion": "v1", "kind": "Service", "spec": {"ports": [{"port": 443}]}}
        self.apply(service | named, kind | named | {"webhooks": [webhook]})
        eventually(lambda: not self._admits(resource))

    def add_webhook(self, name, port, **pod_spec):
        """`NAME.example.com`, on ConfigMaps with the label `webhook=NAME`. Its pod admits them, if it is reached."""
        self.deploy(name, **pod_spec)
        webhook = {
            "name": f"{name}.example.com",
            "clientConfig": {"service": {"name": name, "namespace": "default"}},
            "rules": [
                {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}
            ],
            "objectSelector": {"matchLabels": {"webhook": name}},
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 2,
        }
        named, spec = (
            {"metadata": {"name": name}},
            {"selector": {"app": name}, "ports": [{"port": 443, "targetPort": port}]},
        )
        kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
        self.apply(
            {"apiVersion": "v1", "kind": "Service", "spec": spec} | named, kind | named | {"webhooks": [webhook]}
        )

    def webhook_error(self, name):
        """What a request that `add_webhook(name)` sees is refused with. It is empty if the request is admitted."""
        probe = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "probe", "labels": {"webhook": name}}}
        done = self.try_kubectl("create", "--validate=false", "--dry-run=server", "-f", "-", text=json.dumps(probe))
        return done.stderr if done.returncode else ""

    def remove_dead_webhook(self, resource):
        self.kubectl("delete", "validatingwebhookconfiguration", "policy")
        eventually(lambda: self._admits(resource))

    def bind_addon_manager(self, bound):
        """Takes away the add-on manager's permissions, or gives them back."""
        binding, user = ("clusterrolebinding", "eks:addon-cluster-admin"), "eks:addon-manager"
        if bound:
            self.kubectl("create", *binding, "--clusterrole=cluster-admin", f"--user={user}")
        else:
            self.kubectl("delete", *binding)
        question, answer = ("auth", "can-i", "patch", "deployments", f"--as={user}"), "yes" if bound else "no"
        eventually(lambda: self.try_kubectl(*question).stdout.strip() == answer)

    def _admits(self, resource):
        verb = {"deployments": ("create", "deployment"), "pods": ("run",)}[resource]
        return self.try_kubectl(*verb, "probe", "--image=none", "--dry-run=server").returncode == 0

    def ready_pods(self, selector):
        ready = {"type": "Ready", "status": "True"}.items()
        pods = [pod for pod in self.pods(selector) if "deletionTimestamp" not in pod["metadata"]]
        return [pod for pod in pods if any(ready <= each.items() for each in pod["status"].get("conditions", []))]

    def node_claims(self):
        return self.get("/apis/karpenter.sh/v1/nodeclaims")["items"]

    def get(self, path):
        """Without kubectl, since tests poll with this."""
        kubeconfig, url = self.box.kubeconfig(self.name), urlsplit(path)
        if kubeconfig not in self._connections:
            server = json.loads(kubeconfig.read_text())["clusters"][0]["cluster"]["server"]
            self._connections[kubeconfig] = Kube(urlsplit(server).port, kubeconfig.parent)
        return self._connections[kubeconfig].request("GET", url.path, **dict(parse_qsl(url.query)))

    def nodes(self, selector=""):
        return self.get(f"/api/v1/nodes?labelSelector={selector}")["items"]

    def pods(self, selector):
        return self.get(f"/api/v1/pods?labelSelector={selector}")["items"]

    def add_group(self, name, size=1, wait_for="ACTIVE", **parameters):
        """With `wait_for=None` it returns at once, as does `add_addon`."""
        scaling = {"minSize": 0, "maxSize": 4, "desiredSize": size}
        defaults = {"nodeRole": READY_MADE.node_role, "subnets": SUBNETS, "instanceTypes": ["m6i.large"]}
        self.call("create_nodegroup", nodegroupName=name, scalingConfig=scaling, **(defaults | parameters))
        eventually(lambda: wait_for in (None, self.group(name)["status"]))
        return self.group(name)

    def group(self, name):
        return self.call("describe_nodegroup", nodegroupName=name)["nodegroup"]

    def add_profile(self, name, *selectors):
        role = READY_MADE.fargate_role
        self.call("create_fargate_profile", fargateProfileName=name, podExecutionRoleArn=role, selectors=selectors)
        eventually(
            lambda: (
                self.call("describe_fargate_profile", fargateProfileName=name)["fargateProfile"]["status"] == "ACTIVE"
            )
        )

    def add_addon(self, name, values=None, wait_for="ACTIVE", **parameters):
        if values is not None:
            parameters["configurationValues"] = json.dumps(values)
        self.call("create_addon", addonName=name, **parameters)
        return wait_for and self.await_addon(name, wait_for)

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

    def await_issue(self, name, words):
        """The health issue of a DEGRADED add-on. The first may come when only some of its pods have been judged."""

        def message():
            addon = self.addon(name)
            text = addon["health"]["issues"][0]["message"] if addon["status"] == "DEGRADED" else ""
            return words in text and text

        return eventually(message)

    def remove_addons(self):
        for name in self.call("list_addons")["addons"]:
            self.call("delete_addon", addonName=name, preserve=name in ("vpc-cni", "kube-proxy"))
        eventually(lambda: not self.call("list_addons")["addons"])

    def remove_groups(self):
        for name in self.call("list_nodegroups")["nodegroups"]:
            self.call("delete_nodegroup", nodegroupName=name)
        eventually(lambda: not self.call("list_nodegroups")["nodegroups"])
