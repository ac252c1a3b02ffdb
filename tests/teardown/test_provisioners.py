"""The steps that run in a plain destroy: protect, then unpublish and drain, and the sweep after the cluster."""

import json
from datetime import timedelta

import pytest

from tests.teardown.fakes import ARN, CLUSTER, VPC, deletion, refusal
from tests.teardown.scenes import tags
from tests.teardown.steps import guard

OF_A_SERVICE = {"elbv2.k8s.aws/cluster": "shop", "service.k8s.aws/stack": "default/web"}
OF_KARPENTER = {"kubernetes.io/cluster/shop": "owned", "karpenter.sh/nodepool": "default"}


@pytest.fixture
def left(world):
    """The cluster is gone, and has left a load balancer."""
    world.clusters.clear()
    world.api.describe_subnets.return_value = {"Subnets": [{"VpcId": VPC}]}
    world.add_balancer(OF_A_SERVICE)
    return world


def add_instance(world, pairs):
    instance = {"InstanceId": "i-1", "VpcId": VPC, "State": {"Name": "running"}, "Tags": tags(**pairs)}
    world.replies["Reservations"] = [{"Instances": [instance]}]
    world.api.terminate_instances.side_effect = lambda **_: instance.update(State={"Name": "shutting-down"})
    return instance


def after(world, monkeypatch, minutes, happen):
    def sleep(duration):
        world.clock.time += duration
        if world.clock.time - world.clock.began > timedelta(minutes=minutes):
            happen()

    monkeypatch.setattr(world.clock, "sleep", sleep)


def test_the_sweep_deletes_a_balancer_and_an_instance_and_outwaits_them(left, monkeypatch):
    instance = add_instance(left, OF_KARPENTER)
    group = {"GroupId": "sg-1", "GroupName": "k8s-web", "VpcId": VPC, "Tags": tags(**OF_A_SERVICE)}
    interface = {"NetworkInterfaceId": "eni-1", "Status": "in-use", "Description": "ELB net/web", "VpcId": VPC}
    left.replies |= {"SecurityGroups": [group], "NetworkInterfaces": [interface | {"Groups": [group]}]}
    left.api.delete_security_group.side_effect = lambda **_: left.replies["SecurityGroups"].clear()

    def let_go():
        instance["State"] = {"Name": "terminated"}
        left.replies["NetworkInterfaces"].clear()

    after(left, monkeypatch, 10, let_go)
    result = guard(left, "sweep")

    deleted = [each.removeprefix("deleted  ") for each in result.stdout.splitlines() if each.startswith("deleted")]
    assert deleted == ["instance i-1", "load balancer web", "security group sg-1 (k8s-web)"]
    assert (result.exit_code, "keep" in result.stdout, left.audit().count('"done"')) == (0, False, 3)


def test_the_sweep_deletes_nothing_while_the_cluster_exists(left):
    left.clusters["shop"] = "ACTIVE"
    add_instance(left, OF_KARPENTER)
    assert (guard(left, "sweep").stdout, left.audit()) == ("shop still exists, so nothing is swept\n", "")


def test_the_sweep_only_reports_in_warn_mode(left):
    assert "delete  load balancer web" in guard(left, "sweep", EKSREADY_GUARD="warn").stdout
    assert not left.api.delete_load_balancer.called


def test_the_sweep_stops_when_a_new_cluster_takes_the_name(left, monkeypatch):
    add_instance(left, OF_KARPENTER)
    group = {"GroupId": "sg-new", "GroupName": "k8s-web", "VpcId": VPC, "Tags": tags(**OF_A_SERVICE)}

    def create():
        left.clusters["shop"], left.replies["SecurityGroups"] = "ACTIVE", [group]

    after(left, monkeypatch, 1, create)
    result = guard(left, "sweep")
    assert f"{ARN} has been created since this began" in result.stderr
    assert not left.api.delete_security_group.called


def test_the_sweep_leaves_to_terraform_what_its_state_has(left, monkeypatch):
    balancer = {"mode": "managed", "type": "aws_lb", "name": "web", "instances": [{"attributes": {"arn": "arn"}}]}
    left.terraform.states = [{"resources": [balancer]}]
    monkeypatch.setattr("eksready.clients.terraform.program.Terraform.running", lambda _: left.terraform)
    result = guard(left, "sweep", EKSREADY_TERRAFORM_PID="1")
    assert (result.exit_code, result.stdout, left.api.delete_load_balancer.called) == (0, "", False)


def test_the_sweep_keeps_the_balancers_of_a_namesake_and_says_how_to_go_on(left):
    add_instance(left, {"kubernetes.io/cluster/shop": "owned"})
    said = guard(left, "sweep").stdout
    assert "keep    load balancer web: i-1 is still a node of a cluster by this name" in said
    assert f"`eksready teardown shop --region us-east-1 --vpc {VPC} --missing-ok`" in said
    assert left.audit() == ""


def test_protect_stops_the_destroy_of_a_protected_cluster(world):
    world.api.describe_cluster = lambda name: {"cluster": {"arn": ARN, "deletionProtection": True}}
    result = guard(world, "protect")
    assert result.exit_code == 1
    assert "Nothing of the cluster has been deleted" in result.stderr
    assert "deploy with deletion_protection=False first" in result.stderr


