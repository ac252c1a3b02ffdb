"""The built package, in new environments outside the checkout. pip fetches their dependencies, as pinned."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import venv
import zipfile
from pathlib import Path

import pytest

from eksready_sandbox import programs
from tests.sandbox.driver import Driver
from tests.support.app import CORE, ROOT, assert_nothing_lingers, plain, read_audit
from tests.support.hcl import PROVIDER, findings
from tests.support.terraform import Result, Terraform

pytestmark = [pytest.mark.slow, pytest.mark.sandbox]

PACKAGES = ("eksready", "constructs/eksready_cdktf", "sandbox/eksready_sandbox")
# What use leaves in a working folder.
JUNK = (
    "plan.json",
    "prod.tfvars",
    "terraform.eksready.tfstate",
    "cdktf.out/manifest.json",
    "eksready/__pycache__/errors.cpython-311.pyc",
    "eksready/commands/export/guard_module/.terraform/modules.json",
)
GUARDED = """
data "aws_eks_cluster" "main" { name = "main" }

module "guard" {
  source       = "./guard"
  cluster_name = data.aws_eks_cluster.main.name
  cluster_arn  = data.aws_eks_cluster.main.arn
  addons       = { coredns = {} }
  created      = [aws_eks_addon.coredns.arn]
}

resource "aws_eks_addon" "coredns" {
  cluster_name                = module.guard.cluster_name
  addon_name                  = "coredns"
  resolve_conflicts_on_create = "OVERWRITE"
  timeouts { create = "5m" }
}
"""


def isolated(env):
    """Without what could lead Python back to the checkout, or git to its repository."""
    return {name: value for name, value in env.items() if not name.startswith(("PYTHON", "GIT_", "VIRTUAL_ENV"))}


def run(*command, cwd, env=None, status=0):
    done = subprocess.run(
        command, cwd=cwd, env=isolated(env or os.environ), stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    result = Result(done.returncode, plain(done.stdout), plain(done.stderr))
    assert result.returncode == status, result.output
    return result


def install(folder, requirement):
    """The bin folder of a new environment."""
    venv.create(folder, symlinks=True)
    pip = (sys.executable, "-m", "pip", "--python", folder / "bin/python")
    run(*pip, "install", "--no-compile", "--constraint", ROOT / "constraints.txt", requirement, cwd=folder)
    return folder / "bin"


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as it is, committed to a new repository, with junk beside it."""
    folder = tmp_path_factory.mktemp("repository")
    listed = run("git", "ls-files", "-z", cwd=ROOT).stdout
    listed += run("git", "ls-files", "-z", "--others", "--exclude-standard", *PACKAGES, cwd=ROOT).stdout
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for arguments in (["init"], ["add", "."], ["commit", "--message=The working tree"]):
        run(*git, *arguments, cwd=folder)
    for name in JUNK:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("{}")
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ".", cwd=repository)
    (built,) = folder.iterdir()
    return built


@pytest.fixture(scope="module", params=["wheel", "git"])
def core(request, repository, wheel, tmp_path_factory):
    """A PATH with the core alone and Terraform, and nothing else."""
    source = wheel if request.param == "wheel" else f"git+{repository.as_uri()}"
    folder = install(tmp_path_factory.mktemp("core"), source)
    (folder / "terraform").symlink_to(programs.program("terraform"))
    assert shutil.which("node", path=folder) is None
    return {"PATH": str(folder)}


def test_the_wheel_holds_the_packages_with_their_types_and_data(repository, wheel):
    tracked = {
        str(Path(Path(package).name, name))
        for package in PACKAGES
        for name in run("git", "ls-files", cwd=repository / package).stdout.splitlines()
    }

    shipped = {name for name in contents(wheel) if ".dist-info/" not in name}

    assert shipped == tracked
    assert {f"{Path(package).name}/py.typed" for package in PACKAGES} <= shipped
    assert "eksready/commands/export/guard_module/main.tf" in shipped


def test_the_sdist_carries_no_junk_and_builds_the_same_wheel(repository, wheel, tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path, repository, cwd=tmp_path)  # The wheel, from the sdist.

    (sdist,) = tmp_path.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    assert names - set(run("git", "ls-files", cwd=repository).stdout.splitlines()) == {"PKG-INFO"}
    assert contents(tmp_path / wheel.name) == contents(wheel)


