"""Which code is read for a plan, which is not, and the comments in it."""

import json
import os
import shutil
import time
from contextlib import chdir

import pytest

from eksready.commands.recover.planned import read_planned
from eksready.model.unknown import Unknown
from tests.check.builders import run
from tests.check.source import roots

SECRET = "hunter2-of-the-plan"
MAIN = f"""\
variable "token" {{
  default   = "{SECRET}"
  sensitive = true
}}

locals {{
  addons = {{
    vpc-cni        = {{ before_compute = true }}
    coredns        = {{}}
    metrics-server = {{
      configuration_values = templatefile("metrics.yaml", {{ role = aws_iam_role.ebs.arn }})
    }}
  }}
}}

{roots.call(roots.TAINTED, "addons = local.addons", source="./eks")}{roots.ROLE}
resource "aws_eks_addon" "secret" {{
  cluster_name         = "elsewhere"
  addon_name           = "coredns"
  configuration_values = jsonencode({{
    toleration     = [{{ key = var.token }}, {{ key = sensitive("{SECRET}") }}]
    podAnnotations = {{ role = aws_iam_role.ebs.arn }}
  }})
}}
"""
DNS, METRICS = (f'module.eks.aws_eks_addon.this["{each}"]' for each in ("coredns", "metrics-server"))
PROVED, SUSPECTED = ({DNS: each, METRICS: each} for each in ("error", "warning"))


@pytest.fixture(scope="module")
def planned(module_sandbox, tmp_path_factory):
    folder = tmp_path_factory.mktemp("planned")
    roots.write(folder, {"main.tf": MAIN, "metrics.yaml": "podAnnotations: {role: '${role}'}\n"})
    return roots.plan(module_sandbox(), folder)


@pytest.fixture
def root(planned, tmp_path):
    return shutil.copytree(planned.folder, tmp_path / "root", symlinks=True)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def verdicts(report):
    return {each["subject"]: each["severity"] for each in roots.loud(report) if "module." in each["subject"]}


def download(root):
    """Makes the module one that `terraform init` has fetched."""
    edit(root / "main.tf", '"./eks"', '"example/eks/aws"')
    (root / "eks").rename(root / ".terraform/modules/eks")
    edit(root / ".terraform/modules/modules.json", '"Dir":"eks"', '"Dir":".terraform/modules/eks"')


def test_the_code_turns_a_suspicion_into_an_error(root, tmp_path):
    shutil.copy(root / "plan.json", tmp_path / "elsewhere.json")
    assert verdicts(roots.check(tmp_path, "elsewhere.json")) == SUSPECTED
    assert verdicts(roots.check(tmp_path, "root/plan.json")) == PROVED
    assert verdicts(roots.check(root, "../elsewhere.json")) == PROVED
    report = roots.check(tmp_path, "elsewhere.json", "--source", "root")
    assert verdicts(report) == PROVED
    assert report["findings"][0]["location"] == {"path": "root/main.tf", "line": 9}


def test_without_code_the_fix_is_still_for_the_modules_input(root):
    (root / "main.tf").unlink()
    fix = roots.check(root)["findings"][0]["fix"]
    assert "Merge this into the call of module.eks" in fix
    assert "addons = {\n  coredns = {\n    configuration_values = jsonencode({" in fix


def test_a_binary_plan_has_its_own_code(root, planned, monkeypatch):
    edit(root / "main.tf", "coredns        = {}", "")
    for name, value in {**planned.env, **planned.attaching()}.items():
        monkeypatch.setenv(name, value)
    report = roots.check(root, "tfplan")
    assert (verdicts(report), roots.unused(report)) == (PROVED, [])
    # It has no copy of a template, so one that has changed since tells nothing.
    (root / "metrics.yaml").write_text("podAnnotations: {role: '${role}'}\ntolerations: [{operator: Exists}]\n")
    os.utime(root / "metrics.yaml", (time.time() + 5,) * 2)
    assert verdicts(roots.check(root, "tfplan")) == {DNS: "error", METRICS: "warning"}


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (
            "coredns        = {}",
            'coredns = { configuration_values = jsonencode({ tolerations = [{ operator = "Exists" }] }) }',
            "configuration_values",
        ),
        ("coredns        = {}", "coredns = { before_compute = true }", "other instances"),
        ("coredns        = {}", "coredns = {}\nkube-proxy = {}", "other instances"),
        ('dedicated = "apps"', 'dedicated = "other"', "groups at main.tf:19"),
        ("addons = local.addons", "addons = local.others", "addons at main.tf:20"),
        ('"aws_iam_role" "ebs"', '"aws_iam_role" "other"', "aws_iam_role.ebs is only in the plan"),
        ("locals {", "<<<<<<< HEAD\nlocals {", "is not valid HCL"),
    ],
)
def test_code_that_has_changed_since_the_plan_is_not_used(root, old, new, reason):
    edit(root / "main.tf", old, new)
    report = roots.check(root)
    assert verdicts(report) == SUSPECTED
    assert [reason in each for each in roots.unused(report)] == [True]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"  ", b"\t").rstrip(),
        lambda text: text + "# caf\xe9\n".encode("latin-1"),
    ],
)
def test_it_is_read_however_it_was_saved(root, saved):
    (root / "main.tf").write_bytes(saved((root / "main.tf").read_bytes()))
    report = roots.check(root)
    assert (verdicts(report), report["findings"][0]["location"]["line"]) == (PROVED, 9)


