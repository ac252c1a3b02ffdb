"""Fixtures for every test folder."""

import contextlib
import gc
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

from eksready_sandbox import SCENARIOS, Sandbox, Settings
from tests.support import provider
from tests.support.failing_rules import failed_rules, failed_rules_file  # noqa: F401
from tests.support.fixed_day import fixed_day  # noqa: F401

_MARKERS = {"sandbox": "sandbox", "module_sandbox": "sandbox", "recorded_data": "recorded"}
_LONGEST_FIRST = (
    *("doctor", "rescue", "acceptance", "upgrade", "package", "deploy", "examples", "constructs", "check", "teardown"),
    *("snapshots", "sandbox", "export", "docs", "guard"),
)


def pytest_configure() -> None:
    # At Python's default, each worker looks for cycles again and again in all that collection has imported.
    gc.set_threshold(100_000)
    # All tests of a worker share one in-process moto, which reads this once, at whichever call to IAM comes first.
    os.environ["MOTO_IAM_LOAD_MANAGED_POLICIES"] = "true"


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        for fixture in _MARKERS.keys() & getattr(item, "fixturenames", ()):
            item.add_marker(_MARKERS[fixture])
        if item.get_closest_marker("sandbox") and not item.get_closest_marker("main_scenario"):
            item.add_marker("slow")
        # A file stays on one worker for the sake of its shared fixtures. A test with its own sandbox can go anywhere.
        if "sandbox" not in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.xdist_group(f"{item.path.parent.name}/{item.path.stem}"))
    items.sort(key=_turn)


def _turn(item: pytest.Item) -> int:
    """Long work goes first, so that the workers end together."""
    if not item.get_closest_marker("sandbox") and not item.get_closest_marker("slow"):
        return len(_LONGEST_FIRST) + 1
    folder = item.path.parent.name
    return _LONGEST_FIRST.index(folder) if folder in _LONGEST_FIRST else len(_LONGEST_FIRST)


@pytest.fixture(scope="session", autouse=True)
def _node_compile_cache(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    """Spares each start of the cdktf CLI two seconds."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NODE_COMPILE_CACHE", str(tmp_path_factory.mktemp("node")))
        yield


def _sandboxes() -> Iterator[Callable[..., Sandbox]]:
    with contextlib.ExitStack() as running:

        def start(scenario: str | None = None, **settings: Any) -> Sandbox:
            settings = {"ready_made": True, **(SCENARIOS[scenario] if scenario else {}), **settings}
            box = running.enter_context(Sandbox(Settings(**settings)))
            running.callback(lambda log=box.folder / "server.log": log.exists() and print(log.read_text(), end=""))
            running.callback(provider.stop, box)
            return box

        yield start


@pytest.fixture
def sandbox() -> Iterator[Callable[..., Sandbox]]:
    """Starts sandboxes that stop when the test ends: `sandbox(health_lag=2)` or `sandbox("no-nodes")`.

    Each has the ready-made VPC and roles, unless it is given `ready_made=False`.
    """
    yield from _sandboxes()


@pytest.fixture(scope="module")
def module_sandbox() -> Iterator[Callable[..., Sandbox]]:
    """Like `sandbox`, for a fixture that the tests of a module share."""
    yield from _sandboxes()


@pytest.fixture(scope="session")
def recorded_data() -> Path:
    """The folder of recorded EKS replies. Its `addons` folder suits the `addon_data` setting."""
    folder = os.environ.get("EKSREADY_RECORDED_DATA")
    if not folder:
        pytest.skip("EKSREADY_RECORDED_DATA is not set")
    if not Path(folder, "addons").is_dir():
        pytest.fail(f"EKSREADY_RECORDED_DATA is {folder}, which has no addons folder")
    return Path(folder).absolute()