def test_the_core_comes_alone_and_whole(core, tmp_path):
    program = """
import importlib, importlib.util, pkgutil, sys
import eksready
assert eksready.__file__.startswith(sys.prefix), eksready.__file__
for module in pkgutil.walk_packages(eksready.__path__, "eksready."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
print(*filter(importlib.util.find_spec, ["boto3", "cdktf", "constructs", "flask", "jsii", "moto"]))
"""
    assert run("python", "-c", program, cwd=tmp_path, env=core).stdout.split() == ["boto3"]
    assert "Rehearse against a local EKS" in run("eksready", "--help", cwd=tmp_path, env=core).stdout


def test_what_needs_an_extra_says_how_to_install_it(core, tmp_path):
    sandbox = run("eksready", "sandbox", "run", "--", "true", cwd=tmp_path, env=core, status=3)
    constructs = run("python", "-c", "import eksready_cdktf", cwd=tmp_path, env=core, status=1)

    assert "`pip install '.[sandbox]'` in a checkout" in sandbox.stderr
    assert "`pip install '.[cdktf]'` in a checkout" in constructs.stderr.splitlines()[-1]


def test_the_core_checks_a_plan(core, tmp_path):
    shutil.copy(ROOT / "tests/check/plans/every-node-tainted.json", tmp_path / "plan.json")

    result = run("eksready", "check", "plan.json", "--format=json", cwd=tmp_path, env=core, status=1)

    assert "addon-unschedulable" in {rule for rule, _ in findings(result)}


@pytest.mark.parametrize("core", ["wheel"], indirect=True)  # The new app runs both from git.
def test_the_core_guards_an_apply_and_diagnoses_the_cluster(core, sandbox, tmp_path):
    box = sandbox("late-taint")
    cluster = Driver.create(box, "main")
    cluster.kubectl("delete", "deployment", "coredns", "--namespace=kube-system")  # Its pods would outlast the taint.
    cluster.add_group("apps")
    env = isolated(box.env) | core | {"XDG_STATE_HOME": str(tmp_path / "state")}
    run("eksready", "export", "--guard-module", "guard", cwd=tmp_path, env=env)
    (tmp_path / "main.tf").write_text(PROVIDER + GUARDED)
    terraform = Terraform(tmp_path, env)
    terraform.init()

    terraform.apply()

    assert cluster.addon("coredns")["status"] == "ACTIVE"
    assert "add-tolerations" in {each["repair"] for each in read_audit(tmp_path / "state")}
    assert_nothing_lingers(tmp_path / "state")

    cluster.add_addon("metrics-server", wait_for="DEGRADED")  # Unguarded, on the nodes that are now tainted.
    result = run("eksready", "doctor", "main", "--format=json", cwd=tmp_path, env=env, status=1)

    # Only Kubernetes knows of the taint.
    assert "dedicated=apps:NoSchedule" in str(findings(result)["addon-unschedulable", "metrics-server"]["evidence"])


def test_with_the_extras_the_manuals_new_app_deploys(repository, tmp_path):
    url = repository.as_uri().replace("file://", "file://localhost")  # After a name, an older pip needs a host.
    folder = install(tmp_path / "environment", f"eksready[cdktf,sandbox] @ git+{url}")
    section = (ROOT / "docs/installing.md").read_text().split("## A new app")[1].split("\n## ")[0]
    snippets = dict(re.findall(r"```(\w+)\n(.*?)```", section, re.DOTALL))
    app = tmp_path / "app"
    app.mkdir()
    (app / "cdktf.json").write_text(snippets["json"])
    (app / "main.py").write_text(snippets["python"])
    env = os.environ | {"PATH": os.pathsep.join([str(folder), os.defpath]), "XDG_STATE_HOME": str(tmp_path / "state")}

    output = run("sh", "-ec", snippets["sh"], cwd=app, env=env).output

    assert "Apply complete!" in output
    for name in CORE:
        assert f"{name} is ACTIVE" in output
    assert (app / "terraform.demo.tfstate").exists()
    assert_nothing_lingers(tmp_path / "state")
