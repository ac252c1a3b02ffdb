"""What a live node or pod needs beside an open path and a role: STS, the cluster's tag, a CNI and free addresses."""

from datetime import timedelta

import pytest

from eksready.reports.fixes import render
from tests.doctor import objects
from tests.doctor.estate import IMAGE

UNWIRED = "container runtime network not ready: NetworkPluginNotReady: cni plugin not initialized"
CUSTOM = [{"name": "aws-node", "env": [{"name": "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG", "value": "true"}]}]


def said(estate, rule):
    found = (each for each in estate.report().findings if each.rule == rule)
    return "\n".join(" ".join((x.severity, x.message, *x.evidence, render(x.fix))) for x in found)


def fill(estate, subnet):
    def edit(reply):
        for each in (x for x in reply["Subnets"] if x["SubnetId"] == subnet):
            each["AvailableIpAddressCount"] = 0

    estate.replies["DescribeSubnets"] = edit


def refuse_a_pod(estate):
    pod = objects.pod(objects.deployment("web"), "ContainerCreating")
    pod["metadata"]["creationTimestamp"] = (estate.now - timedelta(hours=1)).isoformat()
    event = {"message": "failed to assign an IP address to container", "involvedObject": pod["metadata"]}
    estate.objects += [pod, {"kind": "Event", "metadata": pod["metadata"], **event}]
    return pod


def unwire(estate):
    estate.objects[0]["status"]["conditions"][0].update(status="False", reason="KubeletNotReady", message=UNWIRED)


def eni_config(subnet):
    return {"kind": "ENIConfig", "metadata": {"name": "eu-west-1a", "namespace": None}, "spec": {"subnet": subnet}}


def test_sts_is_off_in_the_region(estate):
    assert said(estate, "cluster-unhealthy") == ""
    estate.description["health"] = {"issues": [{"code": "StsRegionalEndpointDisabled", "message": "STS is off"}]}
    assert "warning" in (text := said(estate, "cluster-unhealthy"))
    assert "StsRegionalEndpointDisabled" in text


def test_a_stuck_instance_is_said_to_lack_the_clusters_tag_and_a_node_is_not(estate):
    (instance,) = estate.add_group(joined=0, managed=False, ImageId=IMAGE, InstanceType="m5.large")
    tag, rule = f"kubernetes.io/cluster/{estate.name}", "nodes-may-not-join"
    tagged = said(estate, rule)
    estate.ec2.delete_tags(Resources=[instance], Tags=[{"Key": tag}])
    assert (instance in tagged, said(estate, rule).replace(f", and lacks the tag {tag}", "")) == (True, tagged)
    assert tag in said(estate, rule)
    estate.add_node("own", "", instance, estate.a)
    assert said(estate, rule) == ""


def test_a_node_without_a_cni(estate):
    estate.add_group()
    assert said(estate, "nodes-not-ready") == ""
    unwire(estate)
    assert (text := said(estate, "nodes-not-ready")).startswith("error 1 node is not Ready, for want of a CNI.")
    assert "create the vpc-cni add-on" in text


def test_a_full_subnet_is_a_warning_until_a_pod_is_refused(estate):
    estate.add_group()
    rule = "addresses-exhausted"
    assert said(estate, rule) == ""
    fill(estate, estate.a)
    assert said(estate, rule).startswith(f"warning New nodes and pods may get no IP address. {estate.a}")
    pod = refuse_a_pod(estate)
    assert said(estate, rule).startswith("error No IP address could be found for 1 pod.")
    estate.replies.clear()
    assert "a free /28 if prefix delegation is on" in said(estate, rule)
    pod["status"]["podIP"] = "10.0.1.77"
    assert said(estate, rule) == ""


@pytest.mark.parametrize(("symptom", "rule"), [(refuse_a_pod, "addresses-exhausted"), (unwire, "nodes-not-ready")])
def test_custom_networking_without_an_eni_config(estate, symptom, rule):
    estate.add_group()
    estate.objects.append(objects.daemon_set("aws-node", containers=CUSTOM))
    assert said(estate, rule) == ""
    symptom(estate)
    assert "the cluster has no ENIConfig" in said(estate, rule)
    estate.forbidden = ("ENIConfig",)
    assert ("error" in (text := said(estate, rule)), "has no ENIConfig" in text) == (True, False)
    estate.forbidden = ()
    estate.objects.append(eni_config(estate.subnet(9)))
    assert "has no ENIConfig" not in said(estate, rule)


def test_with_custom_networking_the_pods_own_subnet_is_named(estate):
    estate.add_group()
    own = estate.subnet(9)
    estate.objects += [objects.daemon_set("aws-node", containers=CUSTOM), eni_config(own)]
    refuse_a_pod(estate)
    fill(estate, own)
    text = said(estate, "addresses-exhausted")
    assert (f"{own} (eu-west-1a, 10.0.9.0/24): 0 free" in text, estate.a in text) == (True, False)
