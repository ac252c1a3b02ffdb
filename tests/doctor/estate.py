"""A VPC and node groups in an in-process moto, read by the live source. EKS and Kubernetes answer from memory."""

import base64
import contextlib
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from botocore.exceptions import ClientError
from moto.server import ThreadedMotoServer

from eksready.clients.aws import Aws
from eksready.clients.connection import Connection
from eksready.commands.repair_options import guarded
from eksready.model.access import AwsAccess
from eksready.model.addons import Addon
from eksready.reconcile.diagnosis import diagnose
from eksready.reconcile.live_cluster import LiveCluster
from eksready.reconcile.observation import observe
from eksready.reports.console import Console
from tests.doctor import objects

REGION, ACCOUNT = "eu-west-1", "123456789012"
ANYWHERE = "0.0.0.0/0"
ALL = {"IpProtocol": "-1"}
IMAGE = "ami-12c6146b"


@contextlib.contextmanager
def serving_moto():
    """What is made stays for the life of the process: a reset would empty `tests.support.account` too."""
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        for name in ("AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_SESSION_TOKEN"):
            patch.delenv(name, raising=False)
        patch.setenv("AWS_ENDPOINT_URL", "http://{}:{}".format(*server.get_host_and_port()))
        patch.setenv("AWS_ACCESS_KEY_ID", "test")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "test")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        try:
            yield Aws(AwsAccess(REGION))
        finally:
            server.stop()


def refusal(operation):
    return ClientError({"Error": {"Code": "AccessDenied", "Message": "not authorized"}}, operation)


class _Eks:
    """Refuses whatever is not about the cluster, its compute and its add-ons."""

    def __init__(self, estate):
        self._estate = estate

    def describe_cluster(self, name):
        return {"cluster": self._estate.description}

    def describe_nodegroup(self, clusterName, nodegroupName):
        return {"nodegroup": self._estate.groups[nodegroupName]}

    def describe_fargate_profile(self, clusterName, fargateProfileName):
        return {"fargateProfile": self._estate.profiles[fargateProfileName]}

    def describe_addon(self, clusterName, addonName):
        if addonName not in self._estate.addons:
            raise ClientError({"Error": {"Code": "ResourceNotFoundException"}}, "DescribeAddon")
        return {"addon": self._estate.addons[addonName]}

    def get_paginator(self, operation):
        pages = {
            "list_nodegroups": {"nodegroups": list(self._estate.groups)},
            "list_fargate_profiles": {"fargateProfileNames": list(self._estate.profiles)},
            "list_addons": {"addons": list(self._estate.addons)},
        }
        if operation not in pages:
            raise refusal(operation)
        return SimpleNamespace(paginate=lambda **_: [pages[operation]])

    def __getattr__(self, operation):
        raise refusal(operation)


