"""What `eksready apply` refuses to begin, with a stand-in for Terraform that shows a given plan."""

import json
import sys

import pytest

from eksready.reports.fixes import render as render_fix
from tests.check.builders import DELETE, KEEP, REPLACE, TAINTED, TAINTS, addon, cluster, group, plan, report_of, run
from tests.check.test_release_rules import RELEASE, release

OLD = [cluster(**KEEP), group(**KEEP)]
TERRAFORM = f"""#!{sys.executable} -S
import sys
if sys.argv[1] == "show":
    print(open("plan.json").read())
elif sys.argv[1] == "apply":
    print("Error: bad value hunter2-secret")
    open("applied", "w").close()
"""


@pytest.fixture
def applies(tmp_path):
    (tmp_path / "terraform").write_text(TERRAFORM)
    (tmp_path / "terraform").chmod(0o755)
    (tmp_path / "saved").touch()

    def apply(resources, *arguments):
        (tmp_path / "plan.json").write_text(json.dumps(plan(*resources)))
        result = run("apply", f"--program={tmp_path}/terraform", f"-chdir={tmp_path}", *arguments, stdin="yes\n")
        began = (tmp_path / "applied").exists()
        assert (result.exit_code, "Stopped" in result.stderr) == ((0, False) if began else (1, True))
        apply.said = result.stdout + result.stderr
        return began

    return apply


@pytest.mark.parametrize("approval", [("-auto-approve",), ("saved",), ()], ids=str)
def test_a_cluster_is_not_replaced_however_the_plan_is_approved(applies, approval):
    assert not applies([cluster(**REPLACE)], *approval)


def test_a_suppression_lets_it_through_with_its_addons(applies, tmp_path):
    entry = 'rule = "cluster-replaced"\naddress = "aws_eks_cluster.main"\nreason = "it is empty"'
    (tmp_path / "eksready.suppressions.toml").write_text(f"schema_version = 1\n[[suppress]]\n{entry}\n")
    assert applies([cluster(**REPLACE), group(**REPLACE), addon(**REPLACE)], "-auto-approve")


OTHER = group("aws_eks_node_group.data", taint=[TAINTS[0] | {"value": "data"}])
SELECTOR = {"nodeSelector": {"kubernetes.io/os": "windows"}}
NO_PATCH = ("--deny=add-tolerations",)
CASES = {
    "tolerations help": ([cluster(), group(taint=TAINTS), addon()], (), True),
    "an update helps": ([cluster(), group(taint=TAINTS), addon()], NO_PATCH, True),
    "both are denied": ([cluster(), group(taint=TAINTS), addon()], (*NO_PATCH, "--deny=update-addon"), False),
    "declared, no patch": ([cluster(), group(taint=TAINTS), addon(values={"replicaCount": 1})], NO_PATCH, False),
    "no group is marked": ([cluster(), group(taint=TAINTS), OTHER, addon()], (), False),
    "a selector": ([cluster(), group(), addon(values=SELECTOR)], (), False),
    "no compute": ([cluster(), addon(after=[])], (), False),
    "core add-on replaced": ([*OLD, addon(**REPLACE)], (), False),
    "driver replaced": ([*OLD, addon("snapshot-controller", **REPLACE)], (), False),
    "driver removed": ([*OLD, addon("aws-efs-csi-driver", **DELETE)], (), False),
    "driver removed, preserved": ([*OLD, addon("aws-efs-csi-driver", preserve=True, **DELETE)], (), True),
    "preserved driver replaced": ([*OLD, addon("cert-manager", preserve=True, **REPLACE)], (), False),
    "unknown add-on replaced": ([*OLD, addon("vendor_product", **REPLACE)], (), False),
    "preserved add-on replaced": ([*OLD, addon("vendor_product", preserve=True, **REPLACE)], (), True),
    "harmless add-on replaced": ([*OLD, addon("metrics-server", **REPLACE)], (), True),
    "cluster renamed": ([cluster("aws_eks_cluster.old", **DELETE), cluster()], (), False),
    "another cluster": ([cluster("aws_eks_cluster.old", name="old", **DELETE), cluster()], (), True),
    "another region": ([cluster("aws_eks_cluster.old", region="a", **DELETE), cluster(region="b")], (), True),
    "only a warning": ([cluster(), group(), addon(timeouts={"create": "5m"})], (), True),
}


@pytest.mark.parametrize(("resources", "options", "expected"), CASES.values(), ids=CASES)
def test_only_an_error_that_no_allowed_repair_addresses_stops_it(applies, resources, options, expected):
    assert applies(resources, "-auto-approve", *options) is expected


def test_a_tainted_addon_that_the_state_does_not_show_is_not_replaced_unseen(applies):
    tainted = addon("cert-manager", **TAINTED)
    assert not applies([*OLD, tainted], "-auto-approve")


def test_sensitive_values_are_withheld_before_the_cluster_has_been_read(applies):
    secret = addon("metrics-server", {"podLabels": {"k": "hunter2-secret"}}, secret=["configuration_values"])
    assert applies([*OLD, secret], "-auto-approve")
    assert ("bad value (withheld)" in applies.said, "hunter2" in applies.said) == (True, False)


@pytest.mark.parametrize(
    ("old", "new", "moved"),
    [
        ("aws_eks_cluster.old", "aws_eks_cluster.main", ("aws_eks_cluster.old", "aws_eks_cluster.main")),
        ("module.a.aws_eks_cluster.x", "module.b.aws_eks_cluster.x", ("module.a", "module.b")),
    ],
)
def test_a_renamed_cluster_is_given_its_moved_block(old, new, moved):
    (finding,) = report_of(cluster(entry={"address": old}, **DELETE), cluster(entry={"address": new})).findings
    assert render_fix(finding.fix).endswith("moved {{\n  from = {}\n  to   = {}\n}}".format(*moved))


@pytest.mark.parametrize(
    ("options", "is_tried"), [((), True), (("--deny=keep-release",), False), ((f"-replace={RELEASE}",), False)]
)
def test_a_tainted_release_with_crds_is_never_replaced_for_want_of_being_kept(applies, monkeypatch, options, is_tried):
    monkeypatch.setattr("eksready.commands.recover.releases.ReleaseRecovery.why_not_to_keep", lambda *_: "")
    assert not applies([*OLD, release("karpenter-crd", **TAINTED)], "-auto-approve", *options)
    assert (f"release-replaced  {RELEASE}" in applies.said, "will try to keep" in applies.said) == (True, is_tried)


def test_nor_is_it_where_its_cluster_cannot_be_seen(applies):
    assert not applies([*OLD, release("karpenter-crd", **TAINTED)], "-auto-approve")
    assert (f"release-replaced  {RELEASE}" in applies.said, "will not try to keep" in applies.said) == (True, True)
