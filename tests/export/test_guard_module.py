"""The guard module in the real Terraform and OpenTofu, with no provider and a stand-in for the guard."""

import json
import subprocess
from datetime import timedelta

import pytest
import yaml

from eksready.analysis.workloads import scheduling_values
from eksready.catalogue import CATALOGUE, traits_of
from eksready.commands.guard.command import STEPS, shell_command
from eksready.model.access import AssumedRole
from eksready.model.configuration import merge, nest
from eksready.model.timeouts import Timeouts, deadlines_of
from eksready.model.unknown import Unknown
from eksready.sources import guard_input

SECRET = "hunter2"
ROOT = """
variable "addons" { type = any }
variable "values" {
  type      = map(string)
  sensitive = true
}
variable "role" { default = "applier" }
variable "nodes" { default = "one" }
variable "repairs" {
  type    = any
  default = {}
}

resource "terraform_data" "nodes" { input = var.nodes }

module "guard" {
  source       = "./guard"
  cluster_name = "main"
  cluster_arn  = "arn:aws:eks:us-east-1:111122223333:cluster/main"
  addons = {
    for name, addon in var.addons : name => merge(addon, { configuration_values = lookup(var.values, name, null) })
  }
  wait_for          = [terraform_data.nodes.output]
  created           = [terraform_data.addon.id]
  repairs           = var.repairs
  guard_assume_role = [{ role_arn = var.role, external_id = sensitive("x") }]
}

resource "terraform_data" "addon" { triggers_replace = module.guard.cluster_name }
output "timeouts" { value = module.guard.timeouts }
"""


@pytest.fixture
def configure(recorded, export, tmp_path):
    export("--guard-module", tmp_path / "guard")
    (tmp_path / "main.tf").write_text(ROOT)
    recorded.terraform.init()

    def write(addons, **values):
        (tmp_path / "terraform.tfvars.json").write_text(json.dumps({"addons": addons, "values": values}))

    return write


def with_secrets(name):
    pod = {
        "tolerations": [{"key": "${not} %{code} $(or) `this`"}],
        "nodeSelector": {"a": "b"},
        "affinity": {"nodeAffinity": {}},
        "resources": {"requests": {"cpu": "1"}},
        "podLabels": {"c": "d"},
        "replicaCount": 3,
        "replicas": 4,
        "env": {"TOKEN": SECRET, "tolerations": SECRET},
    }
    values = {"computeType": "Fargate", "corefile": SECRET, **pod}
    for workload in traits_of(name).workloads:
        values = merge(values, nest(workload.prefix, pod) if workload.prefix else pod)
    return values


def test_the_guard_gets_the_scheduling_values_and_nothing_else(recorded, configure, tmp_path):
    names = [*CATALOGUE, "unlisted"]
    texts = {
        name: (yaml.safe_dump if index % 2 else json.dumps)(with_secrets(name)) for index, name in enumerate(names)
    }
    configure({name: {} for name in (*names, "plain", "broken")}, **texts, broken=f"[{SECRET}")

    output = recorded.terraform.apply().output

    steps = recorded.steps()
    assert [step for step, _ in steps] == list(STEPS)
    assert output.count("the guard speaks") == len(STEPS)
    assert SECRET not in output + str(steps) + (tmp_path / "terraform.tfstate").read_text()
    wave = guard_input.parse(steps[0][1])
    assert "${not}" not in output + (tmp_path / "terraform.tfstate").read_text(), "not even what places the pods"
    assert wave.guarded("coredns").addon.spec.public == frozenset()
    for name in names:
        assert wave.guarded(name).addon.spec.configuration == scheduling_values(name, with_secrets(name))
        assert wave.guarded(name).deadlines == deadlines_of(traits_of(name).timeouts)
    assert not wave.guarded("plain").addon.spec.declared
    assert isinstance(wave.guarded("broken").addon.spec.configuration, Unknown)
    assert wave.access.roles == (AssumedRole("applier", external_id="x"),)


def test_it_reruns_for_a_change_and_not_for_another_role(recorded, configure):
    terraform = recorded.terraform
    configure({"coredns": {}}, coredns='{"corefile": "a"}')
    terraform.apply()
    recorded.steps()
    assert terraform.plan_is_empty("-var", "role=planner")

    configure({"coredns": {}}, coredns='{"corefile": "b"}')
    for arguments in ((), ("-var", "nodes=two")):
        output = terraform.apply(*arguments).output
        assert [step for step, _ in recorded.steps()] == list(STEPS)
        assert "terraform_data.addon must be replaced" not in output


