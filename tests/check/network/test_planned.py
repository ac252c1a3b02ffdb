"""Terraform plans each network, as a module of one root, and `check` reads it alone and with its code."""

import shutil

import pytest

from tests.check.network.cases import BY_A_PLAIN_INDEX, BY_AN_UNSEEN_INDEX, CASES, HEALTHY
from tests.check.source import roots

RULES = ("nodes-cannot-join", "nodes-may-not-join", "aws-unreachable", "port-closed", "dns-blocked")


def raised(report, module):
    found = (each for each in roots.loud(report) if each["subject"].startswith(f"module.{module}."))
    return [each for each in found if each["rule"] in RULES or "Ec2SubnetInvalid" in str(each)]


@pytest.fixture(scope="module")
def reports(module_sandbox, tmp_path_factory):
    folder, alone = tmp_path_factory.mktemp("code"), tmp_path_factory.mktemp("alone")
    modules = {name + "_ok" * x: case.text(healthy=x) for name, case in CASES.items() for x in (False, True)} | HEALTHY
    modules |= BY_A_PLAIN_INDEX | BY_AN_UNSEEN_INDEX
    files = {f"{name}/main.tf": code.replace("NAME", name) for name, code in modules.items()}
    roots.write(folder, files | {"main.tf": "".join(f'module "{x}" {{ source = "./{x}" }}\n' for x in modules)})
    roots.plan(module_sandbox(), folder)
    shutil.copy(folder / "plan.json", alone)
    found = {"with source": roots.check(folder), "alone": roots.check(alone)}
    assert roots.unused(found["with source"]) == []
    assert [x for each in found.values() for x in each["not_checked"] if "failed" in x["reason"]] == []
    return found


@pytest.mark.parametrize("name", CASES)
def test_the_fault_is_found_and_its_twin_is_not(reports, name):
    case = CASES[name]
    for how, report in reports.items():
        found = [each for each in raised(report, name) if each["subject"] == f"module.{name}.{case.subject}"]
        if how == "with source" or not case.needs_source:
            assert [each["severity"] for each in found if case.words in str(each)][:1] == [case.severity], (how, found)
        assert raised(report, f"{name}_ok") == [], how


@pytest.mark.parametrize("name", HEALTHY)
def test_what_works_or_cannot_be_decided_is_quiet(reports, name):
    assert raised(reports["with source"], name) == raised(reports["alone"], name) == []


@pytest.mark.parametrize("name", BY_A_PLAIN_INDEX | BY_AN_UNSEEN_INDEX)
def test_what_rests_on_an_index_is_an_error_only_with_the_code(reports, name):
    (alone,) = raised(reports["alone"], name)
    assert alone["severity"] == "warning"
    assert "--source" in alone["evidence"][-1]
    assert [each["severity"] for each in raised(reports["with source"], name)] == ["error"] * (name in BY_A_PLAIN_INDEX)
