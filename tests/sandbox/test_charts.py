"""Helm releases in the sandbox: hooks, timeouts, Karpenter and the load balancer controller, in one cluster."""

import json

import pytest

from tests.sandbox.driver import SUBNETS, Driver, eventually, holds, make_node_role
from tests.support import helm
from tests.support.terraform import Terraform

KARPENTER_PODS, BALANCER_PODS = (f"app.kubernetes.io/name={x}" for x in ("karpenter", "aws-load-balancer-controller"))
CLASS, POOL = "/apis/karpenter.k8s.aws/v1/ec2nodeclasses/main", "/apis/karpenter.sh/v1/nodepools/main"


@pytest.fixture(scope="module")
def shared_cluster(shared_box):
    cluster = Driver.create(shared_box, "shared")
    cluster.add_group("system")  # Its hop limit is 1.
    return cluster


def install(cluster, name, chart, values, *options, check=True):
    arguments = ("upgrade", "--install", name, chart, "--namespace=ops", "--create-namespace", *options)
    return helm.run(cluster.box, cluster.name, *arguments, values=values, check=check)


def uninstall(cluster, *names):
    helm.run(cluster.box, cluster.name, "uninstall", *names, "--namespace=ops")


def await_crash(cluster, selector, words):
    def messages():
        statuses = [each for pod in cluster.pods(selector) for each in pod["status"].get("containerStatuses", [])]
        return json.dumps([each.get("lastState") for each in statuses if not each["ready"]])

    eventually(lambda: words in messages())


def await_reason(cluster, path, kind, reason):
    def reasons():
        return {each["type"]: each["reason"] for each in cluster.get(path).get("status", {}).get("conditions", [])}

    eventually(lambda: reasons().get(kind) == reason)


def await_event(cluster, reason, words):
    events = f"/api/v1/events?fieldSelector=reason={reason}"
    eventually(lambda: any(words in each["message"] for each in cluster.get(events)["items"]))


def await_log(box, words):
    eventually(lambda: words in (box.folder / "server.log").read_text())


def test_a_hook_completes_only_where_it_can_run(cluster):
    elsewhere = {"hook": {"enabled": True}, "replicaCount": 0}
    cluster.kubectl("taint", "nodes", "--all", "dedicated=system:NoSchedule")
    assert "failed post-install" in install(cluster, "web", helm.APP, elsewhere, "--timeout=1s", check=False).stderr
    cluster.kubectl("taint", "nodes", "--all", "dedicated-")

    install(cluster, "web", helm.APP, elsewhere)

    assert helm.revisions(cluster.box, cluster.name, "web", "ops") == ["superseded", "deployed"]
    uninstall(cluster, "web")


@pytest.mark.parametrize(("major", "tainted"), [(2, ["helm_release.web"]), (3, [])])
def test_a_create_that_times_out_is_tainted_by_provider_2_and_lost_by_provider_3(
    box, cluster, tmp_path, major, tainted
):
    with helm.repository(box.env, tmp_path / "charts", helm.APP) as url:
        release = helm.release("web", "app", {"nodeSelector": {"fit": "yes"}}, timeout=3, extra=f'repository = "{url}"')
        (tmp_path / "main.tf").write_text(helm.provider(box, cluster.name, major) + release)
        terraform = Terraform(tmp_path, box.env)
        terraform.init()
        assert "context deadline exceeded" in terraform.apply(check=False).text
        assert (terraform.addresses(), terraform.tainted()) == (tainted, tainted)
        assert helm.revisions(box, cluster.name, "web") == ["failed"]

        cluster.kubectl("label", "nodes", "--all", "fit=yes")
        eventually(lambda: cluster.ready_pods("app.kubernetes.io/instance=web"))
        if major == 2:
            assert "is tainted, so must be replaced" in terraform.run("plan").text
        else:
            assert "cannot re-use a name that is still in use" in terraform.apply(check=False).text
    assert list((box.folder / "helm/cache").rglob("app-1.0.0.tgz"))
    helm.run(box, cluster.name, "uninstall", "web")
    cluster.kubectl("label", "nodes", "--all", "fit-")


