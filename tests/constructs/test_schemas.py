"""What we generate, against the schemas that EKS serves."""

import json
from dataclasses import replace

import jsonschema
import pytest
from cdktf import TerraformVariable

from eksready.analysis import remedies
from eksready.catalogue import CATALOGUE
from eksready.model import configuration
from tests.constructs.synth import APPS
from tests.support.addons import REQUIRED

VERSIONS = ("1.33", "1.34", "1.35", "1.36")
WITH_DEPLOYMENTS = 14


def offered(folder):
    """Each version that runs on one of ``VERSIONS``, and whether it is the default on one."""
    for each in json.loads((folder / "addon.json").read_text())["addonVersions"]:
        if fitting := [x for x in each["compatibilities"] if x["clusterVersion"] in VERSIONS]:
            yield each["addonVersion"], any(x["defaultVersion"] for x in fitting)


def faults(folder, version, values):
    if not values:
        return []
    schema = json.loads((folder / "configurations" / f"{version}.json").read_text())
    return [each.message for each in jsonschema.validators.validator_for(schema)(schema).iter_errors(values)]


@pytest.mark.parametrize("compute", ["tainted", "system", "fargate"])
def test_generated_values_fit_the_schema_of_each_version(recorded_data, stack, compute):
    # Synth cannot see this version, so what it generates without a pin has to suit the defaults of them all.
    cluster = stack.cluster(version=TerraformVariable(stack, "kubernetes").string_value, prefix_delegation=True)
    names = set(CATALOGUE)
    if compute != "fargate":
        cluster.add_node_group("apps", taints=[APPS], system=compute == "system")
    else:
        cluster.add_fargate_profile("all", namespaces=["*"])
        names.remove("aws-efs-csi-driver")  # Its controller is privileged, so synth refuses it there.
    for name in names:
        cluster.add_addon(name, configuration=REQUIRED.get(name))
    output, model = stack.synth(), cluster._model()
    generated = {name for name in names - {"vpc-cni"} if output.values(name) != REQUIRED.get(name)}
    assert len(generated) == WITH_DEPLOYMENTS if compute != "fargate" else generated == {"coredns"}

    pins = 0
    for addon in model.addons:
        folder, unpinned = recorded_data / "addons" / addon.name, output.values(addon.name) or {}

        def values_for(version, addon=addon):
            # To synthesize each of some 500 pins would take minutes.
            pinned = replace(addon, spec=replace(addon.spec, version=version))
            return configuration.merge(addon.spec.configuration, remedies.for_code(model, pinned))

        assert values_for(addon.spec.version) == unpinned
        for version, is_default in offered(folder):
            pins += 1
            assert faults(folder, version, values_for(version)) == [], (addon.name, version)
            assert not is_default or faults(folder, version, unpinned) == [], (addon.name, version)
    assert pins > 500
