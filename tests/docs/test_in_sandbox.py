"""The manual's Python, HCL and shell, in one sandbox. Those that share the cluster `prod` run in order."""

import json
import re
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from tests.check.builders import PLANS
from tests.docs.edits import Fork
from tests.docs.pages import ROOT, blocks, covers, covers_each, only
from tests.docs.shell import Shell
from tests.doctor.clinic import tainted
from tests.sandbox.driver import Driver, eventually
from tests.support import helm
from tests.support.app import read_audit

HERE = Path(__file__).parent
INFRA = (HERE / "infra.tf").read_text()
COREDNS = """
resource "aws_eks_addon" "coredns" {
  cluster_name                = aws_eks_node_group.apps.cluster_name
  addon_name                  = "coredns"
  resolve_conflicts_on_create = "OVERWRITE"
}
"""
# The others are whole programs, or files of the core.
CONSTRUCTS = [x for x in blocks("python") if not re.search(r"^# eksready/|App\(\)|eksready_sandbox", x.text)]


@pytest.fixture(scope="module")
def box(module_sandbox):
    return module_sandbox()


@pytest.fixture
def shell(box, tmp_path):
    return Shell(box, tmp_path)


@pytest.fixture(scope="module")
def synthesized(box, tmp_path_factory):
    """The output folder of each block. One process makes them all, since jsii is slow to start."""
    shell = Shell(box, tmp_path_factory.mktemp("synth"))
    folders = {block: shell.folder / f"{Path(block.page).stem}-{block.line}" for block in CONSTRUCTS}
    order = json.dumps({str(folder): block.text for block, folder in folders.items()})
    shell.run(f"{sys.executable} -m tests.docs.synthesize", answer=order, PYTHONPATH=str(ROOT))
    return folders


@covers_each(CONSTRUCTS)
def test_python_synthesizes_without_a_warning(synthesized, block):
    stacks = json.loads((synthesized[block] / "manifest.json").read_text())["stacks"]
    assert stacks
    assert [each["annotations"] for each in stacks.values() if each["annotations"]] == []


def test_terraform_accepts_what_the_python_gives(synthesized, shell):
    for number, stack in enumerate(x for folder in synthesized.values() for x in folder.glob("stacks/*")):
        # As modules of one root, they need the provider started only once.
        shell.run(f"eksready export m{number} --from {stack}")
        (shell.folder / f"m{number}.tf").write_text(f'module "m{number}" {{ source = "./m{number}" }}\n')
    assert "The configuration is valid" in shell.run("terraform init && terraform validate")


@pytest.fixture(scope="module")
def repo(box, tmp_path_factory):
    """A repository whose `infra` has made the cluster `prod`, as existing-repos.md and on-call.md say."""
    shell = Shell(box, tmp_path_factory.mktemp("repo"))
    (shell.folder / "infra").mkdir()
    (shell.folder / "infra/main.tf").write_text(INFRA)
    (shell.folder / "infra/addons.tf").write_text(only('existing-repos.md: module "guard"').text)
    (shell.folder / "infra/prod.tfvars").write_text('name = "prod"\n')
    shell.run("eksready export --guard-module modules/guard && terraform init", cwd="infra")
    shell.run(only("on-call.md: eksready apply").lines[0], answer="yes\n")
    shell.env["TF_VAR_name"] = "prod"
    return shell


@pytest.fixture
def prod(box, repo):
    return Driver(box, "prod")


@covers(hcl='existing-repos.md: module "guard"', apply="on-call.md: eksready apply")
def test_the_guard_module_under_apply(repo, prod, hcl, apply):
    assert {prod.addon(name)["status"] for name in re.findall(r"([\w-]+) += \{ configuration", hcl.text)} == {"ACTIVE"}
    assert "No changes" in repo.run("terraform -chdir=infra plan -out=saved.tfplan")
    _, of_a_saved_plan = apply.lines
    repo.run(of_a_saved_plan)