def deny(world):
    def describe(name):
        raise refusal("AccessDeniedException")

    world.api.describe_cluster = describe


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda world: None, "shop has no deletion protection"),
        (lambda world: world.clusters.clear(), "shop no longer exists"),
        (deny, "is not checked: Call: AccessDeniedException"),
        (lambda world: setattr(world, "account", "999999999999"), "is not checked: These credentials lead to"),
    ],
)
def test_protect_passes_unless_eks_says_that_it_is_protected(world, change, said):
    change(world)
    result = guard(world, "protect")
    assert (result.exit_code, said in result.stdout) == (0, True)


@pytest.fixture
def serving(world, monkeypatch):
    """A cluster with a load balancer and a Karpenter node. `run(line)` is a step under that Terraform command."""
    kubernetes = world.kubernetes
    kubernetes.add_deployment("aws-load-balancer-controller", ready=2)
    kubernetes.add_deployment("karpenter", ready=2)
    kubernetes.add("Service", "web", {"type": "LoadBalancer"}, "service.k8s.aws/resources")
    for kind in ("EC2NodeClass", "NodeClaim", "NodePool"):
        kubernetes.add(kind, "general", {"userData": "TOKEN=hunter2"} if kind == "EC2NodeClass" else {})
    monkeypatch.setattr("eksready.clients.terraform.program.Terraform.running", lambda _: world.terraform)

    def under(line, step="unpublish", **variables):
        monkeypatch.setattr("eksready.sources.terraform.this_run.command_line", lambda _: ["terraform", *line.split()])
        return guard(world, step, EKSREADY_TERRAFORM_PID="1", **variables)

    return under


@pytest.mark.parametrize(
    ("line", "variables", "deletes"),
    [
        ("destroy -auto-approve -no-color", {}, True),
        ("-chdir=infra destroy -json -var name=apply", {}, True),
        ("apply -destroy", {}, True),
        ("apply", {"TF_CLI_ARGS_apply": "--destroy=true"}, True),
        ("apply -destroy=false", {}, False),
        ("apply -replace=terraform_data.unpublish", {}, False),
        ("apply -var mode=destroy", {}, False),
        ("destroy -target=helm_release.controller", {}, False),
        ("destroy --target helm_release.controller", {}, False),
        ("destroy -exclude=aws_eks_cluster.main", {}, False),
        ("destroy -target-file=some.txt", {}, False),
        ("destroy", {"TF_CLI_ARGS_destroy": "-target=helm_release.controller"}, False),
        ("destroy", {"EKSREADY_GUARD": "warn"}, False),
        ("test", {}, False),
    ],
)
def test_a_cluster_stops_serving_only_in_a_run_that_deletes_it(world, serving, line, variables, deletes):
    assert serving(line, **variables).exit_code == 0
    assert world.kubernetes.deleted == (["Service web"] if deletes else [])


@pytest.mark.parametrize(
    ("deleted", "deletes"),
    [(CLUSTER, True), (deletion("aws_eks_cluster", arn=f"{ARN}-two"), False), (deletion("helm_release"), False)],
)
def test_a_saved_plan_shows_whether_the_cluster_goes(world, serving, tmp_path, deleted, deletes):
    (tmp_path / "plan").write_text(json.dumps({"resource_changes": [deleted]}))
    serving(f"apply -json {tmp_path / 'plan'}")
    assert bool(world.kubernetes.deleted) == deletes


def test_nothing_is_deleted_on_a_plan_that_has_gone_or_in_a_protected_cluster(world, serving):
    assert "The saved plan cannot be read, so nothing in shop is deleted" in serving("apply gone.tfplan").stdout
    protected = {"arn": ARN, "status": "ACTIVE", "deletionProtection": True}
    world.api.describe_cluster = lambda name: {"cluster": protected}
    assert "has deletion protection" in serving("destroy").stderr
    assert world.kubernetes.deleted == []


def test_drain_deletes_pools_then_claims_then_classes(world, serving):
    serving("destroy", "drain")
    assert world.kubernetes.deleted == ["NodePool general", "NodeClaim general", "EC2NodeClass general"]
    assert "hunter2" not in world.audit()


def test_a_class_is_not_waited_for_while_karpenter_is_down(world):
    world.kubernetes.add_deployment("karpenter", ready=0)
    world.kubernetes.add("EC2NodeClass", "general", {}, "karpenter.k8s.aws/termination")
    result = world.run("teardown shop --yes")
    assert (result.exit_code, world.kubernetes.deleted) == (0, [])
    assert "so its launch templates and profile stay" in result.stdout


def test_users_bindings_and_open_challenges_go_while_their_controllers_run(world, serving):
    add = world.kubernetes.add
    add("TargetGroupBinding", "mine", {}, "elbv2.k8s.aws/resources")
    add("TargetGroupBinding", "k8s-web")["metadata"]["labels"] = {"service.k8s.aws/stack-name": "web"}
    add("Certificate", "issued")
    add("Certificate", "renewing", status={"conditions": [{"type": "Issuing", "status": "True"}]})
    add("Challenge", "renewing-1", {}, "finalizer.acme.cert-manager.io")
    serving("destroy")
    expected = ["Service web", "TargetGroupBinding mine", "Certificate renewing", "Challenge renewing-1"]
    assert world.kubernetes.deleted == expected


@pytest.mark.parametrize("kind", ["TargetGroupBinding", "Challenge", "EC2NodeClass"])
def test_a_teardown_does_without_a_kind_that_blocks_nothing(world, serving, kind):
    world.kubernetes.forbid(kind)
    result = world.run("teardown shop --yes")
    assert (result.exit_code, f"keep    any {kind}" in result.stdout) == (0, True)
    assert "NodeClaim general" in world.kubernetes.deleted
