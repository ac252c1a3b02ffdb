"""The releases that `eksready apply` leaves to Terraform, since it has no proof that the plan is wrong."""

import json
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from eksready.clients.kubernetes import KubernetesError
from eksready.commands.apply.releases import Releases
from eksready.commands.recover import releases as recovering
from eksready.commands.recover.planned import Planned, read_planned
from eksready.errors import EksreadyError
from eksready.model.changes import Change, PlannedAction
from eksready.model.findings import Link, Report
from eksready.sources.terraform.helm_providers import Target
from eksready.sources.terraform.state import State
from tests.check import builders
from tests.rescue.test_release_verdicts import ERROR, MODEL, PLANNED, TAINTED, record, status

REPLACED = Change(PlannedAction.REPLACE, tainted=True)
DEPLOYED = replace(TAINTED, tainted=False, status="deployed")


@pytest.fixture
def begin(monkeypatch):
    """Takes one release as far as Terraform's apply. Returns whether it was to be kept, and whether the plan stands."""

    def run(change, stored, seen, *others):
        def with_records(*_):
            if isinstance(seen, Exception):
                raise seen
            return [replace(MODEL, status=seen)]

        monkeypatch.setattr(recovering, "with_records", with_records)
        monkeypatch.setattr(recovering.release_record, "read", lambda *_: record())
        monkeypatch.setattr(recovering.ReleaseRecovery, "take", lambda *_: None)
        recovery = MagicMock(options=SimpleNamespace(replaces=lambda _: False, for_untaint=list))
        recovery.state.return_value = State((), (), {}, (), releases=(stored,))
        changes = [{"address": f"{each}.x", "type": each, "change": {"actions": ["create"]}} for each in others]
        release = replace(PLANNED, change=change, target=Target(name="main"))
        planned = Planned({"resource_changes": changes}, Report((), ()), {}, releases={release.address: release})
        releases = Releases(recovery)
        return bool(releases.to_keep(planned)), releases.before(planned)

    return run


LEFT = {
    "no answer": (REPLACED, TAINTED, KubernetesError("refused")),
    "no Secrets": (REPLACED, TAINTED, replace(status(1), unrecorded="forbidden")),
    "in another cluster": (REPLACED, TAINTED, None),
    "tainted by hand": (REPLACED, replace(TAINTED, status="deployed"), replace(status(1), phase="deployed")),
    "locked, with -replace": (Change(PlannedAction.REPLACE), DEPLOYED, replace(status(1), phase="pending-upgrade")),
    "gone, and no Secrets": (Change(PlannedAction.CREATE), DEPLOYED, replace(status(1), unrecorded="forbidden")),
}


@pytest.mark.parametrize("case", LEFT.values(), ids=LEFT)
def test_the_plan_stands_and_no_keeping_is_promised(begin, case):
    assert begin(*case) == (False, True)


@pytest.mark.parametrize(
    ("link", "others", "is_kept"),
    [
        (Link.HEALTH, ["aws_db_instance"], True),
        (Link.HEALTH, [], False),
        (Link.PLACEMENT, ["aws_db_instance"], False),
        (Link.PLACEMENT, ["aws_eks_node_group"], True),
    ],
)
def test_any_change_may_cure_pods_that_have_a_node(begin, monkeypatch, link, others, is_kept):
    monkeypatch.setattr(recovering, "health_of", lambda *_: (status(0), (replace(ERROR, link=link),)))
    if is_kept:
        assert begin(REPLACED, TAINTED, status(0), *others) == (True, False)
    else:
        with pytest.raises(EksreadyError, match="Stopped before applying"):
            begin(REPLACED, TAINTED, status(0), *others)


@pytest.mark.parametrize(
    ("written", "ignored"),
    [("all", ("values",)), ("[values[0], set]", ("values",)), ('["values"]', ("values",)), ("[set, timeout]", ())],
)
@pytest.mark.parametrize("file", ["main.tf", "main.tf.json"])
def test_the_values_that_an_upgrade_would_ignore(tmp_path, file, written, ignored):
    given = {"name": "web", "chart": "app", "values": ["a: 1"]}
    lines = "".join(f"{name} = {json.dumps(value)}\n" for name, value in given.items())
    code = f'resource "helm_release" "web" {{\n{lines}lifecycle {{\nignore_changes = {written}\n}}\n}}'
    if file.endswith("json"):
        names = "all" if written == "all" else written[1:-1].replace('"', "").split(", ")
        code = json.dumps({"resource": {"helm_release": {"web": given | {"lifecycle": {"ignore_changes": names}}}}})
    (tmp_path / file).write_text(code)
    document = builders.plan(builders.resource(MODEL.address, **given))
    assert read_planned(document, tmp_path).releases[MODEL.address].ignored == ignored


def test_ignored_values_are_read_from_a_partial_plan_that_is_not_marked(tmp_path):
    (tmp_path / "main.tf").write_text(
        'resource "helm_release" "web" {\nname = "web"\nvalues = ["a: 1"]\nlifecycle {\nignore_changes = all\n}\n}\n'
        'resource "aws_eks_addon" "each" {\nfor_each = toset(["coredns", "adot"])\naddon_name = each.key\n}\n'
    )
    instance = {"address": 'aws_eks_addon.each["coredns"]', "index": "coredns"}
    targeted = builders.resource("aws_eks_addon.each", entry=instance, addon_name="coredns")
    targeted[1].update(expressions={"addon_name": {"references": ["each.key"]}}, for_each_expression={})
    document = builders.plan(builders.resource(MODEL.address, name="web", values=["a: 1"]), targeted)
    assert read_planned(document, tmp_path).releases[MODEL.address].ignored == ("values",)
