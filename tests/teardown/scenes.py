"""Clusters with something to leave behind, and eksready run against them."""

import json
import subprocess

from tests.sandbox.driver import SUBNETS, Driver, eventually
from tests.support.terraform import Result


def environment(box, folder):
    return {**box.env, "XDG_STATE_HOME": str(folder), "PYTHONUNBUFFERED": "1"}


def eksready(box, folder, *arguments, answer=""):
    command = ["eksready", *arguments]
    done = subprocess.run(command, env=environment(box, folder), input=answer, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    assert "Traceback" not in done.stderr
    return Result(done.returncode, done.stdout, done.stderr)


def cluster_in(box, name, size=1):
    cluster = Driver.create(box, name)
    cluster.add_group("apps", size=size, subnets=SUBNETS[:1])
    return cluster


def tags(**pairs):
    return [{"Key": key, "Value": value} for key, value in pairs.items()]


def balancers(box):
    return sorted(each["LoadBalancerName"] for each in box.client("elbv2").describe_load_balancers()["LoadBalancers"])


def karpenter_instances(box):
    launched = [{"Name": "tag-key", "Values": ["karpenter.sh/nodepool"]}]
    reservations = box.client("ec2").describe_instances(Filters=launched)["Reservations"]
    return [x["InstanceId"] for each in reservations for x in each["Instances"] if x["State"]["Name"] != "terminated"]


def add_balancers(cluster):
    """One for a Service and one for an Ingress."""
    before = len(balancers(cluster.box))
    cluster.deploy("aws-load-balancer-controller")
    cluster.kubectl("create", "service", "loadbalancer", "web", "--tcp=80")
    cluster.kubectl("create", "ingress", "web", "--default-backend=web:80")
    eventually(lambda: len(balancers(cluster.box)) == before + 2)


def add_gateway(cluster):
    """With a route and a load balancer, once the controller runs. The definitions have no schema."""
    group, before = "gateway.networking.k8s.io", len(balancers(cluster.box))
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1", "served": True, "storage": True, "subresources": {"status": {}}, "schema": schema}
    kinds = {
        "GatewayClass": ("gatewayclasses", "Cluster", {"controllerName": "gateway.k8s.aws/alb"}),
        "Gateway": ("gateways", "Namespaced", {"gatewayClassName": "web"}),
        "HTTPRoute": ("httproutes", "Namespaced", {"parentRefs": [{"name": "web"}]}),
    }
    for kind, (plural, scope, spec) in kinds.items():
        metadata = {"name": f"{plural}.{group}", "annotations": {"api-approved.kubernetes.io": "unapproved, a test's"}}
        body = {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": [version]}
        definition = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
        cluster.apply({**definition, "metadata": metadata, "spec": body})
        item = json.dumps({"apiVersion": f"{group}/v1", "kind": kind, "metadata": {"name": "web"}, "spec": spec})
        eventually(lambda item=item: not cluster.try_kubectl("apply", "--validate=false", "-f-", text=item).returncode)
    eventually(lambda: len(balancers(cluster.box)) == before + 1)


def add_guardduty(box, vpc, subnet):
    """The ids of an endpoint and a security group like those that Runtime Monitoring makes."""
    ec2, name = box.client("ec2"), f"GuardDutyManagedSecurityGroup-{vpc}"
    group = ec2.create_security_group(GroupName=name, Description=name, VpcId=vpc)["GroupId"]
    endpoint = ec2.create_vpc_endpoint(
        VpcId=vpc,
        VpcEndpointType="Interface",
        ServiceName="com.amazonaws.us-east-1.guardduty-data",
        SubnetIds=[subnet],
        SecurityGroupIds=[group],
    )["VpcEndpoint"]["VpcEndpointId"]
    ec2.create_tags(Resources=[endpoint, group], Tags=tags(GuardDutyManaged="true"))
    return endpoint, group


def add_karpenter_node(cluster):
    """With a pod whose budget forbids its eviction. The sandbox needs `karpenter=True`."""
    cluster.add_pool("big")
    cluster.deploy("karpenter")
    cluster.deploy("db", nodeSelector={"pool": "big"})
    cluster.kubectl("create", "pdb", "db", "--selector=app=db", "--min-available=1")
    eventually(lambda: cluster.ready_pods("app=db"))


def objects(cluster, kinds="services,ingresses,deployments,poddisruptionbudgets"):
    """Each object's identity, and whether it is being deleted."""
    columns = "custom-columns=K:kind,N:metadata.name,U:metadata.uid,D:metadata.deletionTimestamp"
    return sorted(" ".join(line.split()) for line in cluster.kubectl("get", kinds, "-A", "-o", columns).splitlines())


def changes_by_eksready(box):
    reads = ("Describe", "List", "Get")
    return [
        x.operation for x in box.requests() if "eksready" in x.user_agent.split() and not x.operation.startswith(reads)
    ]
