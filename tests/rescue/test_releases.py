"""`eksready apply` and `eksready recover` on Helm releases, through the real provider in both of its versions."""

import json
import re
import shutil
import stat
import time

import psutil
import pytest

from tests.sandbox.driver import descendants_of, eventually
from tests.support import hcl, helm
from tests.support.app import App
from tests.support.hcl import Folder, findings, read_until

APPLY = ("apply", "-auto-approve")
TOLERATING = {"tolerations": [{"key": "dedicated", "operator": "Exists"}]}
SECRET, TAG = "planted-hunter2", "planted-tag"
BOTH = pytest.mark.parametrize("major", [2, 3])


def sensitive(major):
    """One secret that the chart puts into a Secret, and one that shows in its pods."""
    pairs = {"secret": SECRET, "image.tag": TAG}.items()
    entries = [f'{{\n name = "{name}"\n value = "{value}"\n}}' for name, value in pairs]
    return f"set_sensitive = [{', '.join(entries)}]" if major == 3 else "\n".join(f"set_sensitive {x}" for x in entries)


def from_a_data_source(major):
    """The Helm provider as most roots set it up."""
    equals = "=" if major == 3 else ""
    required = f'helm = {{ source = "hashicorp/helm", version = "{helm.PROVIDER_VERSIONS[major]}" }}'
    return (
        hcl.PROVIDER.replace("required_providers {", f"required_providers {{\n{required}")
        + f"""
data "aws_eks_cluster" "main" {{ name = "main" }}
data "aws_eks_cluster_auth" "main" {{ name = "main" }}
provider "helm" {{
  kubernetes {equals} {{
    host                   = data.aws_eks_cluster.main.endpoint
    cluster_ca_certificate = base64decode(data.aws_eks_cluster.main.certificate_authority[0].data)
    token                  = data.aws_eks_cluster_auth.main.token
  }}
}}
"""
    )


class Root(Folder):
    """One release, with nothing but a kubeconfig to show its cluster."""

    def __init__(self, cluster, path, name, major, program="terraform", **release):
        path.mkdir(exist_ok=True)
        self.cluster, self.name, self.major, self.release = cluster, name, major, {"timeout": 2, **release}
        super().__init__(cluster.box, path, self._code(), program)

    def _code(self):
        return helm.provider(self.cluster.box, "main", self.major) + helm.release(self.name, **self.release)

    def rewrite(self, **changes):
        self.release |= changes
        (self.path / "main.tf").write_text(self._code())

    def fail(self):
        assert "context deadline exceeded" in self.terraform.apply(check=False).text

    def revisions(self):
        return helm.revisions(self.box, "main", self.name)

    def uid(self):
        selector = f"--selector=app.kubernetes.io/instance={self.name}"
        return self.cluster.kubectl("get", "deployments", selector, "-o", "jsonpath={.items[0].metadata.uid}")

    def assert_upgraded_in_place(self, uid, revisions=("superseded", "deployed")):
        assert (self.uid(), self.revisions()) == (uid, list(revisions))
        self.assert_settled()

    def assert_nothing_leaks(self, *outputs):
        kept = [x.read_text() for x in self.state_home.rglob("*") if x.is_file() and x.parent.name != "backups"]
        assert [each for each in (SECRET, TAG) if each in "".join((*outputs, *kept))] == []


@pytest.fixture
def cluster(tainted_cluster):
    yield tainted_cluster
    tainted_cluster.kubectl("taint", "nodes", "--all", "--overwrite", "dedicated=apps:NoSchedule")


def open_the_nodes(cluster):
    cluster.kubectl("taint", "nodes", "--all", "dedicated-")


@BOTH
def test_what_a_plain_apply_has_left_is_upgraded_once_the_plan_has_the_cure(cluster, tmp_path, major):
    root = Root(cluster, tmp_path, f"plain{major}", major)
    root.fail()
    uid, address = root.uid(), f"helm_release.{root.name}"
    assert (root.terraform.addresses(), root.terraform.tainted()) == (([address],) * 2 if major == 2 else ([], []))
    if major == 3:
        assert "cannot re-use a name that is still in use" in root.terraform.apply(check=False).text
    else:
        assert "is tainted, so must be replaced" in root.terraform.run("plan").text

    uncured = root.run(*APPLY)
    assert (uncured.returncode, root.repairs(), root.revisions()) == (1, [], ["failed"])
    assert "taint dedicated=apps:NoSchedule is not tolerated" in uncured.text
    assert "the plan has no cure" in uncured.text

    root.rewrite(values=TOLERATING, timeout=60)
    assert (root.run(*APPLY, "--deny=keep-release").returncode, root.revisions()) == (1, ["failed"])
    assert root.run(*APPLY).returncode == 0
    assert root.repairs() == ["keep-release"]
    root.assert_upgraded_in_place(uid)