def test_karpenter_starts_once_it_has_a_region_credentials_dns_and_its_kinds(box, cluster):
    def configure(**values):
        install(cluster, "nodes", helm.KARPENTER, {"settings": {"clusterName": "shared"}, **values}, "--skip-crds")

    configure(replicas=1)
    await_crash(cluster, KARPENTER_PODS, "unable to determine region from IMDS")
    configure(replicas=1, controller={"env": [{"name": "AWS_REGION", "value": "us-east-1"}]})
    await_crash(cluster, KARPENTER_PODS, "ec2 api connectivity check failed")

    cluster.kubectl("scale", "deployment/coredns", "--namespace=kube-system", "--replicas=0")
    eventually(lambda: not cluster.pods("k8s-app=kube-dns"))
    role = helm.give_role(box, cluster.name, "karpenter", "ec2:*")
    configure(replicas=1, **role)
    await_crash(cluster, KARPENTER_PODS, "lookup ec2.us-east-1.amazonaws.com: i/o timeout")
    configure(replicas=1, dnsPolicy="Default", **role)
    await_crash(cluster, KARPENTER_PODS, "not authorized to perform: eks:DescribeCluster")

    helm.give_role(box, cluster.name, "karpenter")
    await_event(cluster, "Unhealthy", "statuscode: 500")
    install(cluster, "kinds", helm.KARPENTER_CRD, {})
    eventually(lambda: cluster.ready_pods(KARPENTER_PODS))
    cluster.kubectl("scale", "deployment/coredns", "--namespace=kube-system", "--replicas=2")


