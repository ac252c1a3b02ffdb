"""One sandbox and one cluster for the tests of a module."""

import dataclasses

import pytest

from eksready_sandbox import Settings
from tests.sandbox.driver import Driver


@pytest.fixture(scope="module")
def shared_box(module_sandbox):
    return module_sandbox()


@pytest.fixture
def box(shared_box):
    """The module's sandbox. Settings go back to their defaults after each test."""
    yield shared_box
    shared_box.configure(**dataclasses.asdict(Settings()))
    assert "Traceback" not in (shared_box.folder / "server.log").read_text()


@pytest.fixture(scope="module")
def shared_cluster(shared_box):
    return Driver.create(shared_box, "shared")


@pytest.fixture
def cluster(box, shared_cluster):
    """The module's cluster, with the three core workloads preinstalled."""
    return shared_cluster
