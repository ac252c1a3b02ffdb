"""Terraform plans each fault, which shows that the provider lets it through. Every case is a module of one root."""

import json
import shutil

import pytest

from eksready.rules import refusals
from tests.check.constraints.cases import CASES, HEALTHY
from tests.check.source import roots


def refused(report, module):
    found = (each for each in report["findings"] if each["rule"] in refusals.RULES)
    return [each for each in found if each["subject"].startswith(f"module.{module}.")]


@pytest.fixture(scope="module")
def reports(module_sandbox, tmp_path_factory):
    folder, alone, box = tmp_path_factory.mktemp("code"), tmp_path_factory.mktemp("alone"), module_sandbox()
    modules = {name + "_ok" * x: case.text(healthy=x) for name, case in CASES.items() for x in (False, True)}
    modules |= HEALTHY
    files = {f"{name}/main.tf": code.replace("NAME", name) for name, code in modules.items()}
    roots.write(folder, files | {"main.tf": "".join(f'module "{x}" {{ source = "./{x}" }}\n' for x in modules)})
    roots.plan(box, folder)
    shutil.copy(folder / "plan.json", alone)
    found = {"with source": roots.check(folder), "alone": roots.check(alone)}
    assert roots.unused(found["with source"]) == []
    roots.paste(folder, [x for x in found["with source"]["findings"] if x["rule"] in refusals.RULES])
    roots.plan(box, folder)
    return found | {"pasted": roots.check(folder)}


@pytest.mark.parametrize("name", CASES)
def test_the_fault_is_found_and_its_twin_is_not(reports, name):
    case = CASES[name]
    for report in (reports["with source"], *[reports["alone"]] * (not case.needs_source)):
        (finding,) = (
            x
            for x in refused(report, name)
            if x["subject"].startswith(f"module.{name}.{case.subject}") and x["subject"][-1] != "2"
        )
        assert finding["severity"] == case.severity
        assert case.words in f"{finding['message']} {finding['fix']}"
    assert refused(reports["with source"], f"{name}_ok") == refused(reports["alone"], f"{name}_ok") == []


@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_code_is_quiet(reports, name):
    assert refused(reports["with source"], name) == refused(reports["alone"], name) == []


def test_each_edit_clears_its_finding(reports):
    edited = [name for name in CASES if any(each.get("edits") for each in refused(reports["with source"], name))]
    assert len(edited) >= 10
    assert [json.dumps(each) for name in edited for each in refused(reports["pasted"], name)] == []
