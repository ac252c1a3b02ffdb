"""What becomes of a tainted add-on: healed, untainted for a cure in the plan, replaced, or left for the user."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from eksready.clients.terraform.events import Progress
from eksready.clients.terraform.program import TerraformError
from eksready.commands.apply import gate
from eksready.commands.apply.passes import Apply
from eksready.commands.apply.supervision import Supervisor
from eksready.commands.recover import cures
from eksready.commands.recover.planned import read_planned
from eksready.commands.recover.recovery import Recovery
from eksready.commands.repair_options import RepairOptions
from eksready.errors import EksreadyError
from eksready.model.access import AwsAccess
from eksready.model.findings import Finding, Severity
from eksready.model.unknown import Unknown
from eksready.reconcile import advice
from eksready.reconcile.policy import Goal, Policy
from eksready.reports.console import Console
from eksready.sources.terraform.state import ClusterRef, StoredAddon
from tests.check.builders import ADDON, CLUSTER, TAINTED, UNKNOWN, addon, cluster, group, plan
from tests.support.models import APPS, NOW, changed, live, node, pending

FROM_A_LOCAL = {"refers": {"configuration_values": "local.values"}}
FIX = {"tolerations": [{"key": "dedicated", "operator": "Exists"}]}
IDENTITY = {"pod_identity_association": [{"service_account": "aws-node", "role_arn": "arn:aws:iam::1:role/r"}]}


def planned_addon(*resources):
    return read_planned(plan(*resources), Path("/nowhere")).addons[ADDON]


@pytest.mark.parametrize(
    ("written", "in_the_state", "declared"),
    [(FROM_A_LOCAL, False, False), (FROM_A_LOCAL, True, True), ({"values": FIX}, False, True), ({}, True, False)],
)
def test_the_state_settles_only_what_the_plan_left_open(written, in_the_state, declared):
    recovery = Recovery(None, None, None, {ADDON: planned_addon(cluster(), group(), addon(**written))})
    stored = StoredAddon(ADDON, "coredns", None, tainted=True, has_values=in_the_state, preserve=False, secret=False)
    assert recovery.as_declared(stored).spec.declared is declared


@pytest.mark.parametrize(
    ("written", "before", "updates"),
    [
        ({"values": FIX}, {"configuration_values": ""}, {"configuration_values"}),
        ({"values": FIX}, {}, set()),
        ({**FROM_A_LOCAL, "addon_version": UNKNOWN}, {"addon_version": "v1.0.0"}, set()),
        ({"service_account_role_arn": UNKNOWN}, {}, {"service_account_role_arn"}),
        (IDENTITY, {"pod_identity_association": []}, {"pod_identity_association"}),
    ],
)
def test_what_an_update_in_place_would_send(written, before, updates):
    assert planned_addon(addon(before=before, **written, **TAINTED)).updates == updates


VALUES, VERSION = {"configuration_values"}, {"addon_version"}


@pytest.mark.parametrize(
    ("status", "values", "updates", "nodes_to_be", "cured"),
    [
        ("DEGRADED", FIX, VALUES, [node(APPS)], True),
        ("CREATE_FAILED", FIX, VALUES, [node(APPS)], True),
        ("DEGRADED", {}, set(), [node(APPS), node(group="system")], True),
        ("CREATING", {}, set(), [node()], True),
        ("CREATING", FIX, VALUES, [node(APPS)], False),
        ("DEGRADED", {"replicaCount": 1}, VALUES, [node(APPS)], False),
        ("DEGRADED", {}, VERSION, [node(APPS)], False),
        ("DEGRADED", {}, set(), [node(APPS)], False),
    ],
)
def test_a_cure_is_a_change_after_which_the_pods_can_run(status, values, updates, nodes_to_be, cured):
    coredns = changed(pending(status=status), applied=False, configuration=values)
    now, to_be = live(node(APPS), addons=(coredns,)), live(*nodes_to_be, addons=(coredns,))
    assert cures.is_cured(now, to_be, coredns, frozenset(updates)) is cured


def test_a_new_version_does_not_cure_what_has_no_known_cause():
    coredns = changed(pending(status="CREATE_FAILED"), applied=False)
    now = live(node(), addons=(coredns,))
    assert not cures.is_cured(now, now, coredns, frozenset(VERSION))


@pytest.mark.parametrize(
    ("name", "written", "cause", "refusal"),
    [
        ("coredns", {}, "", "delete the workloads"),
        ("coredns", {"preserve": True}, "", ""),
        ("coredns", {"preserve": True}, "repair-ignored", "fail as it did before"),
        ("vpc-cni", {"preserve": True, **IDENTITY}, "", "Pod Identity association"),
        ("metrics-server", {}, "repair-exhausted", ""),
        ("a-vendors_operator", {}, "", "could delete data"),
        *((x, {}, "", "could delete data") for x in ("aws-ebs-csi-driver", "aws-fsx-csi-driver", "cert-manager")),
        ("snapshot-controller", {"preserve": True}, "", "risk to its data"),
    ],
)
def test_one_that_stays_tainted_is_replaced_only_if_that_is_harmless_and_may_help(name, written, cause, refusal):
    link = advice.patch_ignored(live(), pending()).link if cause == "repair-ignored" else None
    arguments = (
        [planned_addon(addon(name, **written, **TAINTED))],
        [Finding(cause, Severity.ERROR, ADDON, "", link=link)],
        "tofu",
    )
    if refusal:
        with pytest.raises(EksreadyError, match=refusal):
            gate.require_replaceable(*arguments)
    else:
        assert gate.require_replaceable(*arguments) is None


STATE = """{"resources": [{"mode": "managed", "type": "aws_eks_cluster", "name": "main", "provider": "aws", "instances":
[{"attributes": {"name": "main", "arn": "arn:aws:eks:eu-west-1:111122223333:cluster/main"}}]}]}"""


@pytest.mark.parametrize(
    ("provider", "profile", "state", "expected"),
    [
        (AwsAccess(), "", "", ClusterRef("main", "", "")),
        (Unknown("computed"), "", STATE, ClusterRef("main", "eu-west-1", "111122223333")),
        (AwsAccess(), "dev", STATE, ClusterRef("main", "eu-west-1", "111122223333")),
        (Unknown("computed"), "", "", None),
    ],
)
def test_the_watcher_goes_only_where_terraform_went(provider, profile, state, expected):
    coredns = planned_addon(cluster(), group(), addon())
    coredns = replace(coredns, home=replace(coredns.home, access=provider))
    terraform = SimpleNamespace(capture=lambda *_: state)
    supervisor = Supervisor(RepairOptions(Console(print), AwsAccess(profile=profile)), terraform, None, print)
    progress = Progress(completed={CLUSTER: "main"})
    if expected:
        assert supervisor.cluster_of(coredns, progress) == expected
    else:
        with pytest.raises(EksreadyError, match="--profile or --role-arn"):
            supervisor.cluster_of(coredns, progress)


def test_the_watcher_waits_until_the_state_shows_a_computed_region():
    planned = read_planned(plan(cluster(), group(), addon()), Path("/nowhere"))
    coredns = replace(planned.addons[ADDON], home=replace(planned.addons[ADDON].home, region=Unknown("computed")))
    repairs = MagicMock(access=AwsAccess(profile="prod"))
    terraform = MagicMock(**{"capture.side_effect": ["", TerraformError("the backend is busy"), STATE]})
    supervisor = Supervisor(repairs, terraform, replace(planned, addons={ADDON: coredns}), print)
    repairs.open.return_value.driver.return_value.policy = Policy(Goal.TERRAFORM_DONE)
    for _ in range(3):
        supervisor._watch(Progress(running={ADDON: "create"}), NOW)
    assert [each.args[0] for each in repairs.open.call_args_list] == [ClusterRef("main", "eu-west-1", "111122223333")]


@pytest.mark.parametrize(("profile", "tried"), [("", 1), ("prod", 0)])
def test_credentials_that_are_a_guess_are_tried_before_the_apply(profile, tried):
    document = plan(cluster(actions=("no-op",), arn=live().arn), addon())
    document["configuration"]["provider_config"] = {"aws": {"expressions": {"profile": {"references": ["local.p"]}}}}
    repairs = MagicMock(access=AwsAccess(profile=profile))
    Apply(repairs, None, None, print, print)._require_access(read_planned(document, Path("/nowhere")))
    assert (repairs.open.call_count, repairs.console.say.call_count) == (tried, tried)
