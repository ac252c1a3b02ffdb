"""Python's search for reference cycles, which takes much of a short run and finds none in modules or in JSON."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_collection() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def loading_data() -> Iterator[None]:
    """What is loaded goes straight to the oldest generation, which is seldom searched."""
    with without_collection():
        yield
        gc.freeze()
        gc.unfreeze()


@contextmanager
def loading_modules() -> Iterator[None]:
    """Modules last as long as the process, so no later search looks through what has been loaded by the end of this."""
    with without_collection():
        yield
        gc.freeze()