@covers(hcl='existing-repos.md: module "web_guard"')
def test_the_guard_module_around_a_release(box, repo, hcl):
    config = box.kubeconfig("prod")
    shutil.copytree(helm.APP, repo.folder / "infra/charts/web")
    (repo.folder / "infra/web.tf").write_text(hcl.text)
    (repo.folder / "infra/helm.tf").write_text(f'provider "helm" {{ kubernetes = {{ config_path = "{config}" }} }}')
    output = repo.run("terraform init && terraform apply -auto-approve -no-color", cwd="infra")
    assert re.search(r"web_guard\.terraform_data\.post .*web is deployed", output)
    assert helm.revisions(box, "prod", "web") == ["deployed"]


@covers(piped="pull-requests.md: | eksready check -")
def test_checking_a_plan(repo, piped):
    assert "No errors" in repo.run(piped.text, cwd="infra")


@pytest.fixture
def pull_request(shell):
    """A checkout in which CoreDNS has no node that it tolerates."""
    nodes = 'resource "aws_eks_node_group" "apps" {\n'
    taint = '  taint {\n    key    = "dedicated"\n    effect = "NO_SCHEDULE"\n  }\n'
    (shell.folder / "main.tf").write_text(INFRA.replace(nodes, nodes + taint) + COREDNS)
    return shell


@covers(recipe="pull-requests.md: after_script")
def test_the_gitlab_recipe(pull_request, recipe):
    job = yaml.safe_load(recipe.text)["plan"]
    pull_request.run("\n".join(job["script"]), status=1)
    assert "## :x: eksready: 1 error" in pull_request.run("\n".join(job["after_script"]))
    assert all((pull_request.folder / each).is_file() for each in job["artifacts"]["paths"])
    report = ElementTree.parse(pull_request.folder / job["artifacts"]["reports"]["junit"])
    failed = [each.get("name") for each in report.findall(".//testcase[failure]")]
    assert failed == ["addon-unschedulable: aws_eks_addon.coredns"]


@covers(recipe="pull-requests.md: SHOWFILE")
def test_the_atlantis_recipe(pull_request, recipe):
    built_in = {
        "init": "terraform init -input=false",
        "plan": 'terraform plan -input=false -refresh -out "$PLANFILE"',
        "show": 'terraform show -json "$PLANFILE" > "$SHOWFILE"',
    }
    steps = yaml.safe_load(recipe.text)["workflows"]["eks"]["plan"]["steps"]
    script = "\n".join(built_in[each] if isinstance(each, str) else each["run"] for each in steps)
    files = {"PLANFILE": pull_request.folder / "default.tfplan", "SHOWFILE": pull_request.folder / "default.json"}
    output = pull_request.run(script, status=1, **{name: str(path) for name, path in files.items()})
    assert "error  addon-unschedulable  aws_eks_addon.coredns" in output

    # The two real files are one plan, which their timestamp shows when their names do not.
    files["PLANFILE"].rename(pull_request.folder / "saved")
    report = json.loads(pull_request.run("eksready check . --format json", status=1))
    assert [each["name"] for each in report["plans"]] == ["default.json"]


@covers(block="pull-requests.md: --upgrade", stack="upgrades.md: Cluster(")
def test_locking(shell, synthesized, block, stack):
    shutil.copytree(synthesized[stack], shell.folder / "cdktf.out")
    shutil.copy(PLANS / "ebs-no-identity.json", shell.folder / "plan.json")
    shell.run(block.text)
    locked = json.loads((shell.folder / "eksready.lock.json").read_text())["addons"]
    assert {"coredns", "kube-proxy", "aws-ebs-csi-driver"} <= locked.keys()
    assert all(each["pinned"].items() <= each["defaults"].items() for each in locked.values())


@covers(block="on-call.md: doctor --all")
def test_doctor(repo, block):
    keys = f"aws_access_key_id = {repo.env['AWS_ACCESS_KEY_ID']}\n"
    keys += f"aws_secret_access_key = {repo.env['AWS_SECRET_ACCESS_KEY']}\n"
    (repo.folder / "credentials").write_text(f"[dev]\n{keys}[prod]\n{keys}")
    output = repo.run(block.text, AWS_SHARED_CREDENTIALS_FILE=str(repo.folder / "credentials"))
    assert "(cluster prod)" in output
    assert "(1 cluster)" in output


