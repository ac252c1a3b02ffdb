"""The version of the AWS provider that a stack requires. Left alone, it is the one that its binding was made from."""

import os
import re
from weakref import WeakKeyDictionary

from eksready_cdktf import libraries, review
from eksready_cdktf.binding import Construct, IValidation, TerraformResource, TerraformStack, implements, provider

_OLDEST = "6.25.0"
_AVAILABLE_VARIABLE = "EKSREADY_AWS_PROVIDER_VERSIONS"
"""The sandbox, which has no registry, lists in this the versions that Terraform can install there."""
_ID = "eksready-provider-version"
_PATH = "terraform.required_providers.aws.version"
_CONDITION = re.compile(r"\s*(=|!=|>=?|<=?|~>)?\s*(\d{1,4}(?:\.\d{1,4}){0,2})\s*", re.ASCII)

_Version = tuple[int, ...]
_Conditions = list[tuple[str, _Version]]

_chosen: WeakKeyDictionary[TerraformStack, str] = WeakKeyDictionary()


def set_aws_provider_version(stack: Construct, version: str) -> None:
    """Chooses the version of the AWS provider for a stack, in place of the one that the binding pins.

    :param stack: The ``TerraformStack``. Terraform has one version for all that is in it.
    :param version: 6.25.0 or later: an exact version such as ``"6.46.0"``, or a constraint such as ``"~> 6.46"``.
    """
    what = "set_aws_provider_version"
    libraries.follow(stack)
    if not isinstance(stack, TerraformStack):
        raise ValueError(f"{what}: stack is {stack!r}. Write the TerraformStack itself.")
    if not (isinstance(version, str) and _parsed(version)):
        raise ValueError(
            f"{what}: version is {version!r}. Write a version such as '6.46.0', or a constraint such as '~> 6.46'."
        )
    if not reaches(version, _OLDEST):
        raise ValueError(
            f"{what}: version is {version!r}, and the constructs are written for {_OLDEST} and "
            "later. Write a version or a constraint that allows one of those."
        )
    _chosen[stack] = version.strip()
    stack.add_override(_PATH, _chosen[stack])
    keep_installable(stack)


def of(resource: TerraformResource) -> str:
    """The version or the constraint that holds so far for a resource of the AWS binding."""
    metadata = resource.terraform_generator_metadata
    return _chosen.get(resource.cdktf_stack) or (metadata and metadata.provider_version) or ""


def reaches(constraint: str, least: str) -> bool:
    """Whether it allows that version or a later one."""
    conditions = _parsed(f"{constraint}, >= {least}")
    # If any version fits, then so does one that is named, or the one after that.
    named = [_whole(each) for _, each in conditions]
    return any(_allows(conditions, (major, minor, patch + step)) for major, minor, patch in named for step in (0, 1))


def keep_installable(scope: Construct) -> None:
    """In the sandbox, has the stack that ``scope`` is in take a version that is there, unless the user chose one."""
    available = [each for each in os.environ.get(_AVAILABLE_VARIABLE, "").split(",") if _parsed(each)]
    if available and not (stack := TerraformStack.of(scope)).node.try_find_child(_ID):
        _Installable(stack, available)


@implements(IValidation)
class _Installable(Construct):
    """A validation, since that comes after all of the user's code and aspects, and before the stack is written."""

    def __init__(self, stack: TerraformStack, available: list[str]) -> None:
        super().__init__(stack, _ID)
        self._stack = stack
        self._available = {_whole(_parsed(each)[0][1]): each for each in available}
        self.node.add_validation(self)

    def validate(self) -> list[str]:
        libraries.follow(self._stack)
        aws = next((x for x in self._stack.all_providers() if isinstance(x, provider.AwsProvider)), None)
        if aws is None or self._has(_chosen.get(self._stack) or _required_by(aws)):
            return []
        required = _required_by(self._stack)  # With any override of the user's own.
        newest, there = self._available[max(self._available)], " and ".join(self._available.values())
        call = f'set_aws_provider_version(stack, "{newest}")'
        if self._stack not in _chosen and required == _required_by(aws):
            self._stack.add_override(_PATH, newest)
            review.warn(
                self,
                f"The sandbox lacks the AWS provider {required}, which the binding pins, so here this stack uses "
                f"{newest}. To use that on AWS too, write {call}.",
            )
        elif not self._has(required):
            review.warn(
                self,
                f"The sandbox has the AWS provider {there}, and this stack asks for {required}, so Terraform will "
                f"not start here. To rehearse it, write {call}.",
            )
        return []

    def _has(self, constraint: str) -> bool:
        """One that cannot be read is left to Terraform."""
        return any(_allows(_parsed(constraint), each) for each in self._available)


def _required_by(writer: TerraformStack | provider.AwsProvider) -> str:
    requirement = writer.to_terraform()["terraform"]["required_providers"]["aws"]
    return str(requirement.get("version") or "") if isinstance(requirement, dict) else str(requirement)


def _parsed(constraint: str) -> _Conditions:
    """Empty unless it is a constraint in Terraform's syntax."""
    matches = [_CONDITION.fullmatch(each) for each in constraint.split(",")]
    found = [(each[1] or "=", tuple(map(int, each[2].split(".")))) for each in matches if each]
    return found if len(found) == len(matches) else []


def _whole(version: _Version) -> _Version:
    return (*version, 0, 0)[:3]


def _allows(conditions: _Conditions, version: _Version) -> bool:
    def holds(operator: str, written: _Version) -> bool:
        bound, fixed = _whole(written), max(len(written) - 1, 1)
        return {
            "=": version == bound,
            "!=": version != bound,
            ">": version > bound,
            ">=": version >= bound,
            "<": version < bound,
            "<=": version <= bound,
            "~>": version >= bound and version[:fixed] == bound[:fixed],
        }[operator]

    return all(holds(*each) for each in conditions)
