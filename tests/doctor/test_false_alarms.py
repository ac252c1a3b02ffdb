"""Healthy clusters that look broken from outside. None of them may stop a deploy."""

from datetime import timedelta

import pytest

from eksready.model.addons import Addon, AddonSpec
from eksready.model.compute import NodeGroup
from eksready.model.installations import Identity
from eksready.reconcile.policy import Goal
from tests.doctor import objects
from tests.doctor.estate import ANYWHERE, IMAGE, rule
from tests.doctor.test_network_paths import PRIVATE, findings, own_group, starting, without_nat

EBS = "aws-ebs-csi-driver"


def is_given_up(estate):
    """Whether `apply` would interrupt Terraform, which is creating the group."""
    estate.groups["apps"]["status"] = "CREATING"
    planned = NodeGroup("apps", "aws_eks_node_group.apps")
    with estate.driver(Goal.GROUPS_CREATED, groups=(planned,)) as driver:
        for _ in range(2):
            driver.act_on(driver.look())
            estate.now += timedelta(seconds=10)
    return bool(driver.memory.groups[planned.address].causes)


def is_stopped(estate, *addons):
    return bool(estate.run(Goal.READY_TO_CREATE, *addons)[0].failure)


def saying(estate, output):
    estate.replies["GetConsoleOutput"] = lambda reply: reply.update(Output=output)


def behind_a_built_in_proxy(estate, minutes):
    estate.cut()
    estate.now -= timedelta(minutes=60 - minutes)
    estate.replies["DescribeImages"] = lambda reply: reply["Images"].clear()
    estate.add_group(joined=0, ImageId=IMAGE)


SSM = 'SSM Agent unable to acquire credentials:\nPost "https://ssm.eu-west-1.amazonaws.com/": dial tcp 192.0.2.1:443'


@pytest.mark.parametrize(
    ("minutes", "output", "expected"),
    [
        (1, "dial tcp: lookup ec2.eu-west-1.amazonaws.com on [::1]:53: connection refused", False),
        (8, "", False),
        (8, f"{SSM}: i/o timeout", False),
        (8, 'Post "https://ec2.eu-west-1.amazonaws.com/": dial tcp 192.0.2.1:443: i/o timeout', True),
    ],
)
def test_a_slow_or_noisy_boot_is_no_proof(estate, minutes, output, expected):
    behind_a_built_in_proxy(estate, minutes)
    saying(estate, output)
    assert is_given_up(estate) == expected


def test_what_a_new_instance_will_try_again_is_no_finding(estate):
    starting(estate)
    saying(estate, '"Unable to register node with API server" err="Unauthorized"')
    assert findings(estate) == []


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Could not launch Spot Instances. UnfulfillableCapacity - Unable to fulfill capacity", False),
        ("Your requested instance type (m5.large) is not supported in your requested Availability Zone", False),
        ("InsufficientFreeAddressesInSubnet - There are not enough free addresses in subnet 'subnet-1'", False),
        ("Request limit exceeded. Launching EC2 instance failed.", False),
        ("Instance became unhealthy. Termination Reason: Server.InternalError: Internal error on launch", False),
        ("VcpuLimitExceeded - You have requested more vCPU capacity than your current vCPU limit", True),
    ],
)
def test_a_launch_that_auto_scaling_will_try_again_is_waited_for(estate, message, expected):
    def without_instances(reply):
        for each in reply["AutoScalingGroups"]:
            each["Instances"] = []

    starting(estate)
    failed = {"StatusCode": "Failed", "StatusMessage": message, "StartTime": estate.now}
    events = estate.aws.autoscaling.meta.events
    edits = {
        "after-call.*.DescribeAutoScalingGroups": lambda parsed, **_: without_instances(parsed),
        "after-call.*.DescribeScalingActivities": lambda parsed, **_: parsed.update(Activities=[failed]),
    }
    for each in edits.items():
        events.register(*each)
    try:
        assert is_given_up(estate) == expected
    finally:
        for each in edits.items():
            events.unregister(*each)


def with_shared_endpoints(estate, egress):
    """They are in another VPC, behind a transit gateway."""
    estate.cut()
    gateway = estate.ec2.create_transit_gateway()["TransitGateway"]["TransitGatewayId"]
    estate.route(estate.table, TransitGatewayId=gateway)
    estate.ec2.revoke_security_group_egress(GroupId=estate.cluster_group, IpPermissions=[rule(ANYWHERE)])
    estate.ec2.authorize_security_group_egress(GroupId=estate.cluster_group, IpPermissions=[rule(egress)])


@pytest.mark.parametrize(("egress", "expected"), [("10.0.0.0/8", False), ("10.0.0.0/16", True)])
def test_nodes_that_may_call_only_private_addresses_may_use_shared_endpoints(estate, egress, expected):
    with_shared_endpoints(estate, egress)
    estate.add_group()
    assert is_stopped(estate, "kube-state-metrics") == expected
    assert len(findings(estate)) == expected


