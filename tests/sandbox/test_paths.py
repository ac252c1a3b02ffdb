"""From an instance to a pod with credentials: each link is cut, shows its symptom, and is mended."""

import base64
import contextlib
import json

import pytest

from tests.sandbox.driver import SUBNETS, Driver, eventually, make_role

EBS, CONTROLLER = "aws-ebs-csi-driver", "app=ebs-csi-controller"
EBS_POLICY = "service-role/AmazonEBSCSIDriverPolicy"
TIMEOUT = "i/o timeout"


@pytest.fixture(scope="module")
def shared_cluster(shared_box):
    """Its nodes are known by aws-auth."""
    network = {"subnetIds": SUBNETS, "endpointPrivateAccess": True}
    cluster = Driver.create(shared_box, "shared", resourcesVpcConfig=network, accessConfig={})
    cluster.add_group("system")
    eventually(lambda: len(cluster.ready_pods("k8s-app=kube-dns")) == 2)
    return cluster


@contextlib.contextmanager
def without_nat(box):
    ec2 = box.client("ec2")
    ((table, nat),) = (
        (each["RouteTableId"], route["NatGatewayId"])
        for each in ec2.describe_route_tables()["RouteTables"]
        for route in each["Routes"]
        if "NatGatewayId" in route
    )
    ec2.delete_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0")
    yield table
    ec2.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", NatGatewayId=nat)


@contextlib.contextmanager
def without_policy(box, name):
    attachment = {"RoleName": "node", "PolicyArn": f"arn:aws:iam::aws:policy/{name}"}
    box.client("iam").detach_role_policy(**attachment)
    yield
    box.client("iam").attach_role_policy(**attachment)


def instance_of(cluster, group):
    tagged = [{"Name": "tag:eks:nodegroup-name", "Values": [group]}]
    (reservation,) = cluster.box.client("ec2").describe_instances(Filters=tagged)["Reservations"]
    return reservation["Instances"][0]


def console_ends_with(cluster, instance, *words):
    def last_line():
        output = cluster.box.client("ec2").get_console_output(InstanceId=instance).get("Output", "\n")
        return output.splitlines()[-1]

    eventually(lambda: all(each in last_line() for each in words))


def pods_say(cluster, selector, *words):
    def statuses():
        return json.dumps([pod["status"].get("containerStatuses") for pod in cluster.pods(selector)])

    eventually(lambda: all(each in statuses() for each in words))


def readiness(cluster):
    return [
        each["status"] for node in cluster.nodes() for each in node["status"]["conditions"] if each["type"] == "Ready"
    ]


def template(box, name, **data):
    box.client("ec2").create_launch_template(LaunchTemplateName=name, LaunchTemplateData=data)
    return {"launchTemplate": {"name": name}}


def remove_group(cluster, name):
    cluster.box.configure(drain_limit=0)
    cluster.call("delete_nodegroup", nodegroupName=name)
    eventually(lambda: len(cluster.nodes()) == 1 and name not in cluster.call("list_nodegroups")["nodegroups"])


def test_without_a_way_out_old_nodes_stay_and_a_new_one_needs_each_endpoint(box, cluster):
    ec2, config, made = box.client("ec2"), cluster.describe()["resourcesVpcConfig"], []
    inside = {
        "VpcEndpointType": "Interface",
        "SubnetIds": SUBNETS,
        "SecurityGroupIds": [config["clusterSecurityGroupId"]],
    }

    def add_endpoint(service, **options):
        reply = ec2.create_vpc_endpoint(
            VpcId=config["vpcId"], ServiceName=f"com.amazonaws.us-east-1.{service}", **options
        )
        made.append(reply["VpcEndpoint"]["VpcEndpointId"])

    box.configure(node_grace=0)
    with without_nat(box) as table:
        cluster.add_group("new", wait_for=None)
        instance = instance_of(cluster, "new")["InstanceId"]
        console_ends_with(cluster, instance, "DescribeInstances", TIMEOUT)
        cluster.deploy("public")
        pods_say(cluster, "app=public", "ImagePullBackOff", "registry.invalid", TIMEOUT)
        cluster.kubectl("delete", "pods", "--namespace=kube-system", "--selector=k8s-app=kube-dns")
        eventually(lambda: len(cluster.ready_pods("k8s-app=kube-dns")) == 2)  # Their image is on the node.
        assert (readiness(cluster), len(cluster.ready_pods("k8s-app=aws-node"))) == (["True"], 1)

        with without_policy(box, "AmazonEKSWorkerNodePolicy"), without_policy(box, "AmazonEKS_CNI_Policy"):
            add_endpoint("ec2", **inside)
            console_ends_with(cluster, instance, "UnauthorizedOperation", "ec2:DescribeInstances")
            eventually(lambda: "MissingIAMPermissions" in str(cluster.get("/api/v1/events")))
        pods_say(cluster, "k8s-app=aws-node", "ImagePullBackOff", "dkr.ecr", TIMEOUT)
        add_endpoint("ecr.dkr", **inside)
        pods_say(cluster, "k8s-app=aws-node", "no basic auth credentials")
        add_endpoint("ecr.api", **inside)
        pods_say(cluster, "k8s-app=aws-node", "starport-layer-bucket", TIMEOUT)
        assert "Failed to pull image" in str(cluster.get("/api/v1/namespaces/kube-system/events"))
        add_endpoint("s3", RouteTableIds=[table])
        eventually(lambda: cluster.group("new")["status"] == "ACTIVE")
    eventually(lambda: cluster.ready_pods("app=public"))
    ec2.delete_vpc_endpoints(VpcEndpointIds=made)
    remove_group(cluster, "new")