def test_an_override_file_counts(root):
    edit(root / "main.tf", "addons = local.addons", "addons = null")
    (root / "a_override.tf").write_text('module "eks" {\n  addons = local.addons\n}\n')
    assert verdicts(roots.check(root)) == PROVED


def test_a_file_past_the_limit_is_refused(root):
    (root / "large.tf").write_bytes(b"#" * (16 * 2**20 + 1))
    assert "large.tf is over the limit of 16 MiB" in roots.unused(roots.check(root))[0]


def test_a_downloaded_module_is_read_and_has_no_say(root):
    download(root)
    edit(
        root / ".terraform/modules/eks/main.tf",
        "  depends_on",
        "  # eksready:ignore addon-unschedulable: ours\n  depends_on",
    )
    report = roots.check(root)
    assert verdicts(report) == PROVED
    assert {each["path"] for x in report["findings"] for each in (x["location"], *x.get("edits", ()))} == {"main.tf"}


def test_a_module_that_is_not_installed_is_named(root):
    download(root)
    shutil.rmtree(root / ".terraform")
    report = roots.check(root)
    # The root's local shows that CoreDNS has no values. Only the module's code would show its cluster.
    assert next(x for x in report["findings"] if x["subject"] == DNS)["message"].startswith("coredns cannot run")
    assert "run `terraform init`" in roots.unused(report)[0]


def test_terragrunts_copy_leads_back_to_the_unit(root, tmp_path):
    unit = tmp_path / "live/prod"
    shutil.copytree(root, unit / ".terragrunt-cache/a/b", symlinks=True, ignore=shutil.ignore_patterns("tfplan"))
    shutil.copy(root / "main.tf", unit)
    finding = roots.check(tmp_path, "live")["findings"][0]
    assert finding["severity"] == "error"
    assert {finding["location"]["path"], finding["edits"][0]["path"]} == {"live/prod/main.tf"}


@pytest.mark.parametrize("format", ["text", "json", "markdown", "sarif", "junit"])
def test_a_sensitive_value_stays_out_of_the_report(root, format):
    with chdir(root):
        said = run("check", "plan.json", "--format", format).output
    assert "aws_eks_addon.secret" in said and SECRET not in said


COMMENT = "eksready:ignore addon-unschedulable: it runs on nodes of another stack"


@pytest.mark.parametrize(
    ("old", "new", "ignored"),
    [
        ("    coredns ", f"    # {COMMENT}\n    # More words.\n\n    coredns ", {DNS}),
        ("coredns        = {}", f"coredns = {{}} // {COMMENT}", {DNS}),
        ("      configuration_values", f"      /* {COMMENT} */\n      configuration_values", {METRICS}),
        ('module "eks"', f'# {COMMENT}\nmodule "eks"', {DNS, METRICS}),
        ("  source =", f"  #{COMMENT.replace('ignore ', 'ignore=no-compute,')}\n  source =", {DNS, METRICS}),
        ("    vpc-cni ", f"    # {COMMENT}\n    vpc-cni ", set()),
        ("    coredns ", "    # eksready:ignore no-compute: another rule\n    coredns ", set()),
        ("  addons = {", f'  text = "# {COMMENT}"\n  addons = {{', set()),
    ],
)
def test_a_comment_ignores_what_it_stands_by(root, old, new, ignored):
    edit(root / "main.tf", old, new)
    report = roots.check(root)
    assert verdicts(report).keys() == {DNS, METRICS} - ignored
    assert {x["subject"]: x["reason"] for x in report.get("suppressed", ())} == dict.fromkeys(
        ignored, "it runs on nodes of another stack"
    )


@pytest.mark.parametrize(
    ("comment", "message"),
    [
        ("# eksready:ignore addon-unschedulable", "main.tf:1: the ignore comment has no reason"),
        ("# eksready:ignore addon-unschedulable:", "main.tf:1: the ignore comment has no reason"),
        ("# eksready:ignore", "main.tf:1: the ignore comment has no rule"),
        ("# eksready:ignore addon-unschedulabel: why", "Did you mean addon-unschedulable?"),
    ],
)
def test_a_comment_that_is_not_complete_is_refused(root, comment, message):
    edit(root / "main.tf", "variable", f"{comment}\nvariable")
    with chdir(root):
        result = run("check", "plan.json")
    assert result.exit_code == 2 and message in result.output


def test_the_review_before_an_apply_reads_the_code_and_its_repairs_do_not(root):
    edit(root / "main.tf", "    coredns ", f"    # {COMMENT}\n    coredns ")
    planned = read_planned(json.loads((root / "plan.json").read_text()), root)
    assert {DNS, METRICS} & {each.subject for each in planned.review.errors} == {METRICS}
    assert isinstance(planned.addons[METRICS].model.spec.configuration, Unknown)
