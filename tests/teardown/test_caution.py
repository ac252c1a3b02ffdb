"""What a teardown refuses and keeps, judged on made-up replies."""

from datetime import timedelta
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from click.testing import CliRunner

from eksready.cli import main
from eksready.clients.terraform.options import Options
from eksready.clock import SystemClock
from eksready.commands.teardown import by_name, inside, network, orphans, sequence
from eksready.commands.teardown.destroy import Destroy
from eksready.commands.teardown.inventory import Inventory
from eksready.commands.teardown.removal import Removal
from eksready.commands.teardown.target import Target
from eksready.errors import EksreadyError, InputError
from eksready.model.access import AwsAccess
from eksready.reports.console import Console
from tests.teardown.scenes import tags

VPC, KEY = "vpc-01234567", "kubernetes.io/cluster/shop"
RUNNING = {"status": "ACTIVE", "createdAt": "Monday", "resourcesVpcConfig": {"vpcId": VPC}}
MINUTE = timedelta(minutes=1)


@pytest.fixture
def target():
    connection = SimpleNamespace(name="shop", aws=MagicMock(), kubernetes=MagicMock(), clock=SystemClock())
    return Target(connection, "arn:aws:eks:us-east-1:123456789012:cluster/shop", VPC)


def inventory_of(target, **found):
    inventory = Inventory(target)
    vars(inventory).update(dict.fromkeys(("interfaces", "groups", "instances", "balancers", "target_groups"), ()))
    vars(inventory).update(found)
    inventory.instances_by_id = lambda _: {each["InstanceId"]: each for each in inventory.instances}
    return inventory


def removed(found):
    return [each.action.target for each in found if isinstance(each, Removal)]


@pytest.mark.parametrize(
    ("addon", "mounted", "kept"),
    [
        ("snapshot-controller", False, True),
        ("kubecost_kubecost", False, True),
        ("coredns", False, True),
        ("aws-ebs-csi-driver", True, True),
        ("aws-ebs-csi-driver", False, False),
        ("aws-mountpoint-s3-csi-driver", False, True),
        ("metrics-server", True, False),
    ],
)
def test_an_addon_that_may_own_data_is_deleted_with_preserve(target, addon, mounted, kept):
    target.connection.kubernetes.read.return_value = (mounted,)
    assert inside.keeps_its_workloads(target, addon) is kept


@pytest.mark.parametrize(
    ("shown", "then", "words"),
    [
        (None, RUNNING, "has been created since"),
        (RUNNING, {**RUNNING, "createdAt": "Tuesday"}, "has been created since"),
        (RUNNING, {**RUNNING, "deletionProtection": True}, "deletion protection"),
    ],
)
def test_consent_is_for_the_cluster_that_was_shown(target, shown, then, words):
    step = MagicMock(return_value=())
    target.describe = MagicMock(return_value=shown)
    teardown = sequence.Teardown(target, Console(print), MINUTE, steps=(step,))
    teardown.show = lambda: [Removal(MagicMock())]
    with pytest.raises(EksreadyError, match=words):
        by_name.run(teardown, lambda: target.describe.configure_mock(return_value=then), dry_run=False)
    step.assert_not_called()


def test_protection_that_is_turned_on_midway_stops_the_next_step(target):
    def first(_):
        target.describe = lambda: {**RUNNING, "deletionProtection": True}
        return ()

    second = MagicMock(return_value=())
    target.describe = lambda: RUNNING
    with pytest.raises(EksreadyError, match="deletion protection"):
        sequence.Teardown(target, Console(print), MINUTE, steps=(first, second)).clear_inside()
    second.assert_not_called()