@BOTH
def test_the_values_show_while_helm_waits_and_pasting_them_upgrades_it(cluster, tmp_path, major):
    root = Root(cluster, tmp_path, f"watched{major}", major, timeout=8, extra=sensitive(major))

    with root.start(*APPLY, "--verbose") as process:
        lines = [(time.monotonic(), line) for line in process.stdout]
    output = "".join(line for _, line in lines)
    print(output)

    began, cause, values, failed = (
        next(at for at, line in lines if words in line)
        for words in ("Creating...", "is not tolerated", 'key = "dedicated"', "Creation errored")
    )
    print(f"the cause after {cause - began:.1f} s, and the values after {values - began:.1f} s")
    assert cause <= values < min(failed, began + 20)
    assert (process.returncode, "Ctrl-C does not shorten that" in output) == (1, True)

    uid, printed = root.uid(), re.search(r"yamlencode\(\{\n.*?\}\)", output[output.index("is not tolerated") :], re.S)
    code = (tmp_path / "main.tf").read_text()
    (tmp_path / "main.tf").write_text(code.replace("yamlencode({})", printed[0]))
    result = root.run(*APPLY, "--verbose")

    assert result.returncode == 0
    root.assert_upgraded_in_place(uid)
    root.assert_nothing_leaks(output, result.output)


@pytest.mark.parametrize(("major", "program"), [(2, "tofu"), (3, "terraform")])
def test_recover_keeps_a_release_that_has_come_right(cluster, tmp_path, major, program):
    root = Root(cluster, tmp_path, f"late{major}", major, program, extra="description = var.note")
    root.env |= {"TF_WORKSPACE": "blue", "TF_VAR_note": "ours"}
    (tmp_path / "variables.tf").write_text('variable "note" {}')
    root.fail()
    uid, rule = root.uid(), "release-still-tainted" if major == 2 else "release-not-in-state"
    sick = root.run("recover", "--format=json")
    assert (sick.returncode, (rule, f"helm_release.{root.name}") in findings(sick)) == (1, True)

    open_the_nodes(cluster)
    eventually(lambda: "would repair  keep-release" in root.run("recover", "--dry-run").stderr)
    assert root.repairs() == []
    del root.env["TF_VAR_note"]
    assert root.run("recover", f"-chdir={tmp_path}", "-var=note=ours", cwd="/").returncode == 0

    root.env["TF_VAR_note"] = "ours"
    assert root.repairs() == ["keep-release"]
    assert "0 added, 1 changed, 0 destroyed" in root.terraform.apply().text
    root.assert_upgraded_in_place(uid)


def test_an_import_never_leaves_a_plan_that_prints_sensitive_values(cluster, tmp_path):
    root = Root(cluster, tmp_path, "hidden", 3, extra=sensitive(3))
    root.fail()
    uid = root.uid()

    root.rewrite(values={"tolerations": [{"key": "another", "operator": "Exists"}]})
    uncured = root.run(*APPLY)
    assert (uncured.returncode, root.revisions(), root.terraform.addresses()) == (1, ["failed", "failed"], [])
    plan = root.terraform.run("plan")

    open_the_nodes(cluster)
    cluster.kubectl("rollout", "status", "deployment", "--selector=app.kubernetes.io/instance=hidden")
    recovered = root.run("recover", "--verbose", "--format=json")

    assert recovered.returncode == 0
    root.assert_upgraded_in_place(uid, ["failed", "superseded", "deployed"])
    root.assert_nothing_leaks(uncured.output, plan.output, recovered.output)


def test_a_release_whose_cluster_is_not_found_is_left_to_terraform(cluster, tmp_path):
    root = Root(cluster, tmp_path, "foreign", 2)
    root.fail()
    uid, real = root.uid(), cluster.box.kubeconfig("main")
    # No EKS cluster has this endpoint.
    (tmp_path / "kubeconfig").write_text(real.read_text().replace("127.0.0.1", "localhost"))
    root.rewrite(values=TOLERATING, timeout=60)
    (tmp_path / "main.tf").write_text((tmp_path / "main.tf").read_text().replace(str(real), "kubeconfig"))

    result = root.run(*APPLY)

    assert (result.returncode, root.repairs(), root.revisions(), root.uid() == uid) == (0, [], ["deployed"], False)
    assert ("will not try to keep" in result.text, "will try to keep" in result.text) == (True, False)


