"""A stand-in for the AWS Load Balancer Controller. It works only while a Deployment of that name is ready."""

import contextlib
import hashlib
import re
from dataclasses import dataclass

from botocore.exceptions import ClientError

from eksready_sandbox.aws import network
from eksready_sandbox.controllers.context import Context
from eksready_sandbox.json_types import Json, dig
from eksready_sandbox.kube.client import MERGE, path_of
from eksready_sandbox.kube.mirror import Mirror
from eksready_sandbox.kube.objects import is_deleted

_DEPLOYMENT = "aws-load-balancer-controller"


@dataclass(frozen=True)
class _Kind:
    name: str
    api_version: str
    path: str
    balancer_type: str
    tag_prefix: str
    finalizer: str
    """A Gateway's is also the controller that its class names."""
    scheme_annotation: str = ""


_GATEWAY_API = "gateway.networking.k8s.io/v1"
_KINDS = (
    _Kind(
        "Service",
        "v1",
        "/api/v1/services",
        "network",
        "service.k8s.aws",
        "service.k8s.aws/resources",
        "service.beta.kubernetes.io/aws-load-balancer-scheme",
    ),
    _Kind(
        "Ingress",
        "networking.k8s.io/v1",
        "/apis/networking.k8s.io/v1/ingresses",
        "application",
        "ingress.k8s.aws",
        "ingress.k8s.aws/resources",
        "alb.ingress.kubernetes.io/scheme",
    ),
    *(
        _Kind(
            "Gateway",
            _GATEWAY_API,
            f"/apis/{_GATEWAY_API}/gateways",
            kind,
            f"gateway.k8s.aws.{x}",
            f"gateway.k8s.aws/{x}",
        )
        for x, kind in (("alb", "application"), ("nlb", "network"))
    ),
)
_CLASSES = f"/apis/{_GATEWAY_API}/gatewayclasses"


@dataclass(frozen=True)
class _Made:
    arn: str
    dns_name: str
    security_group: str


class LoadBalancerController:
    """Gives a load balancer and a security group to each Ingress, LoadBalancer Service and Gateway of its classes."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._mirrors: dict[str, Mirror] = {}
        self._made: dict[str, _Made] = {}

    def reconcile(self) -> None:
        if not self._context.runs(_DEPLOYMENT):
            return
        paths = {_CLASSES, *(kind.path for kind in _KINDS)}
        self._mirrors = self._mirrors or {path: self._context.mirror(path) for path in paths}
        for kind in _KINDS:
            for item in self._mirrors[kind.path].all():
                self._follow(kind, item)

    def _wants_one(self, kind: _Kind, item: Json) -> bool:
        if kind.name == "Gateway":
            its_class = self._mirrors[_CLASSES].get(dig(item, "spec", "gatewayClassName", default=""))
            return bool(dig(its_class, "spec", "controllerName") == kind.finalizer)
        return kind.name == "Ingress" or item["spec"].get("type") == "LoadBalancer"

    def _follow(self, kind: _Kind, item: Json) -> None:
        context, mirror, uid = self._context, self._mirrors[kind.path], item["metadata"]["uid"]
        path = path_of(item | {"apiVersion": kind.api_version, "kind": kind.name})
        is_held = kind.finalizer in item["metadata"].get("finalizers", [])
        if is_deleted(item) or not self._wants_one(kind, item):
            if is_held and self._delete(uid):
                mirror.put(context.set_finalizer(path, item, kind.finalizer, present=False))
        elif not is_held:
            mirror.put(context.set_finalizer(path, item, kind.finalizer, present=True))
        elif not (dig(item, "status", "loadBalancer", "ingress") or dig(item, "status", "addresses")):
            self._made[uid] = self._made.get(uid) or self._create(kind, item)
            name = self._made[uid].dns_name
            status: Json = {"loadBalancer": {"ingress": [{"hostname": name}]}}
            if kind.name == "Gateway":
                status = {"addresses": [{"type": "Hostname", "value": name}]}
            mirror.put(context.kube.request("PATCH", f"{path}/status", {"status": status}, MERGE))

    def _create(self, kind: _Kind, item: Json) -> _Made:
        account, cluster, metadata = self._context.world.account, self._context.cluster, item["metadata"]
        words = [re.sub(r"[^a-z0-9]", "", metadata[key])[:8] for key in ("namespace", "name")]
        name = "-".join(["k8s", *words, hashlib.sha256(metadata["uid"].encode()).hexdigest()[:10]])
        scheme = dig(metadata, "annotations", kind.scheme_annotation, default="internal")

        def tags(resource: str) -> list[Json]:
            pairs = {
                "elbv2.k8s.aws/cluster": cluster.name,
                f"{kind.tag_prefix}/stack": f"{metadata['namespace']}/{metadata['name']}",
                f"{kind.tag_prefix}/resource": resource,
            }
            return [{"Key": key, "Value": value} for key, value in pairs.items()]

        subnets = self._subnets("kubernetes.io/role/internal-elb" if scheme == "internal" else "kubernetes.io/role/elb")
        group = account.client("ec2", cluster.region).create_security_group(
            GroupName=name,
            Description="[k8s] Managed SecurityGroup for LoadBalancer",
            VpcId=cluster.document["resourcesVpcConfig"]["vpcId"],
            TagSpecifications=[{"ResourceType": "security-group", "Tags": tags("ManagedLBSecurityGroup")}],
        )["GroupId"]
        (balancer,) = account.client("elbv2", cluster.region).create_load_balancer(
            Name=name,
            Type=kind.balancer_type,
            Scheme=scheme,
            Subnets=subnets,
            SecurityGroups=[group],
            Tags=tags("LoadBalancer"),
        )["LoadBalancers"]
        return _Made(balancer["LoadBalancerArn"], balancer["DNSName"], group)

    def _subnets(self, role_tag: str) -> list[str]:
        """One in each zone: of those that have the tag, or else of the cluster's own."""
        account, cluster = self._context.world.account, self._context.cluster
        config = cluster.document["resourcesVpcConfig"]
        tagged = [
            subnet
            for subnet in account.items("ec2", "describe_subnets", "Subnets", cluster.region)
            if subnet["VpcId"] == config["vpcId"] and any(tag["Key"] == role_tag for tag in subnet.get("Tags", []))
        ]
        subnets = tagged or network.existing_subnets(account, cluster.region, config["subnetIds"])
        return list({subnet["AvailabilityZone"]: subnet["SubnetId"] for subnet in subnets}.values())

    def _delete(self, uid: str) -> bool:
        """False while something else still uses the security group."""
        account, region = self._context.world.account, self._context.cluster.region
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