def test_a_nat_gateway_that_is_being_made_may_be_about_to_get_its_route(estate):
    estate.add_group()
    estate.cut()
    estate.replies["DescribeNatGateways"] = lambda reply: [x.update(State="pending") for x in reply["NatGateways"]]
    assert not is_stopped(estate, "kube-state-metrics")


def test_fips_endpoints_may_serve_in_place_of_the_usual_ones(estate):
    def rename(reply):
        for each in reply["VpcEndpoints"]:
            each["ServiceName"] = each["ServiceName"].replace(".ec2", ".ec2-fips").replace(".ecr.", ".ecr-fips.")

    without_nat(estate, *PRIVATE)
    estate.replies["DescribeVpcEndpoints"] = rename
    starting(estate)
    assert findings(estate) == []


@pytest.mark.parametrize(
    ("name", "variable", "expected"),
    [
        ("aws-node", "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG", False),
        ("aws-node", "ENABLE_POD_ENI", False),
        ("cilium", "DEBUG", False),
        ("aws-node", "DEBUG", True),
    ],
)
def test_pre_reads_the_cni_before_it_judges_a_pods_port(estate, name, variable, expected):
    estate.add_group(SecurityGroupIds=[own_group(estate, 10250)])
    containers = [{"name": name, "env": [{"name": variable, "value": "true"}]}]
    estate.objects.append(objects.daemon_set(name, containers=containers))
    assert is_stopped(estate, "metrics-server") == expected


def ebs(**spec):
    return Addon(EBS, EBS, spec=AddonSpec(identity=Identity.IRSA, **spec))


def test_pre_lets_an_add_on_that_is_well_be_updated_whatever_its_way_to_aws(estate):
    without_nat(estate, *PRIVATE)
    estate.add_group()
    estate.add_addon(EBS, objects.deployment("ebs-csi-controller", eks=()), serviceAccountRoleArn="arn:role/ebs")
    assert not is_stopped(estate, ebs(), "kube-state-metrics")


@pytest.mark.parametrize(("values", "expected"), [({"proxy": {"http_proxy": "http://10.0.0.9"}}, False), ({}, True)])
def test_an_add_on_may_have_a_proxy_of_its_own(estate, values, expected):
    without_nat(estate, *PRIVATE)
    estate.add_group()
    assert is_stopped(estate, ebs(configuration=values)) == expected


def test_a_group_at_zero_has_no_pod_to_lose_its_dns(estate):
    estate.add_group("system")
    estate.add_group("batch", size=0, SecurityGroupIds=[own_group(estate, 10250)])
    estate.groups["batch"]["taints"] = [{"key": "batch", "effect": "NO_SCHEDULE"}]
    estate.add_addon("coredns", objects.deployment("coredns", eks=()))
    assert [(each.rule, each.severity) for each in findings(estate)] == [("dns-blocked", "warning")]


@pytest.mark.parametrize("message", ["pull QPS exceeded", "429 Too Many Requests", "no space left on device"])
def test_a_pull_that_failed_for_another_reason_proves_nothing_of_its_path(estate, message):
    estate.cut()
    estate.replies["DescribeImages"] = lambda reply: reply["Images"].clear()
    estate.add_group(ImageId=IMAGE)
    server = objects.deployment("metrics-server", ready=0, eks=())
    pod = objects.pod(server, "ErrImagePull")
    pod["spec"]["nodeName"] = "apps-0"
    pod["status"]["containerStatuses"][0]["state"]["waiting"]["message"] = message
    estate.add_addon("metrics-server", server, pod)
    assert "image-pull-blocked" not in [each.rule for each in findings(estate)]


def test_an_instance_in_a_closed_subnet_is_no_reason_to_give_up_those_in_another(estate):
    def spread(reply):
        instances = (x for each in reply["Reservations"] for x in each["Instances"])
        for instance, subnet in zip(instances, (lost, estate.a), strict=False):
            instance["SubnetId"] = subnet

    lost = estate.subnet(9)
    starting(estate, size=2, subnets=[lost, estate.a])
    estate.replies["DescribeInstances"] = spread
    saying(estate, "TLS handshake timeout")
    assert [each.severity for each in findings(estate)] == ["error"]
    assert not is_given_up(estate)


def test_a_port_that_could_not_be_read_is_no_error(estate):
    estate.add_group(SecurityGroupIds=[own_group(estate, 10250)])
    estate.add_addon("metrics-server", objects.deployment("metrics-server", eks=()))
    estate.forbidden = ("APIService",)
    assert {each.severity for each in findings(estate)} == {"warning"}
