"""A repair declares itself, and the rest of the code and the manual go by that."""

import ast
import re

import pytest
import yaml

from eksready.repairs import registry
from eksready.rules import RULES
from tests.docs.pages import ROOT

REPAIRS = registry.declared()
PERMISSIONS = (ROOT / "docs/permissions.md").read_text()


def test_nothing_outside_the_package_names_a_repair():
    # `untaint` is also Terraform's own command, which findings print and the lock probe runs.
    names = re.compile("|".join(each for each in REPAIRS if each != "untaint"))
    modules = {each.propose.__module__ for each in REPAIRS.values()}
    found = []
    for path in (x for folder in ("eksready", "constructs") for x in (ROOT / folder).rglob("*.py")):
        if path.parent == ROOT / "eksready/repairs":
            continue
        source = path.read_text()
        imports = (
            (x for x in ast.walk(ast.parse(source)) if isinstance(x, ast.ImportFrom)) if "repairs" in source else ()
        )
        imported = {name for x in imports for name in (x.module, *(f"{x.module}.{each.name}" for each in x.names))}
        found += [(path.name, each) for each in (*names.findall(source), *imported & modules)]
    of_the_aws_cli = [("addon_commands.py", "update-addon"), ("new_roles.py", "update-addon")]
    in_help = [("heal.py", "replace-node"), ("heal.py", "update-addon")]
    assert sorted(found) == sorted(of_the_aws_cli + in_help)


def test_a_repair_addresses_rules_that_exist():
    assert {name for each in REPAIRS.values() for name in each.addresses} <= RULES.keys()


@pytest.mark.parametrize("repair", REPAIRS.values(), ids=REPAIRS)
def test_the_manual_grants_what_a_repair_needs(repair):
    roles = (x for block in re.findall(r"```yaml\n(.*?)```", PERMISSIONS, re.S) for x in yaml.safe_load_all(block))
    rules = (rule for each in roles for rule in each.get("rules", ()))
    granted = {f"{verb} {resource}" for each in rules for verb in each["verbs"] for resource in each["resources"]}
    assert set(repair.permissions) <= granted | set(re.findall(r"\w+:[A-Z]\w+", PERMISSIONS))


def test_whatever_changes_an_add_on_in_eks_is_declared_unsafe():
    unsafe = {name for name, each in REPAIRS.items() if not each.safe_while_terraform_waits}
    assert unsafe == {name for name, x in REPAIRS.items() if {"eks:UpdateAddon", "eks:DeleteAddon"} & {*x.permissions}}
    assert unsafe


def test_where_terraform_may_be_waiting_an_unsafe_repair_has_to_be_asked_for():
    assert registry.allowed() - registry.allowed(terraform_may_wait=True) == {"update-addon"}
    assert "update-addon" in registry.allowed(["update-addon"], terraform_may_wait=True)
    with pytest.raises(ValueError, match="Add --allow update-addon"):
        registry.allowed(["overwrite-conflicts"], terraform_may_wait=True)
