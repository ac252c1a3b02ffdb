"""An account, a cluster and a Terraform made of replies, behind the real commands. Time passes only by sleeping."""

import json
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import jmespath
from botocore.exceptions import ClientError
from click.testing import CliRunner

from eksready.cli import main
from eksready.clients.kubernetes import KubernetesError
from eksready.clients.terraform.program import TerraformError
from tests.teardown.scenes import tags

ACCOUNT, VPC = "123456789012", "vpc-01234567"
ARN = f"arn:aws:eks:us-east-1:{ACCOUNT}:cluster/shop"


def refusal(code):
    return ClientError({"Error": {"Code": code, "Message": "no"}}, "Call")


class Clock:
    def __init__(self):
        self.began = self.time = datetime.now(UTC)

    def now(self):
        return self.time

    def sleep(self, duration):
        self.time += duration


class Kubernetes:
    """An object with a finalizer stays when it is deleted, unless `releases` is set."""

    def __init__(self):
        self.objects, self.errors, self.deleted, self.releases = [], {}, [], True

    def add(self, kind, name, spec=None, *finalizers, **more):
        metadata = {"namespace": "default", "name": name, "finalizers": list(finalizers)}
        self.objects.append({"kind": kind, "metadata": metadata, "spec": spec or {}, **more})
        return self.objects[-1]

    def add_deployment(self, name, ready, replicas=2, image="registry.invalid/main:1"):
        spec = {"replicas": replicas, "template": {"spec": {"containers": [{"image": image}]}}}
        return self.add("Deployment", name, spec, status={"readyReplicas": ready})

    def read(self, kind, convert, *_, **__):
        if error := self.errors.get(kind) or self.errors.get("*"):
            raise error() if callable(error) else error
        return tuple(convert(each) for each in self.objects if each["kind"] == kind)

    def delete(self, kind, _namespace, name):
        if "delete" in self.errors:
            raise self.errors["delete"]
        (item,) = (each for each in self.objects if (each["kind"], each["metadata"]["name"]) == (kind, name))
        self.deleted.append(f"{kind} {name}")
        item["metadata"]["deletionTimestamp"] = "now"
        if self.releases or not item["metadata"]["finalizers"]:
            self.objects.remove(item)

    def forbid(self, kind):
        self.errors[kind] = KubernetesError(f"Kubernetes answered 403: {kind} is forbidden", 403)


class Pages(list):
    def search(self, path):
        return jmespath.search(path, self[0]) or []


class World:
    def __init__(self, folder):
        self.folder, self.clock, self.kubernetes = folder, Clock(), Kubernetes()
        self.account, self.clusters, self.denied = ACCOUNT, {"shop": "ACTIVE"}, set()
        self.replies = {key: [] for key in ("NetworkInterfaces", "SecurityGroups", "VpcEndpoints", "Volumes", "addons")}
        self.replies |= {"LoadBalancers": [], "Reservations": []}
        self.api = api = MagicMock()
        api.meta.region_name = "us-east-1"
        api.get_caller_identity = lambda: {"Arn": f"arn:aws:iam::{self.account}:user/me"}
        api.describe_cluster = self._describe_cluster
        api.get_paginator = lambda call: SimpleNamespace(paginate=lambda **given: self._pages(call, **given))
        api.describe_tags = lambda ResourceArns: {
            "TagDescriptions": [{**x, "ResourceArn": x["LoadBalancerArn"]} for x in self.replies["LoadBalancers"]]
        }
        api.delete_load_balancer.side_effect = lambda **_: self.replies["LoadBalancers"].clear()
        api.delete_vpc_endpoints.side_effect = lambda **_: self.replies["VpcEndpoints"].clear() or {}
        self.terraform = Terraform(self)

    def _describe_cluster(self, name):
        if name not in self.clusters:
            raise refusal("ResourceNotFoundException")
        return {"cluster": {"arn": ARN, "status": self.clusters[name], "resourcesVpcConfig": {"vpcId": VPC}}}

    def _pages(self, call, Filters=(), **_):
        if call in self.denied:
            raise refusal("AccessDenied")
        page = {**self.replies, "clusters": list(self.clusters)}
        for each in Filters if call == "describe_volumes" else ():
            keys = "[VolumeId]" if each["Name"] == "volume-id" else "Tags[].Key"
            page["Volumes"] = [x for x in page["Volumes"] if {*(jmespath.search(keys, x) or ())} & {*each["Values"]}]
        return Pages([page])

    def add_guardduty(self):
        common = {"VpcId": VPC, "Tags": tags(GuardDutyManaged="true")}
        service = "com.amazonaws.us-east-1.guardduty-data"
        self.replies["VpcEndpoints"] += [
            {"VpcEndpointId": "vpce-1", "ServiceName": service, "State": "Available", **common}
        ]
        self.replies["SecurityGroups"] += [
            {"GroupId": "sg-1", "GroupName": f"GuardDutyManagedSecurityGroup-{VPC}", **common}
        ]

    def add_balancer(self, pairs):
        self.replies["LoadBalancers"] += [
            {"LoadBalancerName": "web", "LoadBalancerArn": "arn", "VpcId": VPC, "Tags": tags(**pairs)}
        ]

    def run(self, line, answer=""):
        result = CliRunner().invoke(main, line, input=answer, catch_exceptions=False)
        print(result.output)
        return result

    def audit(self):
        path = self.folder / "state/eksready/audit.jsonl"
        return path.read_text() if path.exists() else ""


