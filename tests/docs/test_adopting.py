"""A private cluster from plain HCL, with IRSA, aws-auth and an edited Corefile, adopted as the manual says."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.docs.pages import ROOT, covers
from tests.docs.shell import Shell
from tests.sandbox.driver import Driver, eventually
from tests.support.terraform import Terraform

HCL = Path(__file__).with_name("adopted.tf").read_text()
STUB_ZONE = "corp.example:53 {\n    forward . 10.9.0.2\n}\n"
IRSA = ("vpc-cni", "aws-ebs-csi-driver")


def config_map(cluster, name):
    return cluster.get(f"/api/v1/namespaces/kube-system/configmaps/{name}")["data"]


def what_must_stay(cluster):
    described = cluster.describe()
    addons = (cluster.addon(name) for name in IRSA)
    return (
        [described[key] for key in ("resourcesVpcConfig", "accessConfig", "logging", "roleArn", "tags")],
        [(x["serviceAccountRoleArn"], x.get("podIdentityAssociations") or [], x["createdAt"]) for x in addons],
        [config_map(cluster, name) for name in ("coredns", "aws-auth")],
        sorted(each["metadata"]["uid"] for each in cluster.nodes()),
    )


def export(shell, code):
    order = json.dumps({str(shell.folder / "cdktf.out"): code})
    shell.run(f"{sys.executable} -m tests.docs.synthesize", answer=order, PYTHONPATH=str(ROOT))
    shell.run("eksready export modules/eks")


@pytest.mark.skipif(not shutil.which("jq"), reason="jq is not installed")
@covers(
    stack="existing-repos.md: other_nodes",
    listing="existing-repos.md: jq -r",
    moves="existing-repos.md: moved {",
    call='existing-repos.md: module "eks"',
    roles="existing-repos.md: guard_profile",
    gate="upgrades.md: jq -e",
)
def test_adoption_changes_nothing_that_runs(sandbox, tmp_path, stack, listing, moves, call, roles, gate):
    box = sandbox()
    shell, cluster = Shell(box, tmp_path), Driver(box, "prod")
    terraform = Terraform(tmp_path, shell.env, provider_of=box)
    (tmp_path / "main.tf").write_text(HCL)
    terraform.init()
    terraform.apply()
    cluster.add_addon("kube-proxy", resolveConflicts="OVERWRITE")
    people = "- rolearn: arn:aws:iam::123456789012:role/ops\n  groups: [system:masters]\n"
    metadata = {"name": "aws-auth", "namespace": "kube-system"}
    cluster.apply(
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": metadata,
            "data": {"mapRoles": config_map(cluster, "aws-auth")["mapRoles"] + people},
        }
    )
    edit = json.dumps({"data": {"Corefile": config_map(cluster, "coredns")["Corefile"] + STUB_ZONE}})
    cluster.kubectl("-n", "kube-system", "patch", "configmap", "coredns", "-p", edit)
    before = what_must_stay(cluster)

    export(
        shell,
        re.sub(
            r'    (endpoint|authentication_mode|logs)=.*\n|cluster.add_addon\("vpc.*\n|, identity.*(?=\))',
            "",
            stack.text,
        ),
    )
    addresses = shell.run(listing.text).split()
    own_moves = "".join(
        f'moved {{\n  from = aws_eks_addon.irsa["{name}"]\n  to = module.eks.{address}\n}}\n'
        for name in IRSA
        for address in addresses
        if address.startswith(f"aws_eks_addon.eks_addon-{name}_")
    )
    kept = HCL.partition("# Taken over")[0].replace("aws_eks_cluster.main.name", "module.eks.cluster_name")
    kept = kept.replace("aws_eks_cluster.main.identity[0].oidc[0].issuer", "module.eks.cluster_oidc_issuer_url")
    (tmp_path / "main.tf").write_text(kept + call.text + moves.text + own_moves)
    terraform.init()
    careless = terraform.run("plan", check=False)
    assert careless.returncode == 1
    assert "the default of logs would change that. Write logs=[]" in careless.text
    assert "endpoint_public_access = false -> true" not in careless.text and '-> "API"' not in careless.text

    export(shell, re.sub(r', identity.*ebs"', "", stack.text))
    assert "made elsewhere, role='arn:aws:iam::123456789012:role/prod-ebs'" in terraform.run("plan", check=False).text

    export(shell, stack.text)
    terraform.run("plan", "-out=tfplan")
    shell.run(gate.text)
    assert "warning" not in shell.run("eksready check --live tfplan").replace("0 warnings", "")
    terraform.run("apply", "tfplan")
    assert what_must_stay(cluster) == before
    assert terraform.plan_is_empty()

    export(shell, stack.text.replace('"replicaCount": 2', '"replicaCount": 3'))
    assert "Corefile" in terraform.apply().text, "the guard names the edit that is kept"
    assert len(eventually(lambda: cluster.ready_pods("k8s-app=kube-dns"))) == 3
    assert what_must_stay(cluster) == before
    (tmp_path / "main.tf").write_text(kept + call.text.replace("\n}", f"\n{roles.text}}}"))
    terraform.run("plan", "-destroy", "-out=tfplan")
    shell.run(gate.text, status=1)
