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
from tests.docs.pages import only
from tests.sandbox.driver import Driver
from tests.support.app import CORE, ROOT, assert_nothing_lingers, plain, read_audit
from tests.support.hcl import PROVIDER, findings
from tests.support.libraries import BINDINGS, for_library
from tests.support.terraform import Result, Terraform

pytestmark = pytest.mark.sandbox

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
TYPED = """
from eksready_cdktf import Cluster, GuardAddons, set_aws_provider_version

from cdktf import App, Aspects, TerraformResource, TerraformStack
from cdktf_cdktf_provider_aws.provider import AwsProvider

stack = TerraformStack(App(), "typed")
set_aws_provider_version(stack, "6.46.0")
cluster = Cluster(stack, "eks", name="typed", version="1.36", provider=AwsProvider(stack, "aws"))
ready: TerraformResource = cluster.ready
Aspects.of(stack).add(GuardAddons(compute=[ready]))
wrong_attribute: int = cluster.resource.arn  # type: ignore[assignment]
wrong_class: TerraformStack = cluster.ready  # type: ignore[assignment]
Cluster(stack, "other", name="other", version="1.36", provider=ready)  # type: ignore[arg-type]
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
    """The bin folder of an environment, in which this takes the place of any eksready that was there."""
    pip = (sys.executable, "-m", "pip", "--python", folder / "bin/python")
    if (folder / "bin").exists():
        run(*pip, "uninstall", "--yes", "eksready", cwd=folder)
    else:
        venv.create(folder, symlinks=True)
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
print(*filter(importlib.util.find_spec, ["boto3", "cdktf", "cdktn", "constructs", "flask", "jsii", "moto"]))
"""
    assert run("python", "-c", program, cwd=tmp_path, env=core).stdout.split() == ["boto3"]
    assert "Rehearse against a local EKS" in run("eksready", "--help", cwd=tmp_path, env=core).stdout


def test_what_needs_an_extra_says_how_to_install_it(core, tmp_path):
    sandbox = run("eksready", "sandbox", "run", "--", "true", cwd=tmp_path, env=core, status=3)
    constructs = run("python", "-c", "import eksready_cdktf", cwd=tmp_path, env=core, status=1)

    assert "`pip install '.[sandbox]'` in a checkout" in sandbox.stderr
    assert all(f"`pip install '.[{each}]'`" in constructs.stderr.splitlines()[-1] for each in BINDINGS)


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


def manuals_app(library):
    """The files of the manual's first app, for this library."""
    (page,) = (text for each in ROOT.glob("docs/*.md") if '"projectId"' in (text := each.read_text()))
    blocks = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    settings, code = (next(each for each in blocks if mark in each) for mark in ('"projectId"', "app.synth()"))
    return {"cdktf.json": settings, "main.py": for_library(library, code)}


def assert_types_are_the_librarys(folder, library, app):
    """mypy accepts a right use and refuses a wrong one, so the types are neither Any nor the other library's."""
    # It would take minutes to read the thousands of submodules that the binding's `__init__` names.
    (index,) = folder.parent.glob(f"lib/*/site-packages/{BINDINGS[library]}/__init__.py")
    unused = r"(?m)^ *from \. import (?!(eks_cluster|provider)\b).*\n"
    index.write_text(re.sub(unused, "", index.read_text()))
    (app / "typed.py").write_text(for_library(library, TYPED))
    run(sys.executable, "-m", "mypy", "--strict", "--python-executable", folder / "python", "typed.py", cwd=app)


@pytest.mark.parametrize("library", BINDINGS)
def test_with_one_librarys_extra_the_manuals_app_deploys_and_has_types(repository, wheel, tmp_path, library):
    url = repository.as_uri().replace("file://", "file://localhost")  # After a name, an older pip needs a host.
    sources = {"wheel": f"{wheel}[{library},sandbox]", "git": f"eksready[{library},sandbox] @ git+{url}"}
    for source, requirement in sources.items():
        folder = install(tmp_path / "environment", requirement)  # The second finds its dependencies there.
        assert {each.name for each in folder.parent.glob("lib/*/site-packages/cdkt[fn]")} == {library}
        (origin,) = folder.parent.glob("lib/*/site-packages/eksready-*/direct_url.json")
        assert ("vcs_info" in origin.read_text()) is (source == "git")
        app, state = tmp_path / source, tmp_path / "state"
        app.mkdir()
        for name, text in manuals_app(library).items():
            (app / name).write_text(text)
        env = os.environ | {"PATH": os.pathsep.join([str(folder), os.defpath]), "XDG_STATE_HOME": str(state)}

        output = run("eksready", "sandbox", "run", "--", library, "deploy", "--auto-approve", cwd=app, env=env).output

        assert "Apply complete!" in output
        assert all(f"{name} is ACTIVE" in output for name in CORE)
        assert all(line in output for line in only("first-cluster.md: pods ready").lines)
        assert ("The sandbox lacks the AWS provider" in output) is (library == "cdktn")
        assert list(app.glob("terraform.*.tfstate"))
        assert_nothing_lingers(state)
    assert_types_are_the_librarys(folder, library, app)