def test_a_role_that_may_not_pull(box, cluster):
    with without_policy(box, "AmazonEC2ContainerRegistryReadOnly"):
        cluster.add_addon("snapshot-controller", wait_for=None)
        cluster.await_issue("snapshot-controller", "ImagePullBackOff")
        pods_say(cluster, "app.kubernetes.io/name=snapshot-controller", "no basic auth credentials")
        box.configure(check_node_role=False)
        cluster.await_addon("snapshot-controller", "ACTIVE")
    cluster.remove_addons()


def test_a_node_that_loses_the_api_is_not_ready(box, cluster):
    def set_rows(rows):
        patch = json.dumps({"data": {"mapRoles": rows}})
        cluster.kubectl("patch", "configmap", "aws-auth", "--namespace=kube-system", "--patch", patch)

    box.configure(node_grace=0)
    rows = cluster.get("/api/v1/namespaces/kube-system/configmaps/aws-auth")["data"]["mapRoles"]
    set_rows(rows.replace("role/node", "role/path/node"))
    eventually(lambda: readiness(cluster) == ["Unknown"] and not cluster.ready_pods("k8s-app=kube-dns"))
    set_rows(rows)
    eventually(lambda: readiness(cluster) == ["True"] and len(cluster.ready_pods("k8s-app=kube-dns")) == 2)


def test_a_group_of_the_templates_own_needs_rules_for_the_api_a_webhook_and_metrics(box, cluster):
    ec2, config = box.client("ec2"), cluster.describe()["resourcesVpcConfig"]
    own = ec2.create_security_group(GroupName="own", Description="own", VpcId=config["vpcId"])["GroupId"]
    planes = config["clusterSecurityGroupId"]

    def rule(group, port, source):
        permission = {"IpProtocol": "tcp", "FromPort": port, "ToPort": port, "UserIdGroupPairs": [{"GroupId": source}]}
        return {"GroupId": group, "IpPermissions": [permission]}

    def metrics():
        service = cluster.get("/apis/apiregistration.k8s.io/v1/apiservices/v1beta1.metrics.k8s.io")
        return service["status"]["conditions"][0]["reason"]

    cluster.add_group("own", wait_for=None, labels={"pool": "own"}, **template(box, "own", SecurityGroupIds=[own]))
    console_ends_with(cluster, instance_of(cluster, "own")["InstanceId"], "Unable to register node", TIMEOUT)
    ec2.authorize_security_group_ingress(**rule(planes, 443, own))
    ec2.authorize_security_group_ingress(**rule(own, 10251, planes))
    cluster.add_webhook("policy", 9443, nodeSelector={"pool": "own"})
    cluster.add_addon("metrics-server", {"nodeSelector": {"pool": "own"}})
    eventually(lambda: metrics() == "Passed")
    assert cluster.get("/apis/metrics.k8s.io/v1beta1/nodes")["kind"] == "NodeMetricsList"

    ec2.revoke_security_group_ingress(**rule(own, 10251, planes))
    refused = eventually(lambda: "deadline exceeded" in (error := cluster.webhook_error("policy")) and error)
    assert 'failed calling webhook "policy.example.com"' in refused
    ec2.authorize_security_group_ingress(**rule(own, 9443, planes))
    assert cluster.webhook_error("policy") == ""
    eventually(lambda: metrics() == "FailedDiscoveryCheck")
    assert cluster.addon("metrics-server")["status"] == "ACTIVE"
    ec2.authorize_security_group_ingress(**rule(own, 10251, planes))
    eventually(lambda: metrics() == "Passed")
    assert "runs no containers" in cluster.try_kubectl("logs", "deployment/policy").stderr
    cluster.remove_addons()
    remove_group(cluster, "own")


