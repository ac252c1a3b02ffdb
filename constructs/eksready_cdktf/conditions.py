"""Additions to a resource's ``lifecycle`` block, which keep whatever the user has put there."""

from collections.abc import Sequence

from eksready_cdktf import terraform
from eksready_cdktf.binding import TerraformResource


def ignore(resource: TerraformResource, *paths: str) -> None:
    """These arguments count when the resource is created or replaced. Otherwise ``self`` has what AWS has."""
    _extend(resource, "ignore_changes", paths)


def require(resource: TerraformResource, condition: str, message: str) -> None:
    """Fails the plan unless the expression holds. ``message`` is a template, and both may read ``self``.

    A condition that is unknown in the plan is judged only during the apply, when other resources may have gone.
    """
    _extend(resource, "postcondition", [{"condition": f"${{{condition}}}", "error_message": message}])


def set_default(resource: TerraformResource, flag: str) -> None:
    if flag not in terraform.body(resource).get("lifecycle", {}):
        resource.add_override(f"lifecycle.{flag}", True)


def _extend(resource: TerraformResource, key: str, items: Sequence[object]) -> None:
    given = _written(resource, key)
    if not given:
        resource.add_override(f"lifecycle.{key}", list(items))
    elif given != ["all"]:
        # CDKTF adds an override's list to that of the ``lifecycle`` argument, and drops an earlier override's.
        resource.add_override(f"lifecycle.{key}", [])
        argument = _written(resource, key)
        wanted = [*given, *(each for each in items if each not in given)]
        resource.add_override(f"lifecycle.{key}", [each for each in wanted if each not in argument])


def _written(resource: TerraformResource, key: str) -> list[object]:
    value = terraform.body(resource).get("lifecycle", {}).get(key) or []
    return value if isinstance(value, list) else [value]
