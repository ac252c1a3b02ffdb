"""The steps of `eksready destroy`, around a Terraform made of replies."""

import pytest

from eksready.clients.terraform.program import TerraformError
from tests.teardown.fakes import ACCOUNT, ARN, CLUSTER, NETWORK, SUBNET, VPC, deletion

TOKEN = {"mode": "data", "type": "aws_eks_cluster_auth", "name": "main", "address": "data.aws_eks_cluster_auth.main"}
EXTERNAL = {"name": "helm", "expressions": {"kubernetes": [{"token": {"references": ["data.external.token"]}}]}}
IN_A_MODULE = {"root_module": {"module_calls": {"eks": {"module": {"resources": [TOKEN]}}}}}


def plan(*changes, configuration=None, **more):
    return {"resource_changes": list(changes), "configuration": configuration or {}, **more}


@pytest.mark.parametrize(
    ("later", "goes_on"), [({"check_results": ["b", "a"]}, True), ({"serial": 2}, False), ({"lineage": "b"}, False)]
)
def test_only_a_new_lineage_or_serial_is_a_changed_state(world, later, goes_on):
    first = {"lineage": "a", "serial": 1, "check_results": ["a", "b"]}
    world.terraform.states = [first, first | later]
    world.kubernetes.add("Service", "web", {"type": "LoadBalancer"})
    result = world.run("destroy", "yes\n")
    assert (result.exit_code == 0, bool(world.kubernetes.deleted), bool(world.terraform.applied)) == (goes_on,) * 3


def test_the_question_names_the_account_and_region(world):
    asked = world.run("destroy", "no\n").stdout.partition("Do you really")[2]
    assert f"shop in account {ACCOUNT}, region us-east-1" in asked


@pytest.mark.parametrize("configuration", [IN_A_MODULE, {"provider_config": {"helm": EXTERNAL}}])
def test_a_plan_that_holds_a_token_is_made_again_after_the_clearing(world, configuration):
    service = deletion("kubernetes_service")
    world.kubernetes.add("Service", "web", {"type": "LoadBalancer"})
    approved = plan(CLUSTER, service, configuration=configuration, variables={"size": {"value": 3}})
    world.terraform.plans = [approved, plan(CLUSTER)]
    assert world.run("destroy -auto-approve").exit_code == 0
    assert world.terraform.steps == [("plan", []), ("plan", ["Service web"]), ("apply", ["Service web"])]
    assert (world.terraform.applied, world.terraform.variables) == (plan(CLUSTER), {"size": 3})
    assert not list((world.folder / "tmp").iterdir())


def test_a_plan_with_no_token_is_made_once(world):
    assert world.run("destroy -auto-approve").exit_code == 0
    assert [step for step, _ in world.terraform.steps] == ["plan", "apply"]


@pytest.mark.parametrize(
    ("more", "serial", "words"),
    [
        ([deletion("aws_db_instance")], 1, "aws_db_instance.main: delete was not in the approved"),
        ([], 2, "has changed"),
    ],
)
def test_a_new_plan_may_not_go_beyond_the_approved_one(world, more, serial, words):
    world.terraform.plans = [plan(CLUSTER, configuration=IN_A_MODULE), plan(CLUSTER, *more)]
    world.terraform.states.append({"lineage": "a", "serial": serial})
    result = world.run("destroy -auto-approve")
    assert (result.exit_code, words in result.stderr, world.terraform.applied) == (1, True, None)


def test_the_approved_plan_is_applied_if_the_clearing_has_broken_planning(world):
    approved = plan(CLUSTER, configuration=IN_A_MODULE)
    world.terraform.plans = [approved, TerraformError("no load balancer matches data.aws_lb.web")]
    result = world.run("destroy -auto-approve")
    assert (result.exit_code, "data.aws_lb.web" in result.stdout, world.terraform.applied) == (0, True, approved)


@pytest.mark.parametrize("changes", [(CLUSTER, SUBNET, NETWORK), (NETWORK,)])
def test_guardduty_goes_with_the_vpc_and_after_the_cluster(world, changes):
    world.add_guardduty()
    world.terraform.plans = [plan(*changes)]
    world.api.delete_vpc_endpoints.side_effect = lambda **_: (
        pytest.fail("the cluster still runs")
        if CLUSTER in changes and world.clusters
        else world.replies["VpcEndpoints"].clear() or {}
    )
    result = world.run("destroy", "yes\n")
    assert "delete  VPC endpoint vpce-1" in result.stdout.partition("Do you really")[0]
    assert (result.exit_code, world.replies["VpcEndpoints"]) == (0, [])
    world.api.delete_security_group.assert_called_with(GroupId="sg-1")
    assert f'"arn:aws:ec2:us-east-1:{ACCOUNT}:vpc/{VPC}"' in world.audit()


