"""The tree of modules and resources in which Terraform's JSON gives a state, or a plan's ``planned_values``."""

from typing import Any

from eksready.model.values import mapping, sequence


def resources_in(values: object) -> list[tuple[object, dict[str, Any]]]:
    """Each resource, after the address of its module."""
    modules, found = [mapping(values).get("root_module")], []
    while modules:
        module = mapping(modules.pop())
        modules += sequence(module.get("child_modules"))
        address = module.get("address")
        found += [(address, each) for each in sequence(module.get("resources")) if isinstance(each, dict)]
    return found


def eks_addresses(values: object) -> set[str]:
    """Data sources are left out."""
    return {
        str(each.get("address"))
        for _, each in resources_in(values)
        if str(each.get("type")).startswith("aws_eks_") and each.get("mode") != "data"
    }
