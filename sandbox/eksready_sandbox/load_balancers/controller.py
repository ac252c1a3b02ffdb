"""Makes and deletes load balancers, only while a pod of the controller is ready."""

import contextlib
import hashlib
import re
from dataclasses import dataclass

from botocore.exceptions import ClientError

from eksready_sandbox.controllers.context import Context
from eksready_sandbox.controllers.credentials import Call
from eksready_sandbox.controllers.processes import LOAD_BALANCER_CONTROLLER, Process, has_placeholder, leader
from eksready_sandbox.json_types import Json, dig
from eksready_sandbox.kube.client import MERGE, path_of
from eksready_sandbox.kube.mirror import Mirror
from eksready_sandbox.kube.objects import is_deleted
from eksready_sandbox.load_balancers import calls, subnets
from eksready_sandbox.load_balancers.kinds import GATEWAY_CLASSES, INGRESS_CLASSES, KINDS, Kind


@dataclass(frozen=True)
class _Made:
    arn: str
    dns_name: str
    security_group: str


class LoadBalancerController:
    """Gives a load balancer and a security group to each Ingress, LoadBalancer Service and Gateway of its classes.

    Where a `process` is None, a placeholder runs: it takes every Ingress and Service, and its calls never fail.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._mirrors: dict[str, Mirror] = {}
        self._made: dict[str, _Made] = {}

    def reconcile(self) -> None:
        process = leader(self._context, LOAD_BALANCER_CONTROLLER)
        if process is None and not has_placeholder(self._context, LOAD_BALANCER_CONTROLLER):
            return
        paths = {GATEWAY_CLASSES, INGRESS_CLASSES, *(kind.path for kind in KINDS)}
        self._mirrors = self._mirrors or {path: self._context.mirror(path) for path in paths}
        for kind in KINDS:
            for item in self._mirrors[kind.path].all():
                self._follow(process, kind, item | {"apiVersion": kind.api_version, "kind": kind.name})

    def mutate(self, path: str, item: Json) -> list[Json]:
        """What its webhooks change: a new LoadBalancer Service that names no class gets the controller's."""
        if path != "/mutate-v1-service" or item["spec"].get("type") != "LoadBalancer":
            return []
        process = leader(self._context, LOAD_BALANCER_CONTROLLER)
        if process is None or item["spec"].get("loadBalancerClass"):
            return []
        return [{"op": "add", "path": "/spec/loadBalancerClass", "value": _service_class(process)}]

    def _wants_one(self, process: Process | None, kind: Kind, item: Json) -> bool:
        spec = item["spec"]
        if kind.name == "Gateway":
            its_class = self._mirrors[GATEWAY_CLASSES].get(spec.get("gatewayClassName", ""))
            return bool(dig(its_class, "spec", "controllerName") == kind.finalizer)
        if process is None:
            return kind.name == "Ingress" or spec.get("type") == "LoadBalancer"
        if kind.name == "Ingress":
            if named := dig(item, "metadata", "annotations", "kubernetes.io/ingress.class"):
                return bool(named == (process.flag("ingress-class") or "alb"))
            its_class = self._mirrors[INGRESS_CLASSES].get(spec.get("ingressClassName", ""))
            return bool(dig(its_class, "spec", "controller") == "ingress.k8s.aws/alb")
        if "loadBalancerClass" in spec:
            return bool(spec["loadBalancerClass"] == _service_class(process))
        asked = kind.annotation(item, "type")
        return asked == "nlb-ip" or (asked == "external" and bool(kind.annotation(item, "nlb-target-type")))

    def _follow(self, process: Process | None, kind: Kind, item: Json) -> None:
        context, mirror, uid, path = self._context, self._mirrors[kind.path], item["metadata"]["uid"], path_of(item)
        is_held = kind.finalizer in item["metadata"].get("finalizers", [])
        if is_deleted(item) or not self._wants_one(process, kind, item):
            if is_held and self._delete(process, kind, item):
                mirror.put(context.set_finalizer(path, item, kind.finalizer, present=False))
        elif dig(item, "status", "loadBalancer", "ingress") or dig(item, "status", "addresses"):
            if not is_held:
                mirror.put(context.set_finalizer(path, item, kind.finalizer, present=True))
        else:
            try:
                chosen = subnets.choose(context, process, kind, item)
            except subnets.NoSubnets as error:
                context.warn(item, "FailedBuildModel", f"Failed build model due to {error}", kind.name.lower())
                return
            if not is_held:
                mirror.put(context.set_finalizer(path, item, kind.finalizer, present=True))
            if uid not in self._made:
                needed = calls.create(context.cluster.region, kind, self._tags(process, kind, item))
                if not self._may(process, item, needed):
                    return
                self._made[uid] = self._create(process, kind, item, chosen)
            name = self._made[uid].dns_name
            status: Json = {"loadBalancer": {"ingress": [{"hostname": name}]}}
            if kind.name == "Gateway":
                status = {"addresses": [{"type": "Hostname", "value": name}]}
            mirror.put(context.kube.request("PATCH", f"{path}/status", {"status": status}, MERGE))

    def _may(self, process: Process | None, item: Json, needed: list[Call]) -> bool:
        if error := process and process.error(needed):
            self._context.warn(item, "FailedDeployModel", f"Failed deploy model due to {error}", item["kind"].lower())
        return not error

    def _tags(self, process: Process | None, kind: Kind, item: Json) -> dict[str, str]:
        return {
            "elbv2.k8s.aws/cluster": (process and process.flag("cluster-name")) or self._context.cluster.name,
            f"{kind.tag_prefix}/stack": f"{item['metadata']['namespace']}/{item['metadata']['name']}",
        }

    def _create(self, process: Process | None, kind: Kind, item: Json, chosen: list[str]) -> _Made:
        account, cluster, metadata = self._context.world.account, self._context.cluster, item["metadata"]
        words = [re.sub(r"[^a-z0-9]", "", metadata[key])[:8] for key in ("namespace", "name")]
        name = "-".join(["k8s", *words, hashlib.sha256(metadata["uid"].encode()).hexdigest()[:10]])

        def tags(resource: str) -> list[Json]:
            pairs = self._tags(process, kind, item) | {f"{kind.tag_prefix}/resource": resource}
            return [{"Key": key, "Value": value} for key, value in pairs.items()]

        group = account.client("ec2", cluster.region).create_security_group(
            GroupName=name,
            Description="[k8s] Managed SecurityGroup for LoadBalancer",
            VpcId=cluster.document["resourcesVpcConfig"]["vpcId"],
            TagSpecifications=[{"ResourceType": "security-group", "Tags": tags("ManagedLBSecurityGroup")}],
        )["GroupId"]
        (balancer,) = account.client("elbv2", cluster.region).create_load_balancer(
            Name=name,
            Type=kind.balancer_type,
            Scheme=kind.scheme(item, process),
            Subnets=chosen,
            SecurityGroups=[group],
            Tags=tags("LoadBalancer"),
        )["LoadBalancers"]
        return _Made(balancer["LoadBalancerArn"], balancer["DNSName"], group)

    def _delete(self, process: Process | None, kind: Kind, item: Json) -> bool:
        """False while a call is refused, or something else still uses the security group."""
        account, region, uid = self._context.world.account, self._context.cluster.region, item["metadata"]["uid"]
        needed = calls.delete(region, kind, self._tags(process, kind, item), is_made=uid in self._made)
        if not self._may(process, item, needed):
            return False
        if made := self._made.get(uid):
            with contextlib.suppress(ClientError):  # Someone may have deleted it by hand.
                account.client("elbv2", region).delete_load_balancer(LoadBalancerArn=made.arn)
            try:
                account.client("ec2", region).delete_security_group(GroupId=made.security_group)
            except ClientError as error:
                if error.response["Error"]["Code"] == "DependencyViolation":
                    return False
            del self._made[uid]
        return True


def _service_class(process: Process) -> str:
    return process.flag("load-balancer-class") or "service.k8s.aws/nlb"