def test_neither_a_skipped_wait_nor_a_failed_upgrade_passes_for_health(cluster, tmp_path):
    root = Root(cluster, tmp_path, "hasty", 3, extra="wait = false")
    result = root.run(*APPLY)
    assert (result.returncode, "Nothing is left" in result.text, 'key = "dedicated"' in result.text) == (0, False, True)

    root.rewrite(extra="", values={"replicaCount": 2})
    root.fail()
    recovered = root.run("recover", "--format=json")
    assert (recovered.returncode, ("addon-unschedulable", "helm_release.hasty") in findings(recovered)) == (1, True)

    open_the_nodes(cluster)
    cluster.kubectl("rollout", "status", "deployment", "--selector=app.kubernetes.io/instance=hasty")
    assert "Apply again" in root.run("recover").text
    assert "Nothing is left" in root.run(*APPLY).text


@pytest.mark.parametrize(
    ("major", "extra"),
    [
        (2, 'set_sensitive {\n name = "nodeSelector.s"\n value = terraform_data.made.output\n}'),
        (3, 'set_sensitive = [{ name = "nodeSelector.s", value = terraform_data.made.output }]'),
        (3, 'set_wo = [{ name = "nodeSelector.s", value = terraform_data.made.output }]\nset_wo_revision = 1'),
    ],
    ids=["2", "3", "write-only"],
)
def test_a_secret_that_the_plan_does_not_hold_is_withheld(cluster, tmp_path, request, major, extra):
    values = TOLERATING | {"nodeSelector": {"pool": "plain"}}
    root = Root(cluster, tmp_path, f"made-{request.node.callspec.id}", major, timeout=5, values=values, extra=extra)
    (tmp_path / "made.tf").write_text(f'resource "terraform_data" "made" {{ input = "{SECRET}" }}')

    applied, recovered = root.run(*APPLY), root.run("recover")

    assert ["pool=plain does not match; nodeSelector s=(withheld)" in x.text for x in (applied, recovered)] == [
        True
    ] * 2
    root.assert_nothing_leaks(applied.stderr, applied.stdout.partition("Creating...")[2], recovered.output)


def test_someone_elses_release_is_never_adopted(cluster, tmp_path):
    theirs, ours = (Root(cluster, tmp_path / each, "shared", 3) for each in ("theirs", "ours"))
    theirs.fail()
    assert helm.run(
        cluster.box, "main", "install", "by-hand", helm.APP, "--wait", "--timeout=1s", check=False
    ).returncode
    open_the_nodes(cluster)

    fresh = ours.run("recover")
    assert (fresh.returncode, "nothing has ever been applied in this folder" in fresh.text) == (1, True)

    theirs.name = "by-hand"
    theirs.rewrite()
    result = theirs.run(*APPLY)
    assert (result.returncode, "a program other than Terraform's Helm provider wrote it" in result.text) == (1, True)
    assert "terraform import helm_release.by-hand default/by-hand" in result.text
    assert ours.terraform.addresses() == theirs.terraform.addresses() == []


@pytest.mark.parametrize("major", [2, 3])
def test_the_lock_of_a_killed_apply_is_cleared_only_when_asked(cluster, tmp_path, major):
    root = Root(cluster, tmp_path, f"killed{major}", major, timeout=8, extra=sensitive(major))
    command = ["terraform", "apply", "-auto-approve"]
    with psutil.Popen(command, cwd=tmp_path, env=root.env) as terraform:
        eventually(lambda: root.name in cluster.kubectl("get", "deployments"))
        for each in (*descendants_of(terraform.pid, "name"), terraform):
            each.kill()
    uid, allowed = root.uid(), (*APPLY, "--allow=unlock-release", "--verbose")
    open_the_nodes(cluster)

    early = root.run(*allowed)
    assert (early.returncode, "Helm may still be at work on it" in early.text) == (1, True)
    refused = eventually(lambda: "not allowed" in (found := root.run("recover")).text and found)
    assert (refused.returncode, "add `--allow unlock-release`" in refused.text) == (1, True)
    assert root.revisions() == ["pending-install"]

    result = root.run(*allowed)

    assert (result.returncode, root.repairs()) == (0, ["unlock-release"])
    root.assert_upgraded_in_place(uid, ["deployed"])
    root.assert_nothing_leaks(early.output, refused.output, result.output)
    (copy,) = (root.state_home / "eksready/backups").iterdir()
    assert stat.S_IMODE(copy.stat().st_mode) == 0o600
    assert json.loads(copy.read_text())["items"][0]["metadata"]["labels"]["status"] == "pending-install"


