"""The step that our own stacks run before Terraform makes the administrators' access entries."""

from collections.abc import Callable

from eksready.guard.spec import Spec


def run(spec: Spec, write: Callable[[str], None], enforcing: bool) -> None:
    return
