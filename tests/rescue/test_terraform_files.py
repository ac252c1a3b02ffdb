"""Options, states and plans, without running Terraform."""

import io
import json

import pytest

from eksready.clients.terraform.events import Progress
from eksready.clients.terraform.options import Options
from eksready.errors import InputError
from eksready.sources.terraform import approval, state


def test_options_go_to_the_command_that_takes_them():
    options = Options.parse(["-chdir", "a b", "-var", "x=$(y) -z", "--auto-approve", "-parallelism=2", "-lock=false"])
    assert (str(options.folder), options.auto_approve) == ("a b", True)
    assert options.for_plan() == ["-var=x=$(y) -z", "-parallelism=2", "-lock=false"]
    assert (options.for_apply(), options.for_untaint()) == (["-parallelism=2", "-lock=false"], ["-lock=false"])
    assert not Options.parse(["-auto-approve=false"]).auto_approve


@pytest.mark.parametrize("arguments", [["-var"], ["-json"], ["-state=x"], ["-out", "x"]])
def test_options_that_cannot_work_are_refused(arguments):
    with pytest.raises(InputError, match=arguments[0].partition("=")[0]):
        Options.parse(arguments)


def test_a_tainted_add_on_gets_its_account_from_its_provider():
    def resource(kind, provider, **instance):
        return {"mode": "managed", "module": "module.m[0]", "type": kind, "name": "x", "provider": provider} | {
            "instances": [instance]
        }

    addon = {"addon_name": "coredns", "cluster_name": "c", "arn": None, "region": "eu-west-1"}
    resources = [
        resource("aws_eks_addon", "aws.prod", status="tainted", index_key="a", attributes=addon),
        resource("aws_iam_role", "aws.prod", attributes={"arn": "arn:aws:iam::111122223333:role/r"}),
        resource("aws_iam_role", "aws.dev", attributes={"arn": "arn:aws:iam::999999999999:role/r"}),
        resource("terraform_data", "terraform", attributes={"input": {"value": "text", "type": "string"}}),
    ]
    (found,) = state.parse(json.dumps({"resources": resources})).addons
    assert (found.address, found.tainted) == ('module.m[0].aws_eks_addon.x["a"]', True)
    assert found.cluster == state.ClusterRef("c", "eu-west-1", "111122223333")
    assert state.parse("").addons == ()


def plan(actions, after=None, unknown=None, address="a.b"):
    change = {"actions": actions.split(), "after": after, "after_unknown": unknown or {}}
    return {"resource_changes": [{"address": address, "type": "a", "change": change}]}


@pytest.mark.parametrize(
    ("approved", "new", "within"),
    [
        (plan("create", {"x": 1}), plan("create", {"x": 1}), True),
        (plan("create", {"x": 1}), plan("no-op", {"x": 2}), True),
        (plan("create", {}, {"x": True}), plan("create", {"x": 2}), True),
        (plan("delete create", {"x": 1}), plan("create", {"x": 1}), True),
        (
            plan("create", {"x": [{"k": 1}, {"k": 2}]}, {"x": [{"v": True}, {}]}),
            plan("create", {"x": [{"k": 2}, {"k": 1, "v": 5}]}),
            True,
        ),
        (plan("create", {"x": 1}), plan("create", {"x": 2}), False),
        (plan("create", {"x": 1}), plan("create", {}, {"x": True}), False),
        (plan("create", {"x": None}), plan("create", {}, {"x": True}), False),
        (plan("create", {"x": [1, 2]}), plan("create", {"x": [2, 1]}), False),
        (plan("create", {"x": [1, None]}, {"x": [False, True]}), plan("create", {"x": [3, 2]}), False),
        (plan("create", {"x": 1}), plan("delete create", {"x": 1}), False),
        (plan("no-op", {"x": 1}), plan("update", {"x": 1}), False),
        (plan("create", {"x": 1}), plan("delete", address="a.c"), False),
    ],
)
def test_a_new_plan_must_be_within_the_approved_one(approved, new, within):
    assert (list(approval.excess(approved, new, done=())) == []) is within


def test_what_is_done_is_not_approved_a_second_time():
    replacement = plan("delete create", {"x": 1})
    assert list(approval.excess(replacement, replacement, done={"a.b"})) == ["a.b: delete and create again"]


def test_the_old_object_of_an_approved_replacement_may_still_be_deleted():
    leftover = plan("delete")
    leftover["resource_changes"][0]["deposed"] = "0a1b2c3d"
    assert list(approval.excess(plan("create delete", {"x": 1}), leftover, done={"a.b"})) == []
    assert list(approval.excess(plan("update", {"x": 1}), leftover, done={"a.b"})) != []


def with_action(times=1, event="BeforeCreate", **values):
    trigger = {"triggering_resource_address": "a.b", "action_trigger_event": event}
    run = {"address": "action.x.tell", "config_values": values, "lifecycle_action_trigger": trigger}
    return plan("create") | {"action_invocations": [run] * times}


@pytest.mark.parametrize(
    ("approved", "new", "words"),
    [
        (with_action(), with_action(), None),
        (plan("create"), with_action(), "was not in the approved plan"),
        (with_action(), with_action(event="AfterUpdate"), "was not in the approved plan"),
        (with_action(), with_action(times=2), "was not in the approved plan"),
        (with_action(to="dev"), with_action(to="prod"), "differs"),
    ],
)
def test_a_new_action_goes_beyond_the_approval(approved, new, words):
    assert [words in each for each in approval.excess(approved, new, done=())] == ([True] if words else [])


def test_an_action_is_waited_for_and_never_runs_twice():
    def event(kind):
        trigger = {"resource": {"addr": "a.b"}, "trigger_event": "BeforeCreate"}
        line = {"type": kind, "hook": {"action": {"addr": "action.x.tell"}, "lifecycle": trigger}}
        list(progress.read(io.BytesIO(json.dumps(line).encode() + b"\n")))
        return len(progress.running)

    progress = Progress()
    assert [event("action_start"), event("action_complete")] == [1, 0]
    (beyond,) = approval.excess(with_action(), with_action(), done=progress.invoked)
    assert beyond == "action.x.tell (BeforeCreate of a.b): this action would run again"


def test_the_state_shows_which_values_are_sensitive_and_a_region_beats_none():
    marks = [[{"type": "get_attr", "value": "configuration_values"}]]
    instances = {
        "aws_eks_addon": {"attributes": {"addon_name": "x", "cluster_name": "c"}, "sensitive_attributes": marks},
        "aws_vpc": {"attributes": {"arn": "arn:aws:ec2:eu-west-1:111122223333:vpc/v"}},
        "aws_iam_role": {"attributes": {"arn": "arn:aws:iam::111122223333:role/r"}},
    }
    resources = [
        {"mode": "managed", "type": kind, "name": "x", "provider": "aws", "instances": [each]}
        for kind, each in instances.items()
    ]
    (found,) = state.parse(json.dumps({"resources": resources})).addons
    assert (found.secret, found.cluster.region) == (True, "eu-west-1")