def test_values_that_are_not_sensitive_may_be_shown(recorded, configure, tmp_path):
    configure({"coredns": {}}, coredns='{"nodeSelector": {"pool": "system"}}')
    (tmp_path / "main.tf").write_text(ROOT.replace("sensitive = true", ""))
    recorded.terraform.apply()
    assert guard_input.parse(recorded.steps()[0][1]).guarded("coredns").addon.spec.public == {"system"}


def test_timeouts_follow_the_policy(recorded, configure):
    configure({"coredns": {"timeout_minutes": {"health_lag": 30, "update": 90}}})
    recorded.terraform.apply()
    deadlines = guard_input.parse(recorded.steps()[0][1]).guarded("coredns").deadlines
    assert deadlines == deadlines_of(Timeouts(health_lag=timedelta(minutes=30), update=timedelta(minutes=90)))
    shown = json.loads(recorded.terraform.run("output", "-json", "timeouts").stdout)
    assert shown == {"coredns": {"create": "2400s", "update": "5400s", "delete": "2400s"}}

    for addon, message in (
        ({"timeout_minutes": {"create": 20}}, "timeouts of coredns must be longer"),
        ({"timeout_minutes": {"creat": 40}}, "timeout_minutes takes"),
        ({"identity": "iam"}, "identity must be"),
    ):
        configure({"coredns": addon})
        assert message in recorded.terraform.run("plan", check=False).text


def test_a_slip_in_the_repairs_fails_the_plan(recorded, configure):
    configure({"coredns": {}})
    for repairs, message in (
        ('{ deny = ["restart-pod"] }', "The repairs are add-tolerations"),
        ('{ allow = ["untaint"], deny = ["untaint"] }', "both allowed and denied"),
    ):
        assert message in recorded.terraform.run("plan", f"-var=repairs={repairs}", check=False).text


def test_its_commands_are_the_guards_own(recorded, export, tmp_path):
    export("--guard-module", tmp_path)
    terraform = recorded.terraform
    terraform.run("fmt", "-check", "-diff")
    shown = subprocess.run(
        [terraform.program, "console"],
        input="jsonencode(local.commands)",
        cwd=tmp_path,
        env=terraform.env,
        capture_output=True,
        text=True,
        check=True,
    )
    assert json.loads(json.loads(shown.stdout)) == {step: shell_command(step) for step in STEPS}


RELEASES = """
variable "releases" { type = any }

module "guard" {
  source       = "./guard"
  cluster_name = "main"
  cluster_arn  = "arn:aws:eks:us-east-1:111122223333:cluster/main"
  releases     = { for name, each in var.releases : name => merge(each, { values = sensitive(each.values) }) }
  created      = [terraform_data.release.id]
}

resource "terraform_data" "release" { input = module.guard.release_timeouts["web"] }
"""


def test_the_guard_gets_a_releases_names_and_only_the_values_that_place_its_pods(recorded, export, tmp_path):
    placing = {"tolerations": [{"key": "a"}], "replicas": 1}
    values = yaml.safe_dump({**placing, "password": SECRET})
    releases = {
        "nodes": {"chart": "./charts/karpenter-1.14.1.tgz", "namespace": "kube-system", "values": values},
        "web": {"chart": "oci://registry.example.com/web", "version": "1.0.0", "values": values, "timeout": 60},
    }
    export("--guard-module", tmp_path / "guard")
    (tmp_path / "main.tf").write_text(RELEASES)
    (tmp_path / "terraform.tfvars.json").write_text(json.dumps({"releases": releases}))
    recorded.terraform.init()

    assert "the guard speaks" in recorded.terraform.apply().output

    steps = recorded.steps()
    assert [step for step, _ in steps] == list(STEPS)
    assert SECRET not in steps[0][1] + (tmp_path / "terraform.tfstate").read_text()
    nodes, web = guard_input.parse(steps[0][1]).releases
    assert (nodes.release.id, nodes.release.name) == ("kube-system/nodes", "karpenter")
    assert nodes.release.spec.configuration == placing
    assert (web.release.id, web.release.spec.configuration) == ("default/web", {})
    assert [each.deadlines.create.total_seconds() for each in (nodes, web)] == [600, 60]
