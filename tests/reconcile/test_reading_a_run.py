"""What a person sees of a run: in a log, and at a terminal."""

import io
import json
import logging
import re
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import click
import pytest
from click.testing import CliRunner

from eksready.cli import main
from eksready.clients.terraform.events import Progress, totals
from eksready.model.events import Found
from eksready.model.findings import Finding, Severity
from eksready.reconcile import preview
from eksready.reconcile.live_cluster import LiveCluster
from eksready.reconcile.policy import Goal
from eksready.repairs.action import Action
from eksready.reports.console import Console
from eksready.reports.wrapping import wrap, wrap_message
from tests.docs.test_reference import LEAVES
from tests.reconcile.world import SECOND, Switches, World, existing, setting
from tests.support.terminal import Terminal


def rescued(**switches):
    world = World(Switches(**switches))
    world.apply()
    world.console.summarize()
    return world.text


@pytest.mark.parametrize(
    "switches",
    [
        {},
        {"ignores_patched_health": True},
        {"reverts_edits_after": 2, "health_lag": 6},
        {"ignores_patched_health": True, "update_refused_in": ("DEGRADED",)},
        {"reverts_edits_after": 2, "health_lag": 6, "update_refused_in": ("DEGRADED",)},
    ],
)
def test_a_rescue_gives_its_fix_once_and_says_nothing_twice(switches):
    progress, _, summary = rescued(**switches).partition("\nSummary\n")
    assert len(re.findall(r"key\"? ?[:=] \"dedicated\"", progress + summary)) == 1
    assert max(Counter(line for line in progress.splitlines() if not line.startswith(" ")).values()) == 1
    assert "repaired" not in progress
    assert "coredns cannot run on any node" in summary.partition("What eksready changed")[0]


def test_a_fix_that_no_repair_can_make_is_not_held_back():
    world = World(declared=True)
    world.create(interrupts=True, deny=["add-tolerations"])
    assert '"key": "dedicated"' in world.text


def verdicts(text):
    return re.findall(r"^    ([a-z ]+): .* in cluster main: .*\(([a-z-]+)", text.partition("eksready changed")[2], re.M)


def test_repaired_is_said_only_of_what_held():
    assert verdicts(rescued(ignores_patched_health=True)) == [
        ("did not hold", "add-tolerations"),
        ("repaired", "update-addon"),
    ]
    assert verdicts(rescued(ignores_patched_health=True, stays_creating=True)) == [("did not hold", "add-tolerations")]

    world = World()
    world.create()
    world.console.summarize()
    assert verdicts(world.text) == [("not confirmed", "add-tolerations")]
    world.lines.clear()
    world.watcher.act_on(world.watcher.look())
    world.console.summarize()
    assert verdicts(world.text) == [("repaired", "add-tolerations")]


def test_a_patch_that_eks_undoes_after_the_watch_has_not_held():
    world = World(Switches(reverts_edits_after=20))
    world.create()
    world.watcher.act_on(world.watcher.look())
    world.sleep(30 * SECOND)
    world.driver(Goal.HEALTHY).run()
    world.console.summarize()
    assert verdicts(world.text) == [("did not hold", "add-tolerations"), ("repaired", "update-addon")]


def test_a_later_update_does_not_hide_a_change_of_values():
    summary = rescued(health_lag=400, update_limit=100).partition("Summary")[2]
    assert ("keep tolerations in its configuration" in summary, "apply it again" in summary) == (True, True)


def test_an_add_on_that_stays_sick_with_no_cause_is_left_to_the_user_as_an_error():
    world = existing(World(Switches(health_lag=3000), tainted=False))
    (left,) = world.driver(Goal.HEALTHY).run().advice
    world.console.summarize()
    assert (left.severity, "Nothing is left" in world.text) == (Severity.ERROR, False)
    assert "coredns is still UPDATING after 20m" in world.text


def test_the_question_names_what_will_change_and_nothing_else_is_changed():
    world = existing(existing(World(Switches(reverts_edits_after=1))), "metrics-server")
    world.addons["coredns"].patch = [{"operator": "Exists"}]
    driver, asked = world.driver(Goal.HEALTHY, ("coredns", "metrics-server"), deny=["update-addon"]), []
    seen, allowed = driver.look(), driver.policy.allowed
    possible = [preview.possible(seen.cluster, each, allowed) for each in seen.addons]

    driver.policy = replace(driver.policy, consented=preview.ask(asked.append, "main", possible, allowed))
    driver.run()

    assert asked == [
        "In main, eksready will change:\n"
        "  Deployment kube-system/metrics-server: tolerate dedicated=apps:NoSchedule (add-tolerations)"
    ]
    assert {each.addon for each in driver.memory.attempts.made} == {"metrics-server"}


def test_an_action_that_an_interrupt_cuts_short_is_in_the_summary():
    def interrupted(_connection):
        raise KeyboardInterrupt

    world = World()
    cluster = LiveCluster(world.connection, world.console, frozenset())
    with pytest.raises(KeyboardInterrupt), world.console.summarizing_a_failure():
        cluster.execute(Action("recreate-addon", "coredns", "add-on coredns", "delete it", {}, {}, interrupted))
    assert (verdicts(world.text), "not finished" in world.text) == ([("not confirmed", "recreate-addon")], True)


