"""What check says will fail does fail, and what it prints as the fix does work."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.check.source.roots import paste
from tests.support.hcl import PROVIDER
from tests.support.terraform import Terraform

ROOT = Path(__file__).parents[2]
SUBNETS = 'subnet_ids = ["subnet-0aaa1111", "subnet-0bbb2222"]'
CLUSTER_ROLE, NODE_ROLE, POD_ROLE = (f'"arn:aws:iam::123456789012:role/{x}"' for x in ("cluster", "node", "pods"))
TAINT = 'taint {\nkey = "dedicated"\nvalue = "apps"\neffect = "NO_SCHEDULE"\n}'
WAIT = "depends_on = [aws_eks_node_group.ID]"


def cluster(extra=""):
    return (
        f'resource "aws_eks_cluster" "ID" {{\nname = "ID"\nversion = "1.34"\nrole_arn = {CLUSTER_ROLE}\n'
        f"vpc_config {{\n{SUBNETS}\n}}\n{extra}\n}}\n"
    )


def group(extra="", size=1):
    return (
        f'resource "aws_eks_node_group" "ID" {{\ncluster_name = aws_eks_cluster.ID.name\nnode_group_name = "apps"\n'
        f"node_role_arn = {NODE_ROLE}\n{SUBNETS}\n"
        f"scaling_config {{\nmax_size = 2\nmin_size = {size}\ndesired_size = {size}\n}}\n{extra}\n}}\n"
    )


def profile(labels=""):
    return (
        'resource "aws_eks_fargate_profile" "ID" {\ncluster_name = aws_eks_cluster.ID.name\n'
        f'fargate_profile_name = "pods"\npod_execution_role_arn = {POD_ROLE}\n{SUBNETS}\n'
        f'selector {{\nnamespace = "kube-system"\n{labels}\n}}\n}}\n'
    )


def addon(name, extra="", label="ID"):
    return (
        f'resource "aws_eks_addon" "{label}" {{\ncluster_name = aws_eks_cluster.ID.name\naddon_name = "{name}"\n'
        f'resolve_conflicts_on_create = "OVERWRITE"\ntimeouts {{\ncreate = var.timeout\n}}\n{extra}\n}}\n'
    )


def tolerating(effect):
    return f'configuration_values = jsonencode({{tolerations = [{{operator = "Exists", effect = "{effect}"}}]}})'


def code(finding):
    return finding["fix"].partition("\n")[2]


@dataclass(frozen=True)
class Case:
    rule: str
    broken: str
    fixed: Callable[[dict], str] | None = None
    """From the finding, where its fix is not an edit to paste."""


NO_CNI = cluster("bootstrap_self_managed_addons = false")
ON_FARGATE = "depends_on = [aws_eks_fargate_profile.ID]"
ON_BOTH = "depends_on = [aws_eks_fargate_profile.ID, aws_eks_node_group.ID]"
CASES = {
    "taint": Case(
        "addon-unschedulable",
        cluster() + group(TAINT) + addon("coredns", WAIT),
    ),
    "cni": Case(
        "ordering-deadlock",
        NO_CNI + group() + addon("vpc-cni", WAIT),
    ),
    "fargate": Case(
        "addon-unschedulable",
        cluster() + profile() + addon("coredns", ON_FARGATE),
    ),
    "zero": Case(
        "addon-unschedulable",
        cluster() + group(size=0) + addon("coredns", WAIT),
        lambda found: (
            cluster() + group(size=0).replace("min_size = 0\ndesired_size = 0", code(found)) + addon("coredns", WAIT)
        ),
    ),
    "empty": Case(
        "no-compute",
        cluster() + addon("coredns"),
        lambda found: (
            cluster() + code(found) + "\n" + addon("coredns", re.search(r"depends_on = \S+", found["fix"])[0])
        ),
    ),
    "early": Case(
        "ordering-deadlock",
        cluster() + group("depends_on = [aws_eks_addon.ID]") + addon("coredns"),
    ),
    "adot": Case(
        "ordering-deadlock",
        cluster() + group() + addon("adot", WAIT) + addon("cert-manager", "depends_on = [aws_eks_addon.ID]", "certs"),
    ),
    "spelling": Case(
        "configuration-invalid",
        cluster() + group(TAINT) + addon("coredns", f"{WAIT}\n{tolerating('NO_SCHEDULE')}"),
        lambda found: (
            cluster() + group(TAINT) + addon("coredns", f"{WAIT}\n{tolerating(found['evidence'][0].split()[-1])}")
        ),
    ),
    "privileged": Case(
        "fargate-unsupported",
        cluster() + group() + profile() + addon("aws-efs-csi-driver", ON_BOTH),
        lambda found: (
            cluster()
            + group()
            + profile('labels = {{ {} = "{}" }}'.format(*re.search(r"\((\S+)=(\S+)", found["fix"]).groups()))
            + addon("aws-efs-csi-driver", ON_BOTH)
        ),
    ),
}


@pytest.fixture(scope="module")
def box(module_sandbox):
    return module_sandbox()


def check(folder, env, *arguments, stdin=None):
    command = [sys.executable, "-m", "eksready", "check", "--format", "json", *arguments]
    done = subprocess.run(command, cwd=folder, env=env, stdin=stdin, capture_output=True, text=True, check=False)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def errors(report):
    return {each["subject"]: each for each in report["findings"] if each["severity"] == "error"}


def write(folder, sources):
    variable = 'variable "timeout" { default = "2m" }\n'
    (folder / "main.tf").write_text(PROVIDER + variable)
    for name, text in sources.items():
        (folder / f"{name}.tf").write_text(text.replace("ID", name))


@pytest.mark.parametrize(
    "names",
    [
        pytest.param("taint cni", marks=pytest.mark.main_scenario),
        "fargate zero empty early",
        "adot spelling privileged",
    ],
)
def test_an_error_fails_and_its_fix_succeeds(sandbox, tmp_path, names):
    """One cluster for each case, in one plan, since starting the provider is most of the cost."""
    cases = {name: CASES[name] for name in names.split()}
    # Its own sandbox, since stopping one is quicker than a destroy. Only the CNI's case waits out the deadline.
    box = sandbox(join_deadline=30 if "cni" in cases else 120, coredns_prefers_ec2=True)
    terraform = Terraform(tmp_path, box.env, provider_of=box)
    write(tmp_path, {name: case.broken for name, case in cases.items()})
    terraform.init()
    terraform.run("plan", "-out=tfplan", "-var=timeout=20s")
    # Piped, the plan reaches Terraform in a file that has no name.
    with (tmp_path / "tfplan").open("rb") as piped:
        report = check(tmp_path, box.env, "-", stdin=piped)
    # Whether CoreDNS fails on Fargate without computeType is up to EKS, so there it is only a warning.
    found = errors(report) | {x["subject"]: x for x in report["findings"] if "computeType" in x["fix"]}
    assert {subject: each["rule"] for subject, each in found.items()} == {
        f"aws_eks_addon.{name}": case.rule for name, case in cases.items()
    }

    failed = terraform.run("apply", "tfplan", check=False)
    for name in cases:
        assert f"with aws_eks_{'node_group' if name == 'cni' else 'addon'}.{name}," in failed.text

    write(tmp_path, {name: case.fixed(found[f"aws_eks_addon.{name}"]) for name, case in cases.items() if case.fixed})
    paste(tmp_path, found.values())
    terraform.apply()
    assert terraform.tainted() == []


def test_live_sees_the_nodes_and_add_ons_of_a_cluster_from_another_stack(box, tmp_path):
    base, addons = tmp_path / "base", tmp_path / "addons"
    for folder, source in (
        (base, cluster() + group(TAINT) + addon("kube-proxy")),
        (addons, (addon("coredns") + addon("kube-proxy", label="proxy")).replace("aws_eks_cluster.ID.name", '"ID"')),
    ):
        folder.mkdir()
        write(folder, {"old": source})
        Terraform(folder, box.env).init()
    Terraform(base, box.env, provider_of=box).apply()
    tofu = Terraform(addons, box.env, "tofu")
    tofu.init()
    tofu.run("plan", "-out=tfplan")
    (addons / "plan.json").write_text(tofu.run("show", "-json", "tfplan").stdout)

    assert errors(check(addons, box.env, "plan.json")) == {}
    kubectl = ["kubectl", "--context=old", "--namespace=kube-system"]
    patch = r'patch configmap/coredns --patch={"data":{"Corefile":".:53\nready"}}'
    for edit in (patch, "rollout restart deployment/coredns"):
        subprocess.run([*kubectl, *edit.split()], env=box.env, check=True)
    report = check(addons, box.env, "plan.json", "--live")
    assert [each["evidence"] for each in report["findings"] if each["rule"] == "edits-overwritten"] == [
        ["ConfigMap kube-system/coredns: .data.Corefile (set by kubectl-patch)"]
    ]
    found = errors(report)
    assert found["aws_eks_addon.old"]["evidence"] == [
        "node group apps (1 node): taint dedicated=apps:NoSchedule is not tolerated"
    ]
    assert 'id = "old:kube-proxy"' in found["aws_eks_addon.proxy"]["fix"]


def test_our_own_stack_raises_nothing(box, tmp_path):
    out = tmp_path / "cdktf.out"
    subprocess.run([sys.executable, "main.py"], cwd=ROOT, env={**box.env, "CDKTF_OUTDIR": str(out)}, check=True)
    assert check(tmp_path, box.env, "cdktf.out")["findings"] == []
    for stack in (out / "stacks").iterdir():
        terraform = Terraform(stack, box.env, provider_of=box)
        terraform.init()
        terraform.run("plan", "-out=plan")
    report = check(tmp_path, box.env, "cdktf.out")
    assert report["findings"] == []
    assert {each["rule"] for each in report["not_checked"]} <= {"configuration-schema", "version-unsupported"}


def test_modules_keep_their_clusters_apart(box, tmp_path):
    shutil.copytree(Path(__file__).parent / "modules", tmp_path, dirs_exist_ok=True)
    (tmp_path / "provider.tf").write_text(PROVIDER)
    terraform = Terraform(tmp_path, box.env, provider_of=box)
    terraform.init()
    terraform.run("plan", "-out=tfplan")
    found = {(x["subject"], x["severity"]) for x in check(tmp_path, box.env, "tfplan")["findings"]}
    assert found == {
        ('module.tainted.aws_eks_addon.late["coredns"]', "error"),
        ('module.deadlocked.aws_eks_addon.late["vpc-cni"]', "error"),
        ('module.fleet["tainted"].aws_eks_addon.late["coredns"]', "error"),
    }