@pytest.mark.parametrize(("node", "deletions"), [(None, 3), ("owned", 0), ("shared", 0)])
def test_a_cluster_that_is_not_eks_keeps_its_network_too(target, node, deletions):
    def instance(identifier, pairs):
        return {"InstanceId": identifier, "State": {"Name": "running"}, "Tags": tags(**pairs)}

    launched = instance("i-1", {KEY: "owned", "karpenter.sh/nodepool": "default"})
    inventory = inventory_of(
        target,
        instances=[launched, *([instance("i-2", {KEY: node})] if node else [])],
        interfaces=[{"NetworkInterfaceId": "eni-1", "Status": "available", "Description": "aws-K8S-i-1"}],
        groups=[{"GroupId": "sg-1", "GroupName": "k8s-elb-a", "Tags": tags(**{KEY: "owned"})}],
    )
    found = [*orphans.find(inventory), *network.interfaces(inventory, gone=True)]
    assert len(removed([*found, *network.groups(inventory, (), gone=True)])) == deletions


@pytest.mark.parametrize(
    ("state", "goes"), [("healthy", False), ("initial", False), ("unavailable", False), ("unhealthy", True)]
)
def test_a_balancer_that_may_serve_a_successor_is_kept(target, state, goes):
    health = {"Target": {"Id": "10.0.0.9"}, "TargetHealth": {"State": state}}
    target.elbv2.describe_target_health.return_value = {"TargetHealthDescriptions": [health]}
    marks = tags(**{"elbv2.k8s.aws/cluster": "shop", "ingress.k8s.aws/stack": "web"})
    inventory = inventory_of(
        target,
        balancers=[{"LoadBalancerName": "web", "LoadBalancerArn": "arn", "Tags": marks}],
        target_groups=[{"TargetGroupArn": "group", "LoadBalancerArns": ["arn"]}],
    )
    assert removed(orphans.find(inventory)) == ["load balancer web"] * goes


@pytest.mark.parametrize(
    "arguments",
    [
        "teardown shop --yes --vpc --dry-run",
        "teardown shop --yes --vpc vpc-0123456",
        "teardown shop --yes -dry-run",
    ],
)
def test_a_slip_on_the_command_line_starts_nothing(monkeypatch, arguments):
    started = MagicMock(side_effect=AssertionError)
    monkeypatch.setattr(Target, "open", started)
    monkeypatch.setattr("eksready.clients.terraform.program.Terraform.find", started)
    assert (CliRunner().invoke(main, arguments).exit_code, started.called) == (2, False)


def test_destroy_cannot_be_turned_into_an_apply():
    terraform, options = MagicMock(), Options.parse(["-destroy=false", "-auto-approve"], "destroy")
    with pytest.raises(InputError, match="no -destroy"):
        Destroy(terraform, options, AwsAccess(), MINUTE, SystemClock(), Console(print)).run(print, dry_run=False)
    assert not terraform.mock_calls


@pytest.mark.parametrize(("held", "repeated"), [({}, True), ({"token": {"value": "x"}}, False)])
def test_ephemeral_variables_reach_the_apply(held, repeated):
    terraform = MagicMock()
    terraform.interactive.return_value = terraform.start.return_value.__enter__.return_value.poll.return_value = 0
    terraform.show.return_value = {"variables": held, "configuration": {"root_module": {"variables": {"token": {}}}}}
    options = Options.parse(["-var=token=x"], "destroy")
    Destroy(terraform, options, AwsAccess(), MINUTE, SystemClock(), Console(print)).run(print, dry_run=False)
    assert ("-var=token=x" in terraform.start.call_args.args) is repeated


def test_a_state_that_changes_while_it_asks_stops_the_destroy():
    terraform = MagicMock()
    terraform.interactive.return_value = 0
    change = {"address": "aws_vpc.main", "mode": "managed", "type": "aws_vpc", "change": {"actions": ["delete"]}}
    terraform.show.return_value = {"resource_changes": [change]}
    terraform.capture.side_effect = ['{"serial": 1}', '{"serial": 2}']
    destroy = Destroy(terraform, Options(), AwsAccess(), MINUTE, SystemClock(), Console(print))
    with pytest.raises(EksreadyError, match="state has changed"):
        destroy.run(print, dry_run=False)
    terraform.start.assert_not_called()