def test_karpenter_launches_and_cleans_up_only_as_far_as_it_may(box, cluster):
    def may(*actions):
        helm.give_role(box, cluster.name, "karpenter", ["eks:*", "ssm:*", "ec2:Describe*", *actions])

    def scale(replicas):
        cluster.kubectl("scale", "deployment/nodes-karpenter", "--namespace=ops", f"--replicas={replicas}")
        eventually(lambda: len(cluster.ready_pods(KARPENTER_PODS)) == replicas)

    install(cluster, "kinds", helm.KARPENTER_CRD, {})
    install(cluster, "nodes", helm.KARPENTER, helm.karpenter_values(box, cluster.name) | {"replicas": 1}, "--skip-crds")
    cluster.call("create_access_entry", principalArn=make_node_role(box, "launched"), type="EC2_LINUX")
    before, found = box.leftovers(), [{"tags": {"karpenter.sh/discovery": "shared"}}]
    template = {"spec": {"nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "main"}}}
    named = {"metadata": {"name": "main"}}
    eventually(lambda: cluster.ready_pods(KARPENTER_PODS))
    may()
    cluster.apply({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "spec": {"template": template}} | named)
    cluster.deploy("big", nodeSelector={"karpenter.sh/nodepool": "main"})
    await_reason(cluster, POOL, "NodeClassReady", "NodeClassNotFound")

    spec = {"role": "launched", "subnetSelectorTerms": found, "securityGroupSelectorTerms": found}
    cluster.apply({"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "spec": spec} | named)
    await_reason(cluster, CLASS, "SubnetsReady", "SubnetsNotFound")
    await_reason(cluster, CLASS, "SecurityGroupsReady", "SecurityGroupsNotFound")
    await_log(box, "not authorized to perform: iam:GetInstanceProfile")
    tagged = [SUBNETS[1], cluster.describe()["resourcesVpcConfig"]["clusterSecurityGroupId"]]
    box.client("ec2").create_tags(Resources=tagged, Tags=[{"Key": "karpenter.sh/discovery", "Value": "shared"}])
    may("iam:*", "ec2:CreateLaunchTemplate", "ec2:CreateTags")
    await_reason(cluster, CLASS, "ValidationSucceeded", "CreateFleetAuthCheckFailed")
    assert not cluster.node_claims()

    may("iam:*", "ec2:Create*", "ec2:RunInstances")
    eventually(lambda: cluster.ready_pods("app=big"))
    (node,) = cluster.nodes("karpenter.sh/nodepool=main")
    assert node["metadata"]["labels"]["topology.kubernetes.io/zone"] == "us-east-1b"
    assert node["metadata"]["finalizers"] == ["karpenter.sh/termination"]
    made = {each.split()[0] for each in set(box.leftovers()) - set(before)}
    assert {"ec2:instance", "ec2:launch-template", "iam:instance-profile"} <= made

    scale(0)
    cluster.kubectl("delete", "nodepool/main", "ec2nodeclass/main", "--wait=false")
    assert holds(lambda: cluster.ready_pods("app=big"), 1), "no controller runs"
    scale(1)
    await_log(box, "not authorized to perform: ec2:TerminateInstances")
    assert cluster.get(CLASS), "it waits for its claim"
    may("ec2:*")
    await_log(box, "not authorized to perform: iam:ListInstanceProfiles")
    assert (cluster.node_claims(), cluster.nodes("karpenter.sh/nodepool=main")) == ([], [])
    may("*")
    eventually(lambda: not cluster.get(CLASS.removesuffix("/main"))["items"])
    assert box.leftovers() == before
    cluster.kubectl("delete", "deployment/big")
    uninstall(cluster, "nodes", "kinds")


def test_the_load_balancer_controller_needs_its_vpc_a_role_and_subnets(box, cluster):
    def balancers():
        return box.client("elbv2").describe_load_balancers()["LoadBalancers"]

    def refusal():
        return cluster.try_kubectl("create", "service", "clusterip", "probe", "--tcp=80", "--dry-run=server").stderr

    def configure(**values):
        install(cluster, "lb", helm.LOAD_BALANCER_CONTROLLER, {"clusterName": "shared", "replicaCount": 1, **values})

    configure()
    await_crash(cluster, BALANCER_PODS, "failed to introspect region")
    configure(region="us-east-1")
    await_crash(cluster, BALANCER_PODS, "failed to get VPC ID")
    assert 'no endpoints available for service "aws-load-balancer-webhook-service"' in refusal()

    values = helm.load_balancer_controller_values(box, cluster.name)
    configure(region="us-east-1", vpcId=values["vpcId"])
    eventually(lambda: not refusal())
    public = {"service.beta.kubernetes.io/aws-load-balancer-scheme": "internet-facing"}
    install(cluster, "web", helm.APP, {"service": {"enabled": True, "type": "LoadBalancer", "annotations": public}})
    cluster.kubectl("create", "ingress", "other", "--class=nginx", "--default-backend=web:80")
    await_event(cluster, "FailedBuildModel", "no EC2 IMDS role found")

    ec2, other = box.client("ec2"), [{"Key": "kubernetes.io/cluster/other", "Value": "shared"}]
    ec2.create_tags(Resources=SUBNETS, Tags=[{"Key": "kubernetes.io/role/elb", "Value": "1"}, *other])
    helm.give_role(box, cluster.name, "balancers", ["ec2:*", "elasticloadbalancing:Describe*"])
    configure(**values)
    await_event(cluster, "FailedBuildModel", "2 are tagged for other clusters")
    ec2.delete_tags(Resources=SUBNETS[:1], Tags=other)
    await_event(cluster, "FailedDeployModel", "not authorized to perform: elasticloadbalancing:CreateTargetGroup")
    allowed = [f"elasticloadbalancing:{verb}*" for verb in ("Describe", "Create", "Add", "Register")]
    helm.give_role(box, cluster.name, "balancers", ["ec2:*", *allowed])
    (balancer,) = eventually(balancers)
    assert [zone["SubnetId"] for zone in balancer["AvailabilityZones"]] == SUBNETS[:1]

    cluster.kubectl("create", "ingress", "ours", "--class=alb", "--default-backend=web:80")
    await_event(cluster, "FailedBuildModel", "less than minimal required count: 1 < 2")
    ec2.delete_tags(Resources=SUBNETS[1:], Tags=other)
    eventually(lambda: len(balancers()) == 2)
    (untagged,) = [each for each in balancers() if each["Type"] == "application"]
    assert {zone["SubnetId"] for zone in untagged["AvailabilityZones"]} == set(SUBNETS), "by their routes"

    uninstall(cluster, "web")
    await_event(cluster, "FailedDeployModel", "not authorized to perform: elasticloadbalancing:DeleteLoadBalancer")
    helm.give_role(box, cluster.name, "balancers")
    cluster.kubectl("delete", "ingress", "--all")
    eventually(lambda: not balancers())
    uninstall(cluster, "lb")