def deletion(kind, **before):
    change = {"actions": ["delete"], "before": before, "after": None}
    return {"address": f"{kind}.main", "mode": "managed", "type": kind, "name": "main", "change": change}


CLUSTER = deletion("aws_eks_cluster", name="shop", arn=ARN)
NETWORK = deletion("aws_vpc", id=VPC, arn=f"arn:aws:ec2:us-east-1:{ACCOUNT}:vpc/{VPC}")
SUBNET = deletion("aws_subnet", vpc_id=VPC, arn=f"arn:aws:ec2:us-east-1:{ACCOUNT}:subnet/subnet-1")


class Terraform:
    """A saved plan is a file that holds its JSON. `steps` has each plan and apply, with what was deleted by then."""

    name, folder = "terraform", Path()

    def __init__(self, world):
        self.world, self.steps, self.applied, self.variables = world, [], None, None
        self.plans = [{"resource_changes": [CLUSTER]}]
        self.states = [{"lineage": "a", "serial": 1}]
        self.status = 0

    def interactive(self, *arguments):
        self.steps.append(("plan", list(self.world.kubernetes.deleted)))
        plan = self.plans.pop(0)
        if isinstance(plan, BaseException):
            raise plan
        options = dict(each.split("=", 1) for each in arguments if "=" in each)
        self.variables = json.loads(Path(options["-var-file"]).read_text()) if "-var-file" in options else None
        Path(options["-out"]).write_text(json.dumps(plan))
        return 0

    def capture(self, *arguments):
        if arguments[0] == "plan":
            return self.interactive(*arguments)
        if arguments != ("state", "pull"):
            raise TerraformError(str(arguments))
        return json.dumps(self.states.pop(0) if len(self.states) > 1 else self.states[0])

    def show(self, path):
        return json.loads(path.read_text())

    def require_unlocked(self, *_):
        pass

    def start(self, *arguments, output):
        """It runs for 20 seconds, and the clusters are gone after 8."""
        self.applied, began = self.show(Path(arguments[-1])), self.world.clock.now()
        self.steps.append(("apply", list(self.world.kubernetes.deleted)))

        def poll():
            seconds = (self.world.clock.now() - began).total_seconds()
            if seconds > 8:
                self.world.clusters.clear()
            return self.status if seconds > 20 else None

        process = MagicMock()
        process.__enter__.return_value.poll = poll
        process.__exit__.return_value = False
        return process


def install(monkeypatch, tmp_path):
    """Puts a new world behind the commands."""
    made = World(tmp_path)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("EKSREADY_AUDIT_LOG", raising=False)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "tmp"))
    aws = SimpleNamespace(eks=made.api, ec2=made.api, client=lambda _: made.api)
    monkeypatch.setattr("eksready.commands.teardown.target.Aws", lambda _: aws)
    monkeypatch.setattr("eksready.clients.connection.Connection.kubernetes", made.kubernetes)
    monkeypatch.setattr("eksready.clock.SystemClock.now", lambda _: made.clock.now())
    monkeypatch.setattr("eksready.clock.SystemClock.sleep", lambda _, duration: made.clock.sleep(duration))
    monkeypatch.setattr("eksready.clients.terraform.program.Terraform.find", lambda *_: made.terraform)
    return made
