"""What we generate, against the schemas that EKS serves."""

import itertools
import json

import jsonschema
import pytest
from cdktf import TerraformVariable

from eksready.catalogue import CATALOGUE
from tests.constructs.synth import APPS

VERSIONS = ("1.33", "1.34", "1.35", "1.36")


def default_schema(data, name, kubernetes):
    folder = data / "addons" / name
    (version,) = (
        each["addonVersion"]
        for each in json.loads((folder / "addon.json").read_text())["addonVersions"]
        if any(x["clusterVersion"] == kubernetes and x["defaultVersion"] for x in each["compatibilities"])
    )
    return json.loads((folder / "configurations" / f"{version}.json").read_text())


@pytest.mark.parametrize("compute", ["tainted", "system", "fargate"])
def test_generated_values_fit_the_default_versions_schemas(recorded_data, stack, compute):
    # Synth cannot see this version, so what it generates has to suit them all.
    cluster = stack.cluster(version=TerraformVariable(stack, "kubernetes").string_value, prefix_delegation=True)
    names = set(CATALOGUE)
    if compute != "fargate":
        cluster.add_node_group("apps", taints=[APPS], system=compute == "system")
    else:
        cluster.add_fargate_profile("all", namespaces=["*"])
        names.remove("aws-efs-csi-driver")  # Its controller is privileged, so synth refuses it there.
    for name in names:
        cluster.add_addon(name)
    output = stack.synth()
    generated = {name for name in names if output.values(name)}
    assert len(generated) == 11 if compute != "fargate" else generated == {"coredns", "vpc-cni"}
    for name, kubernetes in itertools.product(names, VERSIONS):
        schema = default_schema(recorded_data, name, kubernetes)
        jsonschema.validators.validator_for(schema)(schema).validate(output.values(name) or {})
