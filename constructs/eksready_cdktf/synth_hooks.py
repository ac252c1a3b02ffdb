"""Lets a construct finish its work at synth, when all of the user's code has run, and report errors there."""

from collections.abc import Callable

from eksready_cdktf import libraries
from eksready_cdktf.binding import Aspects, Construct, IAspect, IConstruct, IValidation, implements


def add(owner: Construct, finish: Callable[[], None], errors: Callable[[], list[str]]) -> None:
    hooks = _Hooks(owner, finish, errors)
    Aspects.of(owner).add(hooks)
    owner.node.add_validation(hooks)


@implements(IAspect, IValidation)
class _Hooks:
    def __init__(self, owner: Construct, finish: Callable[[], None], errors: Callable[[], list[str]]) -> None:
        self._owner, self._finish, self._errors = owner, finish, errors

    def visit(self, node: IConstruct) -> None:
        if node is self._owner:
            libraries.follow(node)
            libraries.refuse_mixture(node)
            self._finish()

    def validate(self) -> list[str]:
        return self._errors()
