"""Makes the AWS binding load its submodules on first use, in Python and in the Node.js process behind it."""

import importlib
import importlib.util
import json
import os
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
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


@contextmanager
def in_node() -> Iterator[None]:
    """For the imports that start jsii's Node.js process. One that is already running goes on loading everything."""
    theirs = os.environ.get("NODE_OPTIONS")
    script = json.dumps(str(Path(__file__).with_name("lazy_index.cjs")), ensure_ascii=False)
    os.environ["NODE_OPTIONS"] = f"--require {script} {theirs or ''}"
    try:
        yield
    finally:
        if theirs is None:
            del os.environ["NODE_OPTIONS"]
        else:
            os.environ["NODE_OPTIONS"] = theirs
