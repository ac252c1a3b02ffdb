"""The access step, against an EKS made of replies and a Terraform that only gives its state."""

import json
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from eksready.cli import main
from eksready.clients.terraform.program import Terraform, TerraformError
from eksready.sources.terraform.root_module import may_import
from tests.teardown.fakes import ACCOUNT, ARN, refusal

CREATOR, OTHER = (f"arn:aws:iam::{ACCOUNT}:{each}" for each in ("role/ci/deploy", "user/ana"))
POLICY = "arn:aws:eks::aws:cluster-access-policy/"
ADMIN = {"policyArn": f"{POLICY}AmazonEKSClusterAdminPolicy", "accessScope": {"type": "cluster"}}
ADVICE = f"""\
To keep it, add to the root module:
    import {{
      to = aws_eks_access_entry.admin
      id = "shop:{CREATOR}"
    }}
Or delete it, and let Terraform make a new one:
    aws eks delete-access-entry --cluster-name shop --principal-arn {CREATOR} --region us-east-1
"""


def stored(kind, **attributes):
    return {"mode": "managed", "type": kind, "name": "it", "instances": [{"attributes": attributes}]}


def stored_entry(cluster="shop", region="us-east-1", principal=CREATOR):
    arn = f"arn:aws:eks:{region}:{ACCOUNT}:access-entry/{cluster}/role/1"
    return stored("aws_eks_access_entry", cluster_name=cluster, principal_arn=principal, access_entry_arn=arn)


class World:
    name = "terraform"

    def __init__(self, folder):
        self.folder, self.entries, self.policies, self.denied = folder, {}, [ADMIN], set()
        self.cluster = {"arn": ARN, "accessConfig": {"authenticationMode": "API"}}
        self.resources, self.pulls, self.before_pull = [stored("aws_eks_cluster", name="shop", arn=ARN)], 0, lambda: 0
        self.add(CREATOR, f"arn:aws:sts::{ACCOUNT}:assumed-role/deploy/{{{{SessionName}}}}")
        self.synthesize()

    def add(self, principal, username):
        self.entries[principal] = {"principalArn": principal, "type": "STANDARD", "username": username}

    def synthesize(self, **sections):
        stack = {"resource": {"aws_eks_access_entry": {"admin": {"principal_arn": CREATOR}}}, **sections}
        (self.folder / "cdk.tf.json").write_text(json.dumps(stack))

    def _allow(self, call):
        if call in self.denied:
            raise refusal("AccessDeniedException")

    def describe_cluster(self, name):
        return {"cluster": self.cluster}

    def describe_access_entry(self, clusterName, principalArn):
        self._allow("describe")
        if principalArn not in self.entries:
            raise refusal("ResourceNotFoundException")
        return {"accessEntry": dict(self.entries[principalArn])}

    def delete_access_entry(self, clusterName, principalArn):
        self._allow("delete")
        self._allow(principalArn)
        del self.entries[principalArn]

    def get_paginator(self, _):
        return SimpleNamespace(
            paginate=lambda **_: self._allow("list") or [{"associatedAccessPolicies": self.policies}]
        )

    def capture(self, *arguments):
        assert arguments == ("state", "pull")
        self.pulls += 1
        self.before_pull()
        return json.dumps({"resources": self.resources})

    def run(self, deny=(), mode="on"):
        spec = {"schema_version": 1, "cluster": {"name": "shop", "arn": ARN}, "wave": "cluster", "addons": []}
        spec |= {"admins": [CREATOR, OTHER], "repairs": {"deny": deny}}
        env = {"EKSREADY_GUARD_SPEC": json.dumps(spec), "EKSREADY_GUARD": mode, "EKSREADY_TERRAFORM_PID": "1"}
        return CliRunner().invoke(main, "guard access", env=env, catch_exceptions=False)


