"""Objects that a module can import at its top, and that act as the current library's class or module of that name.

The real one is imported when it is first used.
"""

import importlib
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from eksready_cdktf import libraries

_T = TypeVar("_T", bound=type)


class _ClassStandIn(type):
    """It is a class itself, so that it can be part of an annotation or a union."""

    _submodule: str
    """Of the AWS binding. Empty for a class of the library itself."""

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        return real(cls)(*args, **kwargs)

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):  # `typing` looks for these, before any library is there.
            raise AttributeError(name)
        return getattr(real(cls), name)

    def __instancecheck__(cls, instance: object) -> bool:
        module = sys.modules.get(_module_of(cls))
        return module is not None and isinstance(instance, getattr(module, cls.__name__))


class ModuleStandIn:
    """For a submodule of the AWS binding."""

    def __init__(self, submodule: str) -> None:
        self._submodule = submodule

    def __getattr__(self, name: str) -> type:
        if name.startswith("_"):
            raise AttributeError(name)
        setattr(self, name, stand_in := for_class(name, self._submodule))
        return stand_in


def for_class(name: str, submodule: str = "") -> type:
    return _ClassStandIn(name, (), {"_submodule": submodule})


def real(stand_in: Any) -> Any:
    name = _module_of(stand_in)
    return getattr(sys.modules.get(name) or importlib.import_module(name), stand_in.__name__)


def _module_of(stand_in: _ClassStandIn) -> str:
    library = libraries.current()
    return f"{library.aws}.{stand_in._submodule}" if stand_in._submodule else library.name


class _Interfaces:
    """jsii reads a class's interfaces when an instance first goes to Node.js, and by then the libraries are loaded."""

    def __init__(self, interfaces: tuple[type, ...]) -> None:
        self._interfaces = interfaces

    def __get__(self, instance: object, owner: type) -> list[type]:
        modules = [sys.modules[each.name] for each in libraries.loaded()]
        return [
            getattr(module, each.__name__) if isinstance(each, _ClassStandIn) else each
            for each in self._interfaces
            for module in (modules if isinstance(each, _ClassStandIn) else modules[:1])
        ]


def implements(*interfaces: type) -> Callable[[_T], _T]:
    """Like ``jsii.implements``. An aspect is made before it meets a stack, so it takes each library's interface."""

    def decorate(cls: Any) -> Any:
        cls.__jsii_type__ = getattr(cls, "__jsii_type__", None)
        cls.__jsii_ifaces__ = _Interfaces(interfaces)
        return cls

    return decorate
