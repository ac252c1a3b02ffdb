"""What `eksready teardown` finds, and when it may say that nothing is in the way."""

import re
from datetime import timedelta

import pytest

from eksready.clients.kubernetes import KubernetesError
from tests.docs.pages import only
from tests.teardown.fakes import ACCOUNT, VPC
from tests.teardown.scenes import tags
from tests.teardown.steps import guard

ALL_CLEAR = "Nothing is in the way"
PLACE = f"account {ACCOUNT}, region us-east-1"
BALANCED = {"type": "LoadBalancer"}


@pytest.mark.parametrize("line", ["shpo --yes", "Shop --yes", "shpo --dry-run", f"shpo --yes --vpc {VPC}"])
def test_a_mistyped_name_is_refused_with_the_near_match(world, line):
    result = world.run(f"teardown {line}")
    assert (result.exit_code, result.stdout) == (2, "")
    assert f"in {PLACE}, and no trace of one. Did you mean shop?" in result.stderr


def test_a_wrong_region_is_refused_even_where_clusters_cannot_be_listed(world):
    world.clusters, world.denied = {}, {"list_clusters"}
    result = world.run("teardown shop --yes")
    assert (result.exit_code, PLACE in result.stderr, "could not be listed" in result.stderr) == (2, True, True)


def test_a_rerun_works_here_for_a_week_and_the_printed_command_works_anywhere(world):
    printed = re.search("`eksready (.*)`", world.run("teardown shop --yes --profile 'my team'").stdout)[1]
    assert "--profile 'my team'" in printed
    world.clusters.clear()
    again = world.run("teardown shop --yes")
    assert (again.exit_code, ALL_CLEAR in again.stdout) == (0, True)
    world.clock.sleep(timedelta(days=8))
    assert world.run("teardown shop --yes").exit_code == 2
    elsewhere = world.run(printed)
    assert (elsewhere.exit_code, ALL_CLEAR in elsewhere.stdout, "no trace" in elsewhere.stdout) == (0, False, True)


def test_a_vpc_that_does_not_exist_does_not_hide_what_was_left(world):
    world.clusters.clear()
    world.add_balancer({"elbv2.k8s.aws/cluster": "shop", "ingress.k8s.aws/stack": "web"})
    result = world.run("teardown shop --yes --missing-ok --vpc vpc-99999999")
    assert (result.exit_code, VPC in result.stderr) == (2, True)


def test_an_interface_that_only_its_instance_ties_to_the_cluster_is_found(world):
    world.clusters.clear()
    node = {"InstanceId": "i-1", "State": {"Name": "terminated"}, "Tags": tags(**{"eks:cluster-name": "shop"})}
    world.replies["Reservations"] += [{"Instances": [node]}]
    interface = {"NetworkInterfaceId": "eni-1", "Status": "available", "Description": "aws-K8S-i-1", "VpcId": VPC}
    world.replies["NetworkInterfaces"] += [interface]
    assert "delete  network interface eni-1" in world.run("teardown shop --dry-run").stdout


def test_the_manuals_sample_is_real(world):
    world.kubernetes.add("Service", "web", BALANCED)
    world.kubernetes.add("PodDisruptionBudget", "web", {"minAvailable": 1})
    owned = tags(**{"kubernetes.io/cluster/shop": "owned"})
    world.replies["Volumes"] += [{"VolumeId": "vol-0123abcd", "Size": 20, "State": "in-use", "Tags": owned}]
    assert world.run("teardown shop --dry-run").stdout == only("deleting.md: Teardown of").text


def test_the_question_names_the_account_and_region(world):
    world.kubernetes.add("Service", "web", BALANCED)
    result = world.run("teardown shop", "prod\n")
    assert (result.exit_code, f"This clears shop in {PLACE}" in result.stdout, world.audit()) == (1, True, "")


def test_a_cluster_that_is_being_deleted_gets_no_all_clear(world):
    world.clusters["shop"] = "DELETING"
    result = world.run("teardown shop --yes")
    assert (result.exit_code, "still deleting it" in result.stderr) == (1, True)


def test_a_balancer_with_the_tag_and_no_known_maker_is_named(world):
    world.clusters.clear()
    world.add_balancer({"elbv2.k8s.aws/cluster": "shop"})
    result = world.run("teardown shop --yes")
    assert (ALL_CLEAR in result.output, "load balancer web" in result.stdout, world.audit()) == (False, True, "")


@pytest.mark.parametrize("refused", ["Gateway", "PersistentVolume", "describe_vpc_endpoints"])
def test_a_refused_read_leaves_the_rest_to_be_done_and_gives_no_all_clear(world, refused):
    world.kubernetes.add("Service", "web", BALANCED)
    world.kubernetes.forbid(refused)
    world.denied.add(refused)
    assert world.run("teardown shop --dry-run").exit_code == 3
    result = world.run("teardown shop --yes")
    assert (result.exit_code, ALL_CLEAR in result.output, world.kubernetes.deleted) == (3, False, ["Service web"])
    assert "could not be read" in result.stderr


def test_an_addon_whose_workloads_cannot_be_read_gets_no_all_clear(world):
    world.replies["addons"] = ["vendor_product"]
    world.api.describe_addon.return_value = {"addon": {"status": "ACTIVE", "createdAt": world.clock.now()}}
    world.kubernetes.forbid("Deployment")
    result = world.run("teardown shop --yes")
    assert (result.exit_code, "add-on vendor_product" in result.stderr) == (3, True)


