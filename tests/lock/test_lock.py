"""Recording a lock, and checking against it offline."""

import subprocess
import sys
from dataclasses import replace

import pytest

from eksready import rules
from eksready.errors import InputError
from eksready.model.addons import Addon, AddonSpec
from eksready.model.cluster import Cluster, ClusterSpec, Dialect
from eksready.model.offers import Offer
from eksready.reports.fixes import render as render_fix
from eksready.sources import lock
from tests.check.builders import PLANS, addon, cluster, group, raised, report_of
from tests.support.models import changed

OLD, NEW = "v1.9.3-eksbuild.9", "v1.12.4-eksbuild.1"
SCHEMA = {"additionalProperties": False, "properties": {"replicaCount": {"type": "integer"}}}
LOCK = lock.Lock(
    {"coredns": Offer({OLD: ("1.27",), NEW: ("1.33", "1.34")}, {"1.34": NEW}, {NEW: SCHEMA})},
    {"coredns": {"1.34": NEW}},
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_lock_survives_being_saved(tmp_path, encoding):
    path = tmp_path / lock.FILE_NAME
    lock.save(LOCK, path)
    path.write_text(path.read_text(), encoding, newline="\r\n")
    assert lock.find(tmp_path) == LOCK
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        ("{\n<<<<<<< HEAD\n", "merge conflict"),
        ('{"schema_version": 2}', "Upgrade"),
        ('{"schema_version": 1, "addons": {"coredns": {}}}', "coredns, Object missing required field `versions`"),
        ('{"schema_version": 1, "addons": {"coredns": {"pinned": {"1.34": 1}}}}', r"coredns, .*`int` - at `\$.pinned"),
        ('{"schema_version": 0, "addons": {}}', "schema_version must be the number 1"),
        ('{"schema_version": 1, "addons": []}', r"Expected `object`, got `array` - at `\$.addons`"),
    ],
)
def test_a_bad_lock_is_refused(tmp_path, text, words):
    (tmp_path / lock.FILE_NAME).write_text(text)
    with pytest.raises(InputError, match=words):
        lock.find(tmp_path)


def test_a_version_that_a_tool_wrote_as_a_float_is_read(tmp_path):
    (tmp_path / lock.FILE_NAME).write_text('{"schema_version": 1.0, "addons": {}}')
    assert lock.find(tmp_path) == lock.Lock()


def test_an_unsupported_version_is_an_error_with_a_working_one_as_its_fix():
    (finding,) = report_of(cluster(), group(), addon(addon_version=OLD), lock=LOCK).errors
    assert render_fix(finding.fix).endswith(f'addon_version = "{NEW}"')


def test_a_version_newer_than_the_lock_is_only_a_warning():
    report = report_of(cluster(), group(), addon(addon_version="v1.99.0-eksbuild.1"), lock=LOCK)
    assert raised(report) == {"warning version-unsupported"}


def test_synth_validates_against_the_schema_without_quoting_values():
    coredns = Addon(
        "coredns",
        "a",
        spec=AddonSpec(
            version=LOCK.pinned("coredns", "1.34"), configuration={"replicaCount": "hunter2", "replicaCont": 1}
        ),
    )
    model = Cluster(
        "c", "c", Dialect.PYTHON, spec=ClusterSpec(version="1.34"), addons=(coredns,), unseen_compute="made elsewhere"
    )
    (finding,) = rules.evaluate(LOCK.applied_to(model)).findings
    assert finding.evidence == ("replicaCont: no such key; try replicaCount", "replicaCount: must be of type integer")
    assert not rules.evaluate(LOCK.applied_to(replace(model, addons=(changed(coredns, configuration={}),)))).findings


def test_lock_records_from_eks_and_keeps_its_pins(sandbox, tmp_path):
    env, path = sandbox().env, tmp_path / lock.FILE_NAME

    def run(*arguments):
        command = [sys.executable, "-m", "eksready", "lock", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)

    assert run(PLANS / "soft-taint.json").returncode == 0
    offer = lock.load(path).offers["coredns"]
    default = offer.defaults["1.34"]
    assert lock.load(path).pinned("coredns", "1.34") == default
    assert "properties" in offer.schemas[default]

    other = next(each for each in offer.supported("1.34") if each != default)
    run("--addon", f"coredns={other}")
    pinned = path.read_bytes()
    assert lock.load(path).pinned("coredns", "1.34") == other
    assert (run().returncode, path.read_bytes()) == (0, pinned)
    assert (run("--addon", "no-such-thing").returncode, path.read_bytes()) == (2, pinned)
    assert f"{default} (was {other})" in run("--upgrade").stdout