@pytest.fixture
def world(monkeypatch, tmp_path):
    made = World(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EKSREADY_AUDIT_LOG", str(tmp_path / "audit.jsonl"))
    monkeypatch.setattr("eksready.reconcile.live_cluster.Aws", lambda _: SimpleNamespace(eks=made))
    monkeypatch.setattr(Terraform, "running", lambda _: made)
    return made


@pytest.mark.parametrize(
    "others", [[], [stored_entry(cluster="other")], [stored_entry(region="eu-west-1")], [stored_entry(principal=OTHER)]]
)
def test_the_creators_entry_is_deleted_so_that_terraform_can_make_it(world, others):
    world.resources += others
    result = world.run()
    assert (result.exit_code, world.entries) == (0, {})
    log = map(json.loads, (world.folder / "audit.jsonl").read_text().splitlines())
    assert [(each["repair"], each["target"], each["outcome"]) for each in log] == [
        ("release-creator-entry", f"access entry of {CREATOR}", outcome) for outcome in ("started", "done")
    ]


def test_an_entry_that_terraform_manages_stays(world):
    world.resources.append(stored_entry())
    result = world.run()
    assert (result.exit_code, result.output, list(world.entries)) == (0, "", [CREATOR])


def test_an_entry_that_this_apply_imports_stays_and_does_not_fail_it(world):
    world.entries[CREATOR]["kubernetesGroups"] = ["ops"]
    world.synthesize(**{"import": [{"to": "aws_eks_access_entry.admin", "id": f"shop:{CREATOR}"}]})
    result = world.run()
    assert (result.exit_code, result.output, list(world.entries)) == (0, "", [CREATOR])


def test_a_cluster_that_this_apply_imports_need_not_be_in_the_state(world):
    world.resources.clear()
    world.synthesize(**{"import": [{"to": "aws_eks_cluster.main", "id": "shop"}]})
    assert (world.run().exit_code, world.entries) == (0, {})


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda world: world.entries.clear(), ""),
        (lambda world: world.cluster.update(accessConfig={"authenticationMode": "CONFIG_MAP"}), ""),
        (lambda world: world.denied.add("describe"), "The access entries of shop are not checked"),
        (
            lambda world: world.cluster.update(arn=ARN.replace(ACCOUNT, "9" * 12)),
            "The access entries of shop are not checked",
        ),
    ],
)
def test_with_no_entry_in_sight_the_state_is_not_read(world, change, said):
    change(world)
    result = world.run()
    assert (result.exit_code, result.output.partition(":")[0], world.pulls) == (0, said, 0)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda world: world.entries[CREATOR].update(type="EC2_LINUX"), "it is of the type EC2_LINUX"),
        (lambda world: world.entries[CREATOR].update(kubernetesGroups=["ops"]), "it has the Kubernetes group ops"),
        (lambda world: world.entries[CREATOR].update(username="ci"), "it has the username ci"),
        (lambda world: world.entries[CREATOR].update(tags={"stack": "iam"}), "it has the tag stack"),
        (lambda world: world.policies.append(ADMIN | {"policyArn": f"{POLICY}View"}), "it has the policy View"),
        (lambda world: setattr(world, "policies", [ADMIN | {"accessScope": {"type": "namespace"}}]), "whole cluster"),
        (lambda world: world.denied.add("list"), "its policies could not be read"),
        (lambda world: world.denied.add("delete"), "it could not be deleted"),
        (
            lambda world: setattr(world, "before_pull", lambda: world.entries[CREATOR].update(username="x")),
            "not be deleted",
        ),
    ],
)
def test_an_entry_that_has_to_stay_fails_the_step_with_both_ways_out(world, change, reason):
    change(world)
    result = world.run()
    assert (result.exit_code, list(world.entries)) == (1, [CREATOR])
    assert reason in result.stdout
    assert result.stdout.endswith(ADVICE)


def test_the_repair_can_be_denied(world):
    result = world.run(deny=["release-creator-entry"])
    assert (result.exit_code, list(world.entries), result.stdout.endswith(ADVICE)) == (1, [CREATOR], True)


def test_warn_mode_deletes_nothing(world):
    result = world.run(mode="warn")
    assert (result.exit_code, list(world.entries), result.stdout[:12]) == (0, [CREATOR], "would repair")


def test_the_creator_is_not_locked_out_by_a_step_that_fails(world):
    world.add(OTHER, "ana")
    assert (world.run().exit_code, list(world.entries)) == (1, [CREATOR, OTHER])


def test_once_an_entry_is_deleted_the_step_passes_so_that_terraform_makes_it_again(world):
    world.add(OTHER, OTHER)
    world.denied.add(OTHER)
    assert (world.run().exit_code, list(world.entries)) == (0, [OTHER])


def unreadable():
    raise TerraformError("state pull failed near hunter2")


@pytest.mark.parametrize(
    "change", [lambda world: setattr(world, "before_pull", unreadable), lambda world: world.resources.clear()]
)
def test_a_state_that_proves_nothing_deletes_nothing_and_fails_nothing(world, change):
    change(world)
    result = world.run()
    assert (result.exit_code, list(world.entries), result.stdout.endswith(ADVICE)) == (0, [CREATOR], True)
    assert "hunter2" not in result.output


@pytest.mark.parametrize(
    ("address", "identifier", "expected"),
    [
        ("module.eks.aws_eks_access_entry.admin", '"shop:me"', True),
        ("aws_eks_access_entry.admin[each.key]", '"shop:${each.key}"', True),
        ("aws_eks_access_entry.admin", "local.entry", True),
        ("aws_eks_access_entry.admin", '"shop:you"', False),
        ("aws_iam_role.admin", "local.role", False),
    ],
)
def test_an_import_block_in_hcl(tmp_path, address, identifier, expected):
    other = 'import {\n  to = aws_vpc.main\n  id = "vpc-1"\n}\n'
    (tmp_path / "main.tf").write_text(f"{other}\nimport {{\n  id = {identifier}\n  to = {address}\n}}\n")
    assert may_import(tmp_path, "aws_eks_access_entry", "shop:me") is expected


@pytest.mark.parametrize(
    ("words", "variable"), [(["-state=other.tfstate"], ""), (["--state", "other.tfstate"], ""), ([], "-state=other")]
)
def test_a_run_with_a_state_file_of_its_own_is_not_read(monkeypatch, words, variable):
    process = SimpleNamespace(exe=lambda: "/bin/tofu", cmdline=lambda: ["tofu", "apply", *words])
    monkeypatch.setattr("psutil.Process", lambda _: process)
    monkeypatch.setenv("TF_CLI_ARGS_apply", variable)
    with pytest.raises(TerraformError, match="was given -state"):
        Terraform.running(1)


def test_a_repair_that_does_not_exist_is_bad_input(world):
    result = world.run(deny=["reboot"])
    assert "'reboot' is not a repair" in result.output
