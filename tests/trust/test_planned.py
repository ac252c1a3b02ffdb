"""Terraform plans each fault and its twin, as modules of one root. Each is checked with its source and without."""

import shutil

import pytest

from tests.check.source import roots
from tests.trust.cases import CASES, FILES

RULES = ("identity-missing", "nodes-cannot-join", "nodes-may-not-join")
# Alone, a plan shows only what a policy is made from.
SURE_WITH_SOURCE = ("subject_in_data_source", "subject_that_only_terraform_works_out")


def about(results, module):
    return [each for each in results if each["rule"] in RULES and each["subject"].startswith(f"module.{module}.")]


@pytest.fixture(scope="module")
def reports(module_sandbox, tmp_path_factory):
    folder, alone = tmp_path_factory.mktemp("code"), tmp_path_factory.mktemp("alone")
    modules = {name + "_ok" * x: case.text(healthy=x) for name, case in CASES.items() for x in (False, True)}
    files = {f"{name}/main.tf": code.replace("NAME", name) for name, code in modules.items()}
    files |= {f"{name}/{file}": text for name in modules for file, text in FILES.items()}
    roots.write(folder, files | {"main.tf": "".join(f'module "{x}" {{ source = "./{x}" }}\n' for x in modules)})
    roots.plan(module_sandbox(), folder)
    shutil.copy(folder / "plan.json", alone)
    found = roots.check(folder), roots.check(alone)
    assert roots.unused(found[0]) == []
    return found


@pytest.mark.parametrize("name", CASES)
def test_the_fault_is_found_and_its_twin_is_not(reports, name):
    case, (with_source, alone) = CASES[name], reports
    bare = "warning" if name in SURE_WITH_SOURCE else case.severity
    for report, severity in [(with_source, case.severity), *[(alone, bare)] * (not case.needs_source)]:
        (finding,) = about(report["findings"], name)
        assert (finding["subject"], finding["severity"]) == (f"module.{name}.{case.subject}", severity)
        assert case.words in " ".join(finding["evidence"])
    assert about(with_source["findings"], f"{name}_ok") == about(alone["findings"], f"{name}_ok") == []


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.needs_source])
def test_what_a_plan_alone_does_not_show_is_not_checked(reports, name):
    assert about(reports[1]["findings"], name) == []
    assert CASES[name].subject in {x["subject"].split(".", 2)[2] for x in about(reports[1]["not_checked"], name)}
