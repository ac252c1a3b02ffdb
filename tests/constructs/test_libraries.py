"""With CDKTF and CDK Terrain both installed, a construct follows its stack."""

import json
import sys

import pytest

from eksready_cdktf import Cluster
from tests.support.libraries import python

# The two apps take turns at every step, so each step has to find its own library again.
BOTH = """
from eksready_cdktf import Cluster, GuardAddons, Vpc, terraform

import importlib, json, sys

assert not {"cdktf", "cdktn"} & sys.modules.keys()
aspect = GuardAddons()
import cdktf, cdktn

BINDINGS = {cdktf: "cdktf_cdktf_provider_aws", cdktn: "cdktn_provider_aws"}


def aws(library, module):
    return importlib.import_module(f"{BINDINGS[library]}.{module}")


def steps(library):
    app = library.App(outdir=library.__name__)
    stack = library.TerraformStack(app, "main")
    library.LocalBackend(stack, path="state")
    aws(library, "provider").AwsProvider(stack, "aws", region="us-east-1", profile="mine")
    yield (vpc := Vpc(stack, "vpc", zones=2))
    yield (cluster := Cluster(stack, "eks", name="main", version="1.36", vpc=vpc))
    yield (group := cluster.add_node_group("main", system=True))
    yield (karpenter := cluster.add_karpenter(install=True))
    yield (pool := karpenter.add_node_pool("general"))
    yield (ready := pool.release.ready)
    yield (role := cluster.add_service_account_role("web", namespace="web", service_account="web"))
    yield library.TerraformOutput(stack, "annotations", value=role.annotations)
    yield aws(library, "eks_addon").EksAddon(stack, "own", cluster_name="${var.x}", addon_name="metrics-server")
    yield library.Aspects.of(stack).add(aspect if library is cdktf else GuardAddons(compute=[group.resource]))
    assert all(isinstance(each, library.TerraformResource) for each in (group.resource, ready, cluster.ready))
    for kind in ("string", "number", "list", "number_list", "string_map", "any"):
        assert terraform.has_tokens(getattr(library.Token, f"as_{kind}")(ready.interpolation_for_attribute("output")))
    yield app.synth()


list(zip(steps(cdktf), steps(cdktn), strict=True))


def refusal(action):
    try:
        action()
    except Exception as error:
        return str(error)


found = {}
for own, other in ((cdktf, cdktn), (cdktn, cdktf)):
    stack = own.TerraformStack(own.App(outdir="mixed"), "mixed")
    provider = aws(other, "provider").AwsProvider(stack, "aws")
    made = (lambda: Cluster.from_name(stack, "old", name="old"), lambda: Vpc(stack, "vpc", provider=provider))
    found[own.__name__] = list(map(refusal, made))
print(json.dumps(found))
"""


@pytest.mark.slow
def test_one_process_holds_an_app_of_each_and_a_stack_of_both_is_refused(tmp_path):
    refusals = json.loads(python("-c", BOTH, cwd=tmp_path))

    old, new = (json.loads((tmp_path / each / "stacks/main/cdk.tf.json").read_text()) for each in ("cdktf", "cdktn"))
    assert old["terraform"]["required_providers"]["aws"] != new["terraform"]["required_providers"]["aws"]
    assert {kind: each.keys() for kind, each in old["resource"].items()} == {
        kind: each.keys() for kind, each in new["resource"].items()
    }
    assert (old["provider"], old["data"]) == (new["provider"], new["data"])
    assert any("-pre_" in each for each in new["resource"]["aws_eks_addon"]["own"]["depends_on"])
    for own, other in (("cdktf", "cdktn"), ("cdktn", "cdktf")):
        assert all(f"mixed/aws is made with {other}, and its stack with {own}." in each for each in refusals[own])


UNUSED = """
from eksready_cdktf import GuardAddons

import sys
import cdktf, cdktn

sys.stderr = sys.stdout
app = cdktn.App(outdir="out")
stack = cdktn.TerraformStack(app, "main")
{}.add(GuardAddons())
app.synth()
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("aspects", "runs"),
    [("cdktn.Aspects.of(stack)", True), ("cdktn.Aspects.of(app)", False), ("cdktf.Aspects.of(stack)", False)],
)
def test_an_aspect_that_the_library_passes_over_says_so(tmp_path, aspects, runs):
    assert ("a GuardAddons never ran" not in python("-c", UNUSED.format(aspects), cwd=tmp_path)) == runs


def test_a_library_without_its_binding_names_its_extra(stack, monkeypatch):
    monkeypatch.setitem(sys.modules, "cdktf_cdktf_provider_aws", None)
    with pytest.raises(ModuleNotFoundError, match=r"pip install '\.\[cdktf\]'"):
        Cluster(stack, "eks", name="main", version="1.36")
