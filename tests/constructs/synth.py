"""Synthesizes a stack in this process, and reads the result."""

import json
import re
from graphlib import TopologicalSorter
from pathlib import Path

from cdktf import App, TerraformStack
from cdktf_cdktf_provider_aws.provider import AwsProvider

from eksready_cdktf import Cluster, ExistingVpc, Taint
from eksready_cdktf.terraform import address

SUBNETS = ExistingVpc(private_subnet_ids=["subnet-a", "subnet-b"])
APPS = Taint("dedicated", "apps", "NoSchedule")
SYSTEM = Taint("dedicated", "system", "NoSchedule")
CRITICAL = {"key": "CriticalAddonsOnly", "operator": "Exists"}
ROLE = "arn:aws:iam::111122223333:role/team/mine"
POLICY = "arn:aws:iam::111122223333:policy/extra"
KEY = "arn:aws:kms:us-east-1:111122223333:key/1234"


def toleration(taint):
    return {"key": taint.key, "operator": "Equal", "value": taint.value, "effect": taint.effect}


class Stack(TerraformStack):
    def __init__(self, folder, **provider):
        folder.mkdir(exist_ok=True)
        super().__init__(App(outdir=str(folder), stack_traces=False), "test")
        AwsProvider(self, "aws", region="us-east-1", **provider)
        self.folder = folder

    def cluster(self, id="eks", **options):
        return Cluster(self, id, **{"name": "main", "version": "1.34", "vpc": SUBNETS, **options})

    def synth(self):
        self.node.root.synth()
        return Output(self.folder)


class Output:
    def __init__(self, folder):
        self.text = Path(folder, "stacks/test/cdk.tf.json").read_text()
        self.json = json.loads(self.text)
        manifest = json.loads(Path(folder, "manifest.json").read_text())
        self.warnings = [each["message"] for each in manifest["stacks"]["test"]["annotations"]]
        self.locals = self.json.get("locals", {})
        self.resources = {
            f"{kind}.{name}": {key: value for key, value in body.items() if key != "//"}
            for kind, bodies in self.json["resource"].items()
            for name, body in bodies.items()
        }
        nodes = self.resources | {f"local.{name}": value for name, value in self.locals.items()}
        # A guard node's input names add-ons as text, which is no edge.
        texts = {name: re.sub(r'"address": "[^"]*"', "", json.dumps(body)) for name, body in nodes.items()}
        self.edges = {name: nodes.keys() & re.findall(r"\w+\.[\w-]+", text) for name, text in texts.items()}
        TopologicalSorter(self.edges).prepare()  # Terraform would refuse a cycle.

    def __getitem__(self, resource):
        return self.resources[address(resource)]

    def all(self, kind):
        return [body for name, body in self.resources.items() if name.startswith(f"{kind}.")]

    @property
    def addons(self):
        return {body["addon_name"]: body for body in self.all("aws_eks_addon")}

    def address_of(self, what):
        """Of a resource, an add-on by its name, or a guard node such as `after-compute-1-pre`."""
        if not isinstance(what, str):
            return address(what)
        if what in self.resources:
            return what
        (found,) = (
            name
            for name, body in self.resources.items()
            if body.get("addon_name") == what or (name.startswith("terraform_data.") and f"_{what}_" in name)
        )
        return found

    def guard(self, name):
        return self.resources[self.address_of(name)]

    def spec(self, name):
        """What a guard node gives its step."""
        node = self.guard(name)
        given = node["provisioner"][0]["local-exec"]["environment"]["EKSREADY_GUARD_SPEC"]
        return node["input"] if "self.input" in given else self.value(given)

    def waits(self, later, earlier):
        behind = self.edges[self.address_of(later)]
        while more := {each for name in behind for each in self.edges[name]} - behind:
            behind = behind | more
        return self.address_of(earlier) in behind

    def value(self, text):
        """What a JSON argument or a user data argument holds."""
        local = re.fullmatch(r"\$\{\w+\(local\.([\w-]+)\)\}", text)
        return self.locals[local[1]] if local else json.loads(text)

    def values(self, addon):
        """None if the add-on declares none in a new cluster."""
        text = self.addons[addon].get("configuration_values")
        if text and (holder := re.fullmatch(r"\$\{(terraform_data\.[\w-]+)\.input\}", text)):
            text = self.resources[holder[1]].get("input")
        return text and self.value(text)

    def conditions(self):
        """The messages of all that can fail a plan."""
        blocks = (body.get("lifecycle", {}) for body in self.resources.values())
        return "\n".join(each["error_message"] for block in blocks for each in block.get("postcondition", ()))

    def trust(self, role):
        (statement,) = self.value(self[role]["assume_role_policy"])["Statement"]
        return statement

    def policies(self, role):
        attached = (each for each in self.all("aws_iam_role_policy_attachment") if address(role) in each["role"])
        return {each["policy_arn"].rpartition("/")[2] for each in attached}

    def statements(self, role):
        inline = (each for each in self.all("aws_iam_role_policy") if address(role) in each["role"])
        return [statement for each in inline for statement in self.value(each["policy"])["Statement"]]