def test_each_source_of_credentials(box, cluster):
    ec2, iam, instance = box.client("ec2"), box.client("iam"), instance_of(cluster, "system")
    assert instance["MetadataOptions"]["HttpPutResponseHopLimit"] == 1
    cluster.add_addon(EBS, wait_for=None)
    pods_say(cluster, CONTROLLER, "CrashLoopBackOff", "no EC2 IMDS role found")
    ec2.modify_instance_metadata_options(InstanceId=instance["InstanceId"], HttpPutResponseHopLimit=2)
    pods_say(cluster, CONTROLLER, "UnauthorizedOperation", "role/node")

    role = make_role(box, "ebs", "pods.eks.amazonaws.com", EBS_POLICY)
    cluster.remove_addons()
    cluster.add_addon(EBS, wait_for=None, serviceAccountRoleArn=role)
    pods_say(cluster, CONTROLLER, "No OpenIDConnect provider found")
    issuer = cluster.describe()["identity"]["oidc"]["issuer"]
    made = iam.create_open_id_connect_provider(Url=issuer, ClientIDList=["sts.amazonaws.com"], ThumbprintList=[])
    pods_say(cluster, CONTROLLER, "Not authorized to perform sts:AssumeRoleWithWebIdentity")
    actions = ["sts:AssumeRoleWithWebIdentity", "sts:AssumeRole", "sts:TagSession"]
    principal = {"Federated": made["OpenIDConnectProviderArn"], "Service": "pods.eks.amazonaws.com"}
    trust = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Principal": principal, "Action": actions}]}
    iam.update_assume_role_policy(RoleName="ebs", PolicyDocument=json.dumps(trust))
    cluster.await_addon(EBS, "ACTIVE")
    with without_nat(box):
        pods_say(cluster, CONTROLLER, "sts.us-east-1", TIMEOUT)
        box.configure(check_routes=False)
        eventually(lambda: len(cluster.ready_pods(CONTROLLER)) == 2)
    box.configure(check_routes=True)

    cluster.remove_addons()
    identities = [{"serviceAccount": "ebs-csi-controller-sa", "roleArn": role}]
    cluster.add_addon(EBS, wait_for=None, podIdentityAssociations=identities)
    pods_say(cluster, CONTROLLER, "connection refused")
    with without_policy(box, "AmazonEKSWorkerNodePolicy"):
        cluster.add_addon("eks-pod-identity-agent")
        pods_say(cluster, CONTROLLER, "unable to fetch credentials from EKS Auth", "AccessDeniedException")
    cluster.await_addon(EBS, "ACTIVE")
    cluster.remove_addons()


def test_what_stops_a_launch_or_a_boot(box, cluster):
    key = box.client("kms").create_key()["KeyMetadata"]["Arn"]
    disks = [{"DeviceName": "/dev/xvda", "Ebs": {"Encrypted": True, "KmsKeyId": key}}]
    failed = cluster.add_group("keyed", wait_for="CREATE_FAILED", **template(box, "keyed", BlockDeviceMappings=disks))
    assert "Client.InvalidKMSKey.InvalidState" in failed["health"]["issues"][0]["message"]

    parameter = "/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id"
    image = box.client("ssm").get_parameter(Name=parameter)["Parameter"]["Value"]
    for name, text, words in (
        ("plain", "#!/bin/bash", "could not find NodeConfig within UserData"),
        ("script", "/etc/eks/bootstrap.sh shared", "bootstrap.sh has been removed"),
        ("partial", cluster.node_config().replace("cidr", "range"), "CIDR is missing in cluster configuration"),
    ):
        data = template(box, name, ImageId=image, UserData=base64.b64encode(text.encode()).decode())
        cluster.add_group(name, wait_for=None, **data)
        console_ends_with(cluster, instance_of(cluster, name)["InstanceId"], words)
    assert len(cluster.nodes()) == 1
