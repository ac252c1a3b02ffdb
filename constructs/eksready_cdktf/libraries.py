"""Which library the constructs run on: CDKTF, or its fork, CDK Terrain. It is that of the stack in hand.

The app has imported its library by the time that it has a stack, so the constructs never load one of their own accord.
"""

import sys
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any


@dataclass(frozen=True)
class Library:
    """``name`` is that of its package, of its CLI and of eksready's extra. ``aws`` is its AWS binding's package."""

    name: str
    aws: str

    def made(self, construct: object) -> bool:
        return isinstance(construct, sys.modules[self.name].TerraformElement)


CDKTF = Library("cdktf", "cdktf_cdktf_provider_aws")
CDKTN = Library("cdktn", "cdktn_provider_aws")

_current = CDKTF


def require_one() -> None:
    if not any(find_spec(each.name) for each in (CDKTF, CDKTN)):
        raise ModuleNotFoundError(
            "The constructs need an extra. In a checkout of eksready, run `pip install '.[cdktn]'` for CDK Terrain, "
            "or `pip install '.[cdktf]'` for CDKTF.",
            name=CDKTF.name,
        )


def loaded() -> list[Library]:
    """Those that the app has imported."""
    return [each for each in (CDKTF, CDKTN) if sys.modules.get(each.name)]


def current() -> Library:
    """The library of the stack that was last followed, unless the app has only the other."""
    return _current if sys.modules.get(_current.name) else next(iter(loaded()), _current)


def use(library: Library) -> None:
    global _current
    _current = library


def follow(scope: Any) -> None:
    """Makes the library of the stack that ``scope`` is in the current one. Each way into the constructs calls this."""
    candidates = loaded()
    if len(candidates) > 1:  # Otherwise Node.js need not be asked.
        scopes = scope.node.scopes if hasattr(scope, "node") else ()
        candidates = [x for x in candidates if any(isinstance(y, sys.modules[x.name].TerraformStack) for y in scopes)]
    if not candidates:
        raise ValueError(f"{scope!r} is in no stack. Give a TerraformStack of cdktf or cdktn, or a construct in one.")
    library = candidates[0]
    if not (sys.modules.get(library.aws) or find_spec(library.aws)):
        raise ModuleNotFoundError(
            f"The stack is {library.name}'s, and {library.aws} is not installed. In a checkout of eksready, run "
            f"`pip install '.[{library.name}]'`.",
            name=library.aws,
        )
    use(library)


def refuse_mixture(scope: Any) -> None:
    """The constructs would not know the other library's providers and resources for what they are."""
    own = current()
    for other in (each for each in loaded() if each is not own):
        stack = sys.modules[own.name].TerraformStack.of(scope)
        if stranger := next(filter(other.made, stack.node.find_all()), None):
            raise ValueError(
                f"{stranger.node.path} is made with {other.name}, and its stack with {own.name}. Import all that is in "
                f"a stack from one library: {own.name} and {own.aws}, or {other.name} and {other.aws}."
            )
