"""A construct that keeps to its stack's library in a process that has stacks of both."""

from typing import TYPE_CHECKING

from eksready_cdktf import libraries
from eksready_cdktf.binding import Construct


class StackBound(Construct):
    """For a construct that makes more after its constructor. Any use of it makes its library the current one."""

    def __init__(self, scope: Construct, id: str) -> None:
        super().__init__(scope, id)
        self._library = libraries.current()

    if not TYPE_CHECKING:  # A type checker would take it to mean that any attribute exists.

        def __getattribute__(self, name):
            if not name.startswith("_") and (library := vars(self).get("_library")):
                libraries.use(library)
            return super().__getattribute__(name)
