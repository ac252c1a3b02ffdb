"""Makes a package load its submodules on first use."""

import importlib
import importlib.util
import pkgutil
import sys
from types import ModuleType


def install(name: str) -> None:
    """For a package whose ``__init__`` does nothing but import every submodule. Does nothing if it has already run."""
    spec = None if name in sys.modules else importlib.util.find_spec(name)
    if spec is None:
        return
    package = importlib.util.module_from_spec(spec)

    def submodules() -> list[str]:
        return [each.name for each in pkgutil.iter_modules(package.__path__) if not each.name.startswith("_")]

    def load(attribute: str) -> ModuleType | list[str]:
        if attribute == "__all__":
            return submodules()
        if not attribute.isidentifier() or importlib.util.find_spec(f"{name}.{attribute}") is None:
            raise AttributeError(f"module {name!r} has no attribute {attribute!r}")
        return importlib.import_module(f"{name}.{attribute}")

    vars(package).update(__getattr__=load, __dir__=submodules)
    sys.modules[name] = package