class Estate:
    """A healthy cluster's VPC: a public subnet with a NAT gateway, and two private ones that use it."""

    def __init__(self, aws):
        self.aws, self.ec2 = aws, aws.ec2
        self.now = datetime.now(UTC) + timedelta(hours=1)
        self.groups, self.profiles, self.addons, self.objects = {}, {}, {}, []
        self.calls, self.denied, self.replies, self.forbidden = [], set(), {}, ()
        self.said = []
        self.vpc = self.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
        self.name = self.vpc.replace("vpc", "main")
        self.ec2.modify_vpc_attribute(VpcId=self.vpc, EnableDnsHostnames={"Value": True})
        self.gateway = self.ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
        self.ec2.attach_internet_gateway(VpcId=self.vpc, InternetGatewayId=self.gateway)
        self.public, self.a, self.b = (self.subnet(number, zone) for number, zone in enumerate("aab"))
        self.public_table, self.table = self.route_table(self.public), self.route_table(self.a, self.b)
        self.route(self.public_table, GatewayId=self.gateway)
        address = self.ec2.allocate_address(Domain="vpc")
        self.nat_address = address["PublicIp"]
        nat = self.ec2.create_nat_gateway(SubnetId=self.public, AllocationId=address["AllocationId"])
        self.nat = nat["NatGateway"]["NatGatewayId"]
        self.route(self.table, NatGatewayId=self.nat)
        self.cluster_group = self.security_group("cluster")
        self.admit(self.cluster_group, self.cluster_group)
        self.settings = {
            "vpcId": self.vpc,
            "subnetIds": [self.a, self.b],
            "clusterSecurityGroupId": self.cluster_group,
            "endpointPrivateAccess": True,
            "endpointPublicAccess": True,
            "publicAccessCidrs": [ANYWHERE],
        }
        self.description = {
            "arn": f"arn:aws:eks:{REGION}:{ACCOUNT}:cluster/{self.name}",
            "status": "ACTIVE",
            "version": "1.35",
            "resourcesVpcConfig": self.settings,
        }

    def subnet(self, number, zone="a"):
        made = self.ec2.create_subnet(VpcId=self.vpc, CidrBlock=f"10.0.{number}.0/24", AvailabilityZone=REGION + zone)
        return made["Subnet"]["SubnetId"]

    def route_table(self, *subnets):
        table = self.ec2.create_route_table(VpcId=self.vpc)["RouteTable"]["RouteTableId"]
        for each in subnets:
            self.ec2.associate_route_table(RouteTableId=table, SubnetId=each)
        return table

    def route(self, table, destination=ANYWHERE, **target):
        self.ec2.create_route(RouteTableId=table, DestinationCidrBlock=destination, **target)

    def cut(self, table=None):
        self.ec2.delete_route(RouteTableId=table or self.table, DestinationCidrBlock=ANYWHERE)

    def security_group(self, name):
        return self.ec2.create_security_group(VpcId=self.vpc, GroupName=name, Description=name)["GroupId"]

    def admit(self, group, source, port=None, protocol="tcp"):
        self.ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=[rule(source, port, protocol)])

    def endpoint(self, service, **more):
        where = {"RouteTableIds": [self.table]}
        if service != "s3":
            where = {"VpcEndpointType": "Interface", "SubnetIds": [self.a, self.b], "PrivateDnsEnabled": True}
            where["SecurityGroupIds"] = [self.cluster_group]
        name = f"com.amazonaws.{REGION}.{service}"
        made = self.ec2.create_vpc_endpoint(VpcId=self.vpc, ServiceName=name, **where | more)
        return made["VpcEndpoint"]["VpcEndpointId"]

    def acl(self, *entries):
        """For the private subnets. An entry is a number, whether it is outbound, an action, a range and TCP ports."""
        acl = self.ec2.create_network_acl(VpcId=self.vpc)["NetworkAcl"]["NetworkAclId"]
        for number, outbound, action, block, *ports in entries:
            which = {"Protocol": "6", "PortRange": {"From": ports[0], "To": ports[-1]}} if ports else {"Protocol": "-1"}
            self.ec2.create_network_acl_entry(
                NetworkAclId=acl, RuleNumber=number, Egress=outbound, RuleAction=action, CidrBlock=block, **which
            )
        for each in self.ec2.describe_network_acls(Filters=[{"Name": "vpc-id", "Values": [self.vpc]}])["NetworkAcls"]:
            for link in (x for x in each["Associations"] if x["SubnetId"] in (self.a, self.b)):
                self.ec2.replace_network_acl_association(
                    AssociationId=link["NetworkAclAssociationId"], NetworkAclId=acl
                )
        return acl

    def dhcp(self, **options):
        settings = [{"Key": key.replace("_", "-"), "Values": values} for key, values in options.items()]
        made = self.ec2.create_dhcp_options(DhcpConfigurations=settings)["DhcpOptions"]["DhcpOptionsId"]
        self.ec2.associate_dhcp_options(DhcpOptionsId=made, VpcId=self.vpc)
        return made

    def template(self, name, user_data="", **data):
        data |= {"UserData": base64.b64encode(user_data.encode()).decode()} if user_data else {}
        made = self.ec2.create_launch_template(LaunchTemplateName=f"{self.name}-{name}", LaunchTemplateData=data)
        return made["LaunchTemplate"]["LaunchTemplateId"]

    def add_group(self, name="apps", size=1, joined=None, subnets=None, managed=True, **template):
        """Its nodes are a day old. Returns its instances' IDs."""
        subnets, scaling_group = subnets or [self.a, self.b], f"{self.name}-{name}"
        own = self.template(name, **template) if template else None
        behind = self.template(f"{name}-eks", ImageId=IMAGE, InstanceType="m5.large") if managed else own
        tags = {f"kubernetes.io/cluster/{self.name}": "owned"} | ({"eks:nodegroup-name": name} if managed else {})
        self.aws.autoscaling.create_auto_scaling_group(
            AutoScalingGroupName=scaling_group,
            LaunchTemplate={"LaunchTemplateId": behind, "Version": "$Latest"},
            MinSize=0,
            MaxSize=9,
            DesiredCapacity=size,
            VPCZoneIdentifier=",".join(subnets),
            Tags=[{"Key": key, "Value": value, "PropagateAtLaunch": True} for key, value in tags.items()],
        )
        if managed:
            self.groups[name] = {
                "nodegroupName": name,
                "status": "ACTIVE",
                "subnets": subnets,
                "instanceTypes": ["m5.large"],
                "scalingConfig": {"desiredSize": size, "maxSize": 9},
                "resources": {"autoScalingGroups": [{"name": scaling_group}]},
            } | ({"launchTemplate": {"id": own, "version": "1"}} if own else {})
        found = self.aws.autoscaling.describe_auto_scaling_groups(AutoScalingGroupNames=[scaling_group])
        ids = [each["InstanceId"] for each in found["AutoScalingGroups"][0]["Instances"]]
        for index, each in enumerate(ids[:joined]):
            self.add_node(f"{name}-{index}", name if managed else "", each, subnets[0])
        return ids

    def add_node(self, name, group, instance, subnet, age=timedelta(days=1), ready=True):
        since = (self.now - age).isoformat()
        labels = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
        labels |= {"eks.amazonaws.com/nodegroup": group} if group else {}
        block = self.ec2.describe_subnets(SubnetIds=[subnet])["Subnets"][0]["CidrBlock"]
        status = {
            "conditions": [{"type": "Ready", "status": str(ready), "lastTransitionTime": since}],
            "addresses": [{"type": "InternalIP", "address": block.replace("0/24", str(10 + len(self.objects)))}],
        }
        metadata = {"name": name, "namespace": None, "labels": labels, "creationTimestamp": since}
        spec = {"providerID": f"aws:///{REGION}a/{instance}"}
        self.objects.append({"kind": "Node", "metadata": metadata, "spec": spec, "status": status})

    def add_addon(self, name, *its_objects, **described):
        self.addons[name] = {"addonName": name, "status": "ACTIVE", "addonVersion": "v9.0.0", **described}
        self.addons[name] |= dict.fromkeys(("createdAt", "modifiedAt"), self.now - timedelta(days=1))
        self.objects += its_objects

    def add_service(self, name, node, *ports):
        """With one ready pod. Each port is the Service's and the pod's."""
        metadata = {"name": name, "namespace": "kube-system", "labels": {"kubernetes.io/service-name": name}}
        spec = {"ports": [{"name": f"p{own}", "port": own} for own, _ in ports]}
        endpoints = [{"nodeName": node, "targetRef": {"kind": "Pod", "name": f"{name}-1"}}]
        served = [{"name": f"p{own}", "port": real} for own, real in ports]
        self.objects.append({"kind": "Service", "metadata": metadata, "spec": spec})
        self.objects.append({"kind": "EndpointSlice", "metadata": metadata, "endpoints": endpoints, "ports": served})

    def add_webhook(self, service, policy="Fail"):
        called = {"service": {"namespace": "kube-system", "name": service}}
        hook = {"name": f"{service}.example.com", "rules": [{}], "failurePolicy": policy, "clientConfig": called}
        metadata = {"name": service, "namespace": None}
        self.objects.append({"kind": "ValidatingWebhookConfiguration", "metadata": metadata, "webhooks": [hook]})

    def add_api(self, service, available):
        condition = {"type": "Available", "status": str(available), "reason": "FailedDiscoveryCheck"}
        self.objects.append(
            {
                "kind": "APIService",
                "metadata": {"name": "v1beta1.metrics.k8s.io", "namespace": None},
                "spec": {"service": {"namespace": "kube-system", "name": service}},
                "status": {"conditions": [condition]},
            }
        )

    @contextlib.contextmanager
    def connected(self):
        """Calls are logged. Those in `denied` are refused, and `replies` may edit what moto cannot show."""

        def before(model, **_):
            self.calls.append(model.name)
            if model.name in self.denied:
                raise refusal(model.name)

        def after(model, parsed, **_):
            self.replies.get(model.name, id)(parsed)

        self.aws.eks = _Eks(self)
        connection = Connection(self.aws, self.name, SimpleNamespace(now=lambda: self.now, sleep=self._sleep))
        connection.kubernetes = objects.serving(*self.objects, forbidden=self.forbidden).kubernetes
        events = self.ec2.meta.events
        events.register("before-call", before)
        events.register("after-call", after)
        try:
            yield connection
        finally:
            events.unregister("before-call", before)
            events.unregister("after-call", after)

    def _sleep(self, duration):
        self.now += duration

    @contextlib.contextmanager
    def driver(self, goal, *names, **terms):
        with self.connected() as connection:
            live = LiveCluster(connection, Console(self.said.append), frozenset())
            addons = (Addon(each, each) if isinstance(each, str) else each for each in names)
            yield live.driver(goal, list(map(guarded, addons)), **terms)

    def run(self, goal, *names):
        with self.driver(goal, *names) as driver:
            self.said.clear()
            return driver.run(), "\n".join(self.said)

    def read(self):
        with self.connected() as connection:
            return observe(connection)

    def report(self):
        return diagnose(self.read())


def rule(source, port=None, protocol="tcp"):
    ports = ALL if port is None else {"IpProtocol": protocol, "FromPort": port, "ToPort": port}
    is_group = source.startswith("sg-")
    return ports | ({"UserIdGroupPairs": [{"GroupId": source}]} if is_group else {"IpRanges": [{"CidrIp": source}]})