@pytest.mark.parametrize("why", ["the VPC stays", "an instance runs", "a task runs", "Terraform has them"])
def test_guardduty_is_otherwise_kept(world, why):
    world.add_guardduty()
    document = plan(CLUSTER, SUBNET) if why == "the VPC stays" else plan(CLUSTER, NETWORK)
    if why == "an instance runs":
        world.replies["Reservations"] += [
            {"Instances": [{"InstanceId": "i-1", "VpcId": VPC, "State": {"Name": "running"}}]}
        ]
    if why == "a task runs":
        world.replies["NetworkInterfaces"] += [{"NetworkInterfaceId": "eni-1", "VpcId": VPC, "Status": "in-use"}]
    if why == "Terraform has them":
        managed = [{"mode": "managed", "values": {"id": each}} for each in ("vpce-1", "sg-1")]
        document["prior_state"] = {"values": {"root_module": {"resources": managed}}}
    world.terraform.plans = [document]
    result = world.run("destroy -auto-approve")
    assert ("vpce-1" in result.stdout, world.audit()) == (why != "Terraform has them", "")


def test_a_refusal_in_the_reply_is_not_taken_for_a_deletion(world):
    world.add_guardduty()
    world.terraform.plans = [plan(NETWORK)]
    world.api.delete_vpc_endpoints.side_effect = [{"Unsuccessful": [{"Error": {"Code": "Denied", "Message": "no"}}]}]
    assert "not deleted  VPC endpoint vpce-1: DeleteVpcEndpoints: Denied" in world.run("destroy -auto-approve").stdout


def test_nothing_is_done_or_advised_in_another_account(world):
    world.account, world.clusters = "999999999999", {}
    world.add_guardduty()
    world.add_balancer({"elbv2.k8s.aws/cluster": "shop", "ingress.k8s.aws/stack": "web"})
    world.terraform.plans = [plan(NETWORK)]
    shown = world.run("destroy -auto-approve").stdout
    assert (f"not checked  what is left in {VPC}" in shown, "999999999999" in shown) == (True, True)
    assert ("eksready teardown" in shown, world.audit()) == (False, "")


def test_a_cluster_with_no_arn_is_held_to_the_account_of_its_role(world):
    role = "arn:aws:iam::999999999999:role/cluster"
    world.terraform.plans = [plan(deletion("aws_eks_cluster", name="shop", region="us-east-1", role_arn=role))]
    world.kubernetes.add("Service", "web", {"type": "LoadBalancer"})
    assert (world.run("destroy -auto-approve").exit_code, world.kubernetes.deleted) == (2, [])


def test_the_advice_on_an_earlier_cluster_keeps_the_profile(world):
    world.clusters.clear()
    world.add_balancer({"elbv2.k8s.aws/cluster": "shop", "ingress.k8s.aws/stack": "web"})
    world.terraform.plans, world.terraform.status = [plan(SUBNET)], 1
    result = world.run("destroy -auto-approve --profile team")
    command = f"eksready teardown shop --region us-east-1 --vpc {VPC} --profile team"
    assert (result.exit_code, command in result.stdout, command in result.stderr, world.audit()) == (1, True, True, "")


def test_a_cluster_that_cannot_be_seen_into_is_not_called_empty(world):
    world.kubernetes.forbid("*")
    shown = world.run("destroy --dry-run").stdout
    assert ("not checked  what is inside shop" in shown, "nothing of shop" in shown) == (True, False)


@pytest.mark.parametrize(("drained", "deleted"), [(ARN, []), (f"{ARN}-two", ["NodePool general"])])
def test_pools_are_left_to_a_stack_that_drains_them_after_its_releases(world, drained, deleted):
    spec = {"schema_version": 1, "wave": "cluster", "addons": [], "cluster": {"arn": drained}}
    drain = deletion("terraform_data", input=spec) | {"name": "eks_guard_cluster-drain_0A1B2C3D"}
    world.terraform.plans = [plan(CLUSTER, drain)]
    world.kubernetes.add("NodePool", "general")
    assert world.run("destroy -auto-approve").exit_code == 0
    assert world.kubernetes.deleted == deleted