def test_a_provisioners_code_is_not_wrapped(monkeypatch):
    lines, words = [], "word " * 30
    with Terminal() as terminal:
        monkeypatch.setattr(sys, "stdout", terminal.stream)
        for each in (f"terraform_data.a (local-exec): {words}", f'name = "{words}"', f"  {words}", words):
            Console(lines.append).relay(each)
        monkeypatch.undo()
    assert ["\n" in each for each in lines] == [False, False, False, True]


def test_a_change_outside_the_code_is_in_the_summary():
    assert "The configuration of coredns has been changed in EKS" in rescued().partition("What is left for you")[2]


def test_a_long_wait_in_a_log_shows_that_it_goes_on():
    world = World(tainted=False, node_is_ready=False, script=[(70, setting(node_is_ready=True))])
    world.driver(Goal.READY_TO_CREATE).run()
    assert world.text.count("waiting for a node") == 1
    assert [line for line in world.lines if line.startswith("coredns is")] == [
        "coredns is not created yet",
        "coredns is not created yet, 30s",
        "coredns is not created yet, 1m2s",
    ]


@pytest.fixture
def terminal_settings(monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    return monkeypatch


def at_a_terminal():
    world = World(Switches(ignores_patched_health=True))
    with Terminal() as terminal:
        world.console = Console.on(terminal.stream)
        world.apply(("coredns", "metrics-server"), patience=10)
        world.console.summarize()
    return terminal


def test_a_terminal_has_a_live_line_for_each_add_on_and_none_stays(terminal_settings):
    terminal = at_a_terminal()
    drawn = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", terminal.raw)
    assert re.search(r"coredns +DEGRADED  0/2 pods ready  2s  coredns cannot run", drawn)
    assert re.search(r"metrics-server  DEGRADED  2/2 pods ready  9s", drawn)
    screen = terminal.screen()
    assert not [line for line in screen if re.match(r"\S+ +DEGRADED  ", line)]
    assert [line for line in screen if len(line) > 80 and "{" not in line] == []
    assert terminal.raw.rindex("\x1b[?25h") > terminal.raw.rindex("\x1b[?25l"), "the cursor is visible"


def test_in_ci_a_terminal_gets_plain_lines(terminal_settings):
    terminal_settings.setenv("CI", "true")
    raw = at_a_terminal().raw
    assert ("\x1b" in raw, "coredns is DEGRADED, 0/2 pods ready" in raw) == (False, True)


def test_a_log_never_loads_the_terminals_library():
    code = "import sys; from tests.reconcile.world import World; World().apply(); print('rich.live' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_prose_wraps_between_words_and_code_does_not():
    command = "aws eks delete-access-entry --cluster-name prod --principal-arn arn:aws:iam::111122223333:role/ci"
    assert wrap(f"  then run `{command}` for aws-ebs-csi-driver", 40).split("\n") == [
        "  then run",
        f"    `{command}`",
        "    for aws-ebs-csi-driver",
    ]
    assert wrap_message(["Run this:", f"    {command}"], 40) == f"Run this:\n    {command}"
    assert wrap(command, 0) == command


def test_names_cannot_steer_the_terminal():
    lines = []
    console = Console(lines.append)
    console(Found(Finding("rule", Severity.ERROR, "a\x1b[2J", "b\rc")))
    console.summarize({"Heading": ["d\x1b[2J"]})
    assert all(each.isprintable() for each in "\n".join(lines).split("\n"))


def test_terraforms_errors_about_our_own_interrupt_are_left_out_and_others_are_not():
    def diagnostic(summary, address=""):
        about = {"summary": summary, "address": address}
        return json.dumps({"type": "diagnostic", "@message": f"Error: {summary}", "diagnostic": about})

    events = [
        diagnostic("execution halted"),
        diagnostic("waiting for EKS Add-On: context canceled", "aws_eks_addon.dns"),
        diagnostic("Failed to save state"),
        diagnostic("quota", "aws_vpc.main"),
    ]

    def shown(halted):
        progress = Progress(halted=frozenset(halted))
        return [x for x in progress.read(io.BytesIO("\n".join((*events, "")).encode())) if x.startswith("Error")]

    assert shown({"aws_eks_addon.dns"}) == ["Error: Failed to save state", "Error: quota"]
    assert len(shown(())) == 4


def test_totals_count_each_resource_once_over_all_passes():
    first, second = {("create", "a"), ("create", "b")}, {("delete", "b"), ("create", "b"), ("read", "data.c")}
    assert totals(first | second, imported=1) == "1 imported, 2 added, 0 changed, 1 destroyed"


def test_verbose_shows_each_decision(caplog):
    with caplog.at_level(logging.DEBUG, "eksready"):
        existing(World()).driver(Goal.HEALTHY).run()
    assert "make update-addon on add-on coredns; look again in 1s" in caplog.messages[0]
    assert caplog.messages[-1].endswith("the goal is reached")


@pytest.mark.parametrize("name", [each for each in LEAVES if not each.startswith("sandbox")])
def test_help_has_an_example_that_parses(name):
    shown = CliRunner().invoke(main, [name, "--help"], prog_name="eksready").output
    examples = re.findall(rf"^    eksready {name} (.*)$", shown, re.M)
    assert examples
    for each in examples:
        assert isinstance(LEAVES[name].make_context(name, each.split()), click.Context)