def test_a_release_that_comes_right_succeeds_and_a_refused_refresh_does_not_lose_it(cluster, tmp_path):
    root = Root(cluster, tmp_path, "patient", 3, timeout=60)
    with root.start(*APPLY) as process:
        read_until(process, "is not tolerated")
        open_the_nodes(cluster)
        rest = process.stdout.read()
    assert (process.returncode, "Nothing is left for you to do" in rest, root.repairs()) == (0, True, [])

    found = cluster.describe()
    access = {"host": found["endpoint"], "insecure": True, "token": "expired"}
    code = re.sub(r"kubernetes = .*", f"kubernetes = {json.dumps(access)}", (tmp_path / "main.tf").read_text())
    (tmp_path / "main.tf").write_text(code)
    result = root.run(*APPLY)

    assert (result.returncode, "this plan would drop it from the state" in result.text) == (1, True)
    assert root.terraform.addresses() == ["helm_release.patient"]


@BOTH
def test_instances_in_a_module_are_kept_even_where_their_replacement_is_an_error(cluster, tmp_path, major):
    chart = shutil.copytree(helm.APP, tmp_path / "karpenter-crd")
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: karpenter-crd, version: 1.14.1}")
    (tmp_path / "inner").mkdir()

    def write(**arguments):
        release = helm.release("this", chart, name="${each.key}", **arguments, extra="for_each = toset(var.names)")
        (tmp_path / "inner/main.tf").write_text(f'variable "names" {{}}\n{release}')

    write(timeout=2)
    names = [f"first{major}", f"second{major}"]
    call = f'module "inner" {{\n source = "./inner"\n count = 1\n names = {json.dumps(names)}\n}}'
    root = Folder(cluster.box, tmp_path, from_a_data_source(major) + call)
    failed = root.run(*APPLY)
    assert (failed.returncode, f'module.inner[0].helm_release.this["{names[1]}"]' in failed.text) == (1, True)

    write(values=TOLERATING)
    result = root.run(*APPLY)

    assert (result.returncode, root.repairs()) == (0, ["keep-release"] * 2)
    assert ("error  release-replaced" in result.output) == (major == 2)
    assert [helm.revisions(cluster.box, "main", each) for each in names] == [["superseded", "deployed"]] * 2
    root.assert_settled()


@BOTH
def test_a_release_that_comes_right_after_its_timeout_is_finished_in_the_same_run(cluster, tmp_path, major):
    root = Root(cluster, tmp_path, f"tardy{major}", major, timeout=4)
    (tmp_path / "others.tf").write_text(f"""
resource "terraform_data" "nodes" {{
  provisioner "local-exec" {{ command = "until [ -e opened ]; do sleep 0.2; done" }}
}}
resource "terraform_data" "follower" {{ input = helm_release.{root.name}.name }}
""")
    with root.start(*APPLY) as process:
        try:
            read_until(process, "Creation errored")
            uid = root.uid()
            open_the_nodes(cluster)
        finally:
            (tmp_path / "opened").touch()
        print(rest := process.stdout.read())

    assert (process.returncode, root.repairs(), "3 added" in rest) == (0, ["keep-release"], True)
    root.assert_upgraded_in_place(uid)


STACK = """
cluster = Cluster.from_name(stack, "eks", name="main")
cluster.add_helm_provider(version={version!r})
cluster.add_helm_release({name!r}, chart={chart!r}, values={values!r}, timeouts=seconds(create=15))
"""


@BOTH
def test_a_release_of_the_constructs(cluster, tmp_path, major):
    name, app = f"built{major}", App(cluster.box, tmp_path, "")

    def apply(values):
        app.write(STACK.format(version=helm.PROVIDER_VERSIONS[major], name=name, chart=str(helm.APP), values=values))
        terraform = app.synth()
        return app.run("eksready", *APPLY, f"-chdir={terraform.folder}", check=False, **terraform.attaching())

    failed = apply({"secret": SECRET})
    assert (failed.returncode, '"key": "dedicated"' in failed.text) == (1, True)
    assert [each for each in ("yamlencode({", "eksready cannot", "release-locked") if each in failed.text] == []
    assert "release-unhealthy" not in failed.stderr.partition("\nSummary\n")[2]
    recovered = app.run("eksready", "recover", "--format=json", check=False)
    assert SECRET not in recovered.output
    left = {rule for rule, _ in findings(recovered) if rule.startswith("release-")} - {"release-unhealthy"}
    assert left == ({"release-not-in-state"} if major == 3 else set())

    assert apply(TOLERATING).returncode == 0
    assert (helm.revisions(cluster.box, "main", name), app.repairs()) == (["superseded", "deployed"], [])
    assert app.terraform().plan_is_empty()
