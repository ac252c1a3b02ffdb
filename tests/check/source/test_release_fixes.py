"""Values for a release, pasted where they say, plan and clear their finding. Each case is a module of one root."""

import json
import os
import shutil
import socket

import pytest

from eksready_sandbox import environment
from tests.check.source import roots
from tests.support import helm
from tests.support.terraform import Terraform

pytestmark = pytest.mark.sandbox

ROOT = """
terraform {
  required_providers {
    aws  = { source = "hashicorp/aws", version = "6.25.0" }
    helm = { source = "hashicorp/helm", version = "VERSION" }
  }
}
provider "aws" {
  skip_credentials_validation = true
  skip_requesting_account_id  = true
}
provider "helm" {
  kubernetes EQUALS { host = aws_eks_cluster.main.endpoint }
}
resource "aws_eks_cluster" "main" {
  name     = "main"
  role_arn = "arn:aws:iam::123456789012:role/cluster"
  vpc_config { subnet_ids = ["subnet-1", "subnet-2"] }
}
resource "aws_eks_node_group" "apps" {
  cluster_name  = aws_eks_cluster.main.name
  node_role_arn = "arn:aws:iam::123456789012:role/node"
  subnet_ids    = ["subnet-1"]
  scaling_config {
    min_size     = 2
    desired_size = 2
    max_size     = 2
  }
  taint {
    key    = "dedicated"
    value  = "true"
    effect = "NO_SCHEDULE"
  }
}
"""
REQUIRED = 'terraform {\n  required_providers {\n    helm = { source = "hashicorp/helm" }\n  }\n}\n'
OLD = '{ tolerations = [{ key = "kept", operator = "Exists" }] }'
YAML = "tolerations:\n- {key: kept, operator: Exists}\n"
LATE = 'resource "terraform_data" "late" {}\n'
BY_SET = {"tolerations[0].key": '"kept"', "tolerations[0].operator": '"Exists"'}


def release(*lines, label="this", name='"karpenter"'):
    usual = (f"name = {name}", 'chart = "./charts/karpenter"', 'namespace = "kube-system"')
    return f'resource "helm_release" "{label}" {{\n' + "".join(f"  {x}\n" for x in (*usual, *lines)) + "}\n"


def sets(major, entries, argument="set"):
    if major == 2:
        return "\n  ".join(f'{argument} {{\n    name = "{x}"\n    value = {y}\n  }}' for x, y in entries.items())
    items = "".join(f'    {{ name = "{name}", value = {value} }},\n' for name, value in entries.items())
    return f"{argument} = [\n{items}  ]"


def cases(major):
    """The code, and whether it has a toleration that must be kept."""
    wrapper = REQUIRED + 'variable "settings" {\n  type = any\n}\n' + release("values = try(var.settings.values, [])")
    settings = f"{{\n    values = [yamlencode({OLD})]\n  }}"
    return {
        "no_values": (release(), False),
        "one_line": (release(f"values = [yamlencode({OLD})]"), True),
        "commented": (release(f"values = [\n    yamlencode({OLD}) # no comma, yet\n  ]"), True),
        "heredoc": (release(f"values = [\n<<-END\n{YAML}END\n  ]"), True),
        "file": ({"main.tf": release('values = [\n    file("${path.module}/a.yaml"),\n  ]'), "a.yaml": YAML}, True),
        "late_template": (
            {
                "main.tf": LATE
                + release('values = [templatefile("${path.module}/a.tpl", { id = terraform_data.late.id })]'),
                "a.tpl": YAML + "podAnnotations:\n  id: ${id}\n",
            },
            True,
        ),
        "late_element": (
            LATE
            + release(
                f"values = [yamlencode({OLD}), yamlencode({{ podAnnotations = {{ a = terraform_data.late.id }} }})]"
            ),
            True,
        ),
        "an_expression": (release(f"values = compact([yamlencode({OLD}), null])"), True),
        "under_set": (release(sets(major, BY_SET)), True),
        "late_set": (LATE + release(sets(major, BY_SET | {"podAnnotations.a": "terraform_data.late.id"})), True),
        "beside_a_secret": (release(sets(major, {"token": '"hunter2secret"'}, "set_sensitive")), False),
        "each": (release('for_each = toset(["a", "b"])', f"values = [yamlencode({OLD})]", name="each.key"), True),
        "wrapped": (
            {
                "main.tf": f'module "chart" {{\n  source = "./chart"\n  settings = {settings}\n}}\n',
                "chart/main.tf": wrapper,
            },
            True,
        ),
    }


@pytest.fixture
def terraform(tmp_path, tmp_path_factory):
    """The plan of a new cluster asks AWS nothing, so its endpoint is a port that is held and does not answer."""
    home = tmp_path_factory.mktemp("home")
    environment.write_config_files(home)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{held.getsockname()[1]}"
        env = environment.child_environment(os.environ, folder=home, endpoint=endpoint, access_key="a", secret_key="b")
        yield Terraform(tmp_path, env)


@pytest.mark.parametrize("major", [2, 3])
def test_pasted_values_place_the_pods(terraform, tmp_path, major):
    files = {
        "provider.tf": "",
        "main.tf": ROOT.replace("VERSION", helm.PROVIDER_VERSIONS[major]).replace("EQUALS", "=" * (major == 3)),
    }
    for case, (code, _) in cases(major).items():
        files["main.tf"] += f'module "{case}" {{\n  source = "./{case}"\n  depends_on = [aws_eks_node_group.apps]\n}}\n'
        own = {"versions.tf": REQUIRED, **({"main.tf": code} if isinstance(code, str) else code)}
        files |= {f"{case}/{name}": text for name, text in own.items()}
    roots.write(tmp_path, files)
    shutil.copytree(helm.KARPENTER, tmp_path / "charts/karpenter")

    def stranded():
        terraform.run("plan", "-out=tfplan")
        (tmp_path / "plan.json").write_text(terraform.run("show", "-json", "tfplan").stdout)
        report = roots.check(tmp_path)
        assert not roots.unused(report) and "hunter2secret" not in json.dumps(report)
        assert not [each for each in report["not_checked"] if each["rule"] == "addon-unschedulable"]
        return [each for each in report["findings"] if each["rule"] == "addon-unschedulable"]

    terraform.init()
    found = stranded()
    assert {(each["subject"].split(".")[1], each["severity"]) for each in found} == {(x, "error") for x in cases(major)}
    for case, (_, has_own) in cases(major).items():
        edits = [edit for each in found if f"module.{case}." in each["subject"] for edit in each.get("edits", ())]
        assert edits and ('"kept"' in edits[-1]["text"]) is has_own, case
    roots.paste(tmp_path, found)
    assert stranded() == []
