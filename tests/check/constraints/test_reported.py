"""Faults drawn from public reports, each with a healthy twin. The verdicts are model-labelled."""

import json

import pytest

from tests.check.builders import run

REFUSED = (
    *("min-above-desired", "release-version-stale", "custom-image-with-version", "group-replaced-under-same-name"),
    *("template-and-disk-size", "arm-with-default-ami", "root-volume-below-image", "public-subnets-no-public-ip"),
    *("user-data-not-mime", "al2023-bootstrap-script", "custom-networking-no-eniconfig"),
    *("cluster-in-one-zone", "control-plane-zone-unsupported", "fargate-in-public-subnets", "log-group-after-cluster"),
    *("access-entry-twice", "access-entry-with-config-map", "access-policy-without-entry", "terraform-locked-out"),
    *("addon-name-unknown", "addon-role-removed"),
)


@pytest.fixture
def reports(recorded_data):
    return recorded_data.with_name("reports")


def loud(path):
    findings = json.loads(run("check", path, "--format=json").stdout)["findings"]
    return [each for each in findings if each["severity"] != "note"]


@pytest.mark.parametrize("name", REFUSED)
def test_a_request_that_aws_refuses_gets_its_verdict(reports, name):
    expected = json.loads((reports / "expected.json").read_text())[name]
    found = [each for each in loud(reports / f"{name}.json") if each["subject"] == expected["subject"]]
    found = [each for each in found if expected["verdict"] == "flag" or each["severity"] == "error"]
    assert expected["mention"].lower() in json.dumps(found).lower()


def test_every_twin_is_quiet(reports):
    twins = {name: x for name, x in json.loads((reports / "expected.json").read_text()).items() if name.endswith("-ok")}
    found = [(name, each) for name in twins for each in loud(reports / f"{name}.json")]
    assert len(twins) >= len(REFUSED)
    assert [(name, x) for name, x in found if x["severity"] == "error" or x["subject"] == twins[name]["subject"]] == []
