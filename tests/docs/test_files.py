"""Blocks that are files or output, through what reads or writes them."""

import json
import shlex
import shutil
import subprocess

import pytest
import yaml

from eksready.sources import lock
from eksready_sandbox import programs_path
from tests.check.builders import PLANS, addon, cluster, group, plan, run
from tests.check.pipelines import BAD, HASTY, save
from tests.docs import command_lines
from tests.docs.pages import ROOT, blocks, covers, covers_each


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@covers(block="commands.md: not_checked")
def test_the_json_report_is_real(block):
    hasty = plan(cluster(), group(subnet_ids=["subnet-1"]), addon(timeouts={"create": "5m"}))
    assert json.loads(run("check", "-", "--format", "json", stdin=json.dumps(hasty)).stdout) == json.loads(block.text)


@covers(block="commands.md: pinned")
def test_the_lock_file_is_read_and_written_back(block, tmp_path):
    (tmp_path / lock.FILE_NAME).write_text(block.text)
    lock.save(lock.find(tmp_path), tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(block.text)


@covers(block="pull-requests.md: [[suppress]]")
def test_the_suppression_sets_a_finding_aside(block, tmp_path):
    (tmp_path / "eksready.suppressions.toml").write_text(block.text)
    changes = json.loads((PLANS / "ebs-no-identity.json").read_text())
    (driver,) = (each for each in changes["resource_changes"] if each["type"] == "aws_eks_addon")
    driver["address"] = 'module.eks.aws_eks_addon.this["aws-ebs-csi-driver"]'
    report = json.loads(run("check", "-", "--format", "json", stdin=json.dumps(changes)).stdout)
    assert [each["rule"] for each in report["suppressed"]] == ["identity-missing"]


@covers(block="commands.md: --output markdown")
def test_reports_are_written_to_files(block, tmp_path):
    shutil.copy(PLANS / "every-node-tainted.json", tmp_path / "plan.json")
    assert run(*shlex.split(block.text)[1:]).exit_code == 1
    assert (tmp_path / "comment.md").read_text().startswith("<!-- eksready check -->")
    assert json.loads((tmp_path / "eksready.sarif").read_text())["version"] == "2.1.0"


@covers(block="commands.md: to settle")
def test_the_sample_of_what_was_not_checked_is_real(block):
    assert run("check", PLANS / "cluster-elsewhere.json").stdout == block.text


@covers(sample="pull-requests.md: error  addon-unschedulable")
def test_the_sample_of_a_report_is_real(sample):
    assert sample.is_excerpt_of(run("check", PLANS / "every-node-tainted.json").stdout)


@covers(sample="on-call.md: error  addon-stopped")
def test_the_sample_of_a_command_to_paste_is_real(sample):
    snapshot = ROOT / "tests/snapshots/cases/coredns-scaled-to-zero.json.gz"
    assert sample.is_excerpt_of(run("doctor", "--snapshot", snapshot).stdout)


@covers(commands="pull-requests.md: > baseline.json", settings="commands.md: [check]")
def test_a_baseline_and_the_settings_that_name_it(commands, settings):
    save("envs/dev/plan.json", BAD)
    record, use = (shlex.split(each)[1:] for each in commands.lines)
    recorded = run(*record[:-2])
    save(record[-1], recorded.stdout)
    save("envs/prod/plan.json", HASTY)
    assert (recorded.exit_code, run(*use).exit_code) == (0, 0)
    save("eksready.toml", settings.text)
    result = run("check", "envs")
    assert (result.exit_code, "No new errors, 1 warning" in result.stdout) == (1, True)


@pytest.mark.sandbox
@covers_each([each for each in blocks("yaml") if "\njobs:" in each.text])
def test_a_workflow_is_sound(block):
    for job in yaml.safe_load(block.text)["jobs"].values():
        for step in job["steps"]:
            command_lines.check(step.get("run", ""))
    actionlint = shutil.which("actionlint", path=programs_path())
    assert actionlint, "actionlint is not installed: run `eksready sandbox install`"
    done = subprocess.run([actionlint, "-"], input=block.text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
