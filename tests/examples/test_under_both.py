"""Every example is the same Terraform under CDKTF and CDK Terrain, and a deployed stack moves between them."""

import json

from tests.support.app import CORE, ROOT, App
from tests.support.libraries import BINDINGS, for_library, python

NAMES = {"eksready", "minimal", "production", "existing-cluster", "fargate", "private", "auto-mode", "ipv6"}
FLEET = {"staging-us", "prod-us", "prod-eu"}
EVERY_EXAMPLE = """
import runpy, sys
runpy.run_module("stacks.examples", run_name="__main__")
print(*(name for name in ("cdktf", "cdktn") if f"{name}._jsii" in sys.modules))
"""
MOVED = f"""
set_aws_provider_version(stack, "6.25.0")
cluster = Cluster(stack, "eks", name="main", version="1.34", vpc=default_vpc)
cluster.add_node_group("main", taints=[Taint("dedicated", "apps")], system=True)
cluster.add_load_balancer_controller(repository={str(ROOT / "tests/charts")!r})
"""


def written(stack):
    """Its files. What names the library's version or the provider's is left out."""
    files = {str(x.relative_to(stack)): x.read_bytes() for x in stack.rglob("*") if x.is_file()}
    assert str(stack.parents[2]).encode() not in files["cdk.tf.json"]
    body = json.loads(files["cdk.tf.json"])
    del body["//"]["metadata"]["version"]
    assert body["terraform"]["required_providers"].pop("aws")["source"] in ("aws", "hashicorp/aws")
    return files | {"cdk.tf.json": body}


def test_every_example_has_the_same_addresses_arguments_and_charts_under_both(tmp_path):
    for library in BINDINGS:
        env = {"CDKTF_OUTDIR": str(tmp_path / library), "CHART_REPOSITORY": str(ROOT / "tests/charts")}
        assert python("-c", EVERY_EXAMPLE, cwd=ROOT, CDK_LIBRARY=library, **env).split() == [library]
        stacks = json.loads((tmp_path / library / "manifest.json").read_text())["stacks"]
        assert stacks.keys() == NAMES | FLEET
        assert not any(each["annotations"] for each in stacks.values())

    for name in NAMES | FLEET:
        assert written(tmp_path / "cdktn/stacks" / name) == written(tmp_path / "cdktf/stacks" / name), name


def test_the_app_alone_builds_only_the_default_stack(tmp_path):
    python("main.py", cwd=ROOT, CDKTF_OUTDIR=str(tmp_path), CDK_LIBRARY="cdktn")
    assert [each.name for each in tmp_path.glob("stacks/*")] == ["eksready"]


def test_a_deployed_stack_moves_to_cdktn_and_a_newer_provider_and_back_with_empty_plans(sandbox, tmp_path):
    app = App(sandbox(), tmp_path, MOVED)
    code, lock = tmp_path / "main.py", tmp_path / "cdktf.out/stacks/eksready/.terraform.lock.hcl"
    app.synth().apply()

    code.write_text(for_library("cdktn", code.read_text()))
    app.run("python", "main.py")
    assert app.terraform().plan_is_empty()

    # The CLI brings the lock file up to date by itself. This deploy also has the newer provider write the state.
    code.write_text(code.read_text().replace("6.25.0", "6.46.0"))
    assert "No changes." in app.run("cdktn", "deploy", "--auto-approve").output
    assert '"6.46.0"' in lock.read_text()

    code.write_text(for_library("cdktf", code.read_text()))
    app.synth()
    app.assert_settled("main", CORE)
