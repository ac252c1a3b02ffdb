"""What we generate, against the schemas that EKS serves."""

import json

import jsonschema
import pytest

from eksready.catalogue import CATALOGUE
from tests.constructs.synth import APPS, Stack

VERSIONS = ("1.33", "1.34", "1.35", "1.36")


def default_schema(data, name, kubernetes):
    folder = data / "addons" / name
    (version,) = (
        each["addonVersion"]
        for each in json.loads((folder / "addon.json").read_text())["addonVersions"]
        if any(x["clusterVersion"] == kubernetes and x["defaultVersion"] for x in each["compatibilities"])
    )
    return json.loads((folder / "configurations" / f"{version}.json").read_text())


@pytest.mark.parametrize("compute", ["tainted", "fargate"])
@pytest.mark.parametrize("kubernetes", VERSIONS)
def test_generated_values_fit_the_default_versions_schema(recorded_data, tmp_path, kubernetes, compute):
    stack = Stack(tmp_path)
    cluster = stack.cluster(version=kubernetes, prefix_delegation=True)
    names = set(CATALOGUE)
    if compute == "tainted":
        cluster.add_node_group("apps", taints=[APPS])
    else:
        cluster.add_fargate_profile("all", namespaces=["*"])
        names.remove("aws-efs-csi-driver")  # Its controller is privileged, so synth refuses it there.
    for name in names:
        cluster.add_addon(name)
    output = stack.synth()
    generated = {name for name in names if output.values(name)}
    assert len(generated) == 11 if compute == "tainted" else generated == {"coredns", "vpc-cni"}
    for name in names:
        jsonschema.validate(output.values(name), default_schema(recorded_data, name, kubernetes))