def resize(prod, size):
    prod.call("update_nodegroup_config", nodegroupName="apps", scalingConfig={"desiredSize": size})
    eventually(lambda: len(prod.nodes()) == size and prod.group("apps")["status"] == "ACTIVE")


@covers(sample="on-call.md: error  cluster-role-incomplete")
def test_doctors_sample_is_real(repo, prod, sample):
    iam, role = prod.box.client("iam"), {"RoleName": "prod-cluster"}
    denial = {"Effect": "Deny", "Action": "ec2:DescribeAvailabilityZones", "Resource": "*"}
    document = json.dumps({"Version": "2012-10-17", "Statement": [denial]})
    iam.put_role_policy(**role, PolicyName="narrow", PolicyDocument=document)
    try:
        resize(prod, 3)
        output = repo.run("eksready doctor prod", status=1)
    finally:
        iam.delete_role_policy(**role, PolicyName="narrow")
    eventually(lambda: not tainted(prod))
    assert sample.is_excerpt_of(output)


@covers(block="on-call.md: replace-node --dry-run")
def test_replacing_a_stuck_node(repo, prod, block):
    prod.box.configure(cloud_controller_misses=1)
    resize(prod, 4)
    (stuck,) = eventually(lambda: tainted(prod))
    dry_run, for_real = block.lines
    grace = {"EKSREADY_GRACE": "10"}
    eventually(lambda: "would repair  replace-node" in repo.run(dry_run, status=None, **grace))
    assert tainted(prod) == {stuck}
    repo.run(for_real, **grace)
    assert [each["repair"] for each in read_audit(repo.folder / "state")] == ["replace-node"]
    eventually(lambda: len(prod.nodes()) == 4 and not tainted(prod))


@covers(module="architecture.md: # eksready/repairs/")
def test_adding_a_repair(shell, prod, module):
    prod.kubectl("scale", "--namespace=kube-system", "deployment/coredns", "--replicas=0")
    eventually(lambda: not prod.pods("k8s-app=kube-dns"))

    healed = Fork(shell.folder, module).eksready("heal", "prod", "--allow", "scale-up", env=shell.env)

    assert healed.returncode == 0, healed.stdout + healed.stderr
    assert [each["repair"] for each in read_audit(shell.folder / "state")] == ["scale-up"]
    assert prod.ready_pods("k8s-app=kube-dns")


@covers(block="deleting.md: eksready destroy")
def test_destroy(repo, block):
    # A real destroy is a minute of Terraform's waits, and tests/teardown runs several.
    assert "cluster/prod" in repo.run(f"{block.text.strip()} --dry-run")


@covers(block="deleting.md: eksready teardown prod")
def test_teardown(repo, prod, block):
    dry_run, for_real = block.lines
    assert "metrics-server" in repo.run(dry_run)
    assert "metrics-server" in prod.call("list_addons")["addons"]
    repo.run(for_real, answer="prod\n")
    assert "metrics-server" not in prod.call("list_addons")["addons"]
    assert "teardown" in {each["repair"] for each in read_audit(repo.folder / "state")}


@covers(settings="first-cluster.md: projectId", app="first-cluster.md: App()", block="first-cluster.md: cdktf diff")
def test_reviewing_a_new_app(shell, settings, app, block):
    """The page goes on to deploy and destroy it, as tests/package and tests/teardown do."""
    (shell.folder / "cdktf.json").write_text(settings.text)
    (shell.folder / "main.py").write_text(app.text)

    output = shell.run(block.text)

    assert "No errors (1 cluster" in output  # With nothing left unchecked.
    assert (shell.folder / "eksready.lock.json").is_file()


@covers(block="sandbox.md: eksready sandbox install")
def test_a_sandbox_from_a_shell(shell, block):
    (shell.folder / "main.tf").write_text('resource "terraform_data" "nothing" {}\n')
    assert "Apply complete!" in shell.run(block.text, answer="yes\n")


@covers(block="sandbox.md: from eksready_sandbox")
def test_a_sandbox_from_python(shell, block):
    (shell.folder / "main.tf").write_text(INFRA + COREDNS)
    (shell.folder / "rehearse.py").write_text(block.text)
    assert "Apply complete!" in shell.run(f"{sys.executable} rehearse.py", TF_VAR_name="main")