def test_volumes_are_listed_by_tag_and_by_persistent_volume(world):
    marks = {"vol-tag": {"KubernetesCluster": "shop"}, "vol-other": {"KubernetesCluster": "shop-2"}}
    names = (*marks, "vol-csi", "vol-old", "vol-stranger")
    world.replies["Volumes"] = [{"VolumeId": x, "Size": 8, "Tags": tags(**marks.get(x, {}))} for x in names]
    csi = {"csi": {"driver": "ebs.csi.aws.com", "volumeHandle": "vol-csi"}}
    world.kubernetes.add("PersistentVolume", "a", {**csi, "claimRef": {"namespace": "db", "name": "data"}})
    world.kubernetes.add("PersistentVolume", "b", {"awsElasticBlockStore": {"volumeID": "aws://us-east-1a/vol-old"}})
    world.kubernetes.add("PersistentVolume", "c", {"hostPath": {"path": "/data"}})
    shown = world.run("teardown shop --dry-run").stdout
    assert re.findall("keep    volume (.*?):", shown) == ["vol-tag", "vol-csi", "vol-old"]
    assert "vol-csi: 8 GiB of data for the claim db/data" in shown


def test_guardduty_is_named_and_kept(world):
    world.add_guardduty()
    result = world.run("teardown shop --yes")
    assert (result.exit_code, ALL_CLEAR in result.output, world.audit()) == (0, False, "")
    assert "aws ec2 delete-vpc-endpoints --vpc-endpoint-ids vpce-1 --region us-east-1" in result.stdout
    assert "aws ec2 delete-security-group --group-id sg-1" in result.stdout


def test_the_guards_sweep_names_guardduty_and_keeps_it(world):
    world.clusters.clear()
    world.add_guardduty()
    world.api.describe_subnets.return_value = {"Subnets": [{"VpcId": VPC}]}
    assert ("keep    VPC endpoint vpce-1" in guard(world, "sweep").stdout, world.audit()) == (True, "")


@pytest.mark.parametrize("kind", ["alb", "nlb"])
def test_a_gateway_goes_after_its_routes_and_its_balancer_after_the_cluster(world, kind):
    kubernetes = world.kubernetes
    kubernetes.add_deployment("aws-load-balancer-controller", ready=1)
    kubernetes.add("Gateway", "web", {}, f"gateway.k8s.aws/{kind}")
    kubernetes.add("Gateway", "mesh")
    for name in ("web", "mesh"):
        kubernetes.add("HTTPRoute", name, {"parentRefs": [{"name": name}]})
    assert (world.run("teardown shop --yes").exit_code, kubernetes.deleted) == (0, ["HTTPRoute web", "Gateway web"])
    world.clusters.clear()
    world.add_balancer({"elbv2.k8s.aws/cluster": "shop", f"gateway.k8s.aws.{kind}/stack": "default/web"})
    assert (world.run("teardown shop --yes").exit_code, world.replies["LoadBalancers"]) == (0, [])


@pytest.mark.parametrize(
    ("kind", "deployment", "words"),
    [
        ("Ingress", ("aws-load-balancer-controller", 0, 0), "default/aws-load-balancer-controller is scaled to 0"),
        ("Ingress", ("lb", 0, 2, "mirror.invalid/eks/aws-load-balancer-controller:v3"), "lb has 0 of 2 pods ready"),
        ("Ingress", ("web", 1), "no Deployment of aws-load-balancer-controller was found"),
        ("NodeClaim", ("infra-karpenter", 0), "Karpenter is not running"),
    ],
)
def test_a_dead_controller_is_named_with_the_deadline(world, kind, deployment, words):
    world.kubernetes.releases = False
    world.kubernetes.add(
        kind, "web", {}, "ingress.k8s.aws/resources" if kind == "Ingress" else "karpenter.sh/termination"
    )
    world.kubernetes.add_deployment(*deployment)
    shown = world.run("teardown shop --dry-run --timeout 180").stdout
    assert (words in shown, "waits 3m" in shown, " then " in shown) == (True, True, False)
    result = world.run("teardown shop --yes --timeout 180")
    assert re.findall(f"waiting .*{words}.*giving up in (.m)", result.stdout) == ["3m", "2m", "1m"]
    assert (result.exit_code, words in result.stderr) == (1, True)


def test_a_controller_that_runs_or_that_eks_runs_is_not_blamed(world):
    world.kubernetes.add("Service", "classic", BALANCED, "service.kubernetes.io/load-balancer-cleanup")
    assert "not running" not in world.run("teardown shop --dry-run").stdout
    world.kubernetes.add("Service", "web", BALANCED, "service.k8s.aws/resources")
    world.kubernetes.add_deployment("old-aws-load-balancer-controller", ready=0)
    world.kubernetes.add_deployment("new-aws-load-balancer-controller", ready=1)
    assert "not running" not in world.run("teardown shop --dry-run").stdout


def test_no_secret_reaches_the_audit_log_or_the_terminal(world):
    kubernetes, secret = world.kubernetes, "hunter2-hunter2"
    kubernetes.add("Gateway", "web", {"infrastructure": {"annotations": {"key": secret}}}, "gateway.k8s.aws/alb")
    kubernetes.add("HTTPRoute", "web", {"parentRefs": [{"name": "web"}], "rules": [{"value": secret}]})
    kubernetes.add("NodePool", "big", {"template": {"metadata": {"annotations": {"key": secret}}}})
    world.run("teardown shop --yes")
    kubernetes.add("Service", "web", BALANCED)["metadata"]["annotations"] = {"example.com/api-token": secret}
    kubernetes.errors["delete"] = KubernetesError(f"a webhook refused the token {secret}", 400)
    result = world.run("teardown shop --yes")
    assert secret not in world.audit() + result.output
    assert all(each in world.audit() for each in ("HTTPRoute default/web", "NodePool", "a webhook refused"))
