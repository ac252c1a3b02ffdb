"""Holds a whole stack to EKS's constraints as it will be written, with overrides and the user's own resources."""

from dataclasses import replace

from eksready import rules
from eksready.model.cluster import Dialect
from eksready.rules import refusals
from eksready.sources.terraform import synthesized
from eksready_cdktf import review
from eksready_cdktf.binding import Construct, IValidation, TerraformStack, jsii

_ID = "eksready-review"


def add(scope: Construct) -> None:
    """Once for the stack that ``scope`` is in."""
    stack = TerraformStack.of(scope)
    if not stack.node.try_find_child(_ID):
        holder = Construct(stack, _ID)
        holder.node.add_validation(_Review(stack, holder))


@jsii.implements(IValidation)
class _Review:
    def __init__(self, stack: TerraformStack, holder: Construct) -> None:
        self._stack, self._holder = stack, holder

    def validate(self) -> list[str]:
        errors: list[str] = []
        for planned in synthesized.as_first_deploy(self._stack.to_terraform()).clusters:
            # The stack serves every deploy, so no group is known to be new.
            groups = tuple(replace(each, change=None) for each in planned.model.node_groups)
            cluster = replace(planned.model, dialect=Dialect.PYTHON, node_groups=groups)
            errors += review.shown(self._holder, rules.evaluate(cluster, rules.named(refusals.RULES)))
        return errors
