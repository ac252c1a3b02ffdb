"""One cluster whose nodes are all tainted, shared by the tests of a module."""

import dataclasses

import pytest

from eksready_sandbox import Settings
from tests.sandbox.driver import APPS_TAINT, Driver


@pytest.fixture(scope="module")
def tainted_cluster(module_sandbox):
    cluster = Driver.create(module_sandbox(), "main")
    cluster.add_group("apps", size=2, taints=[APPS_TAINT])
    return cluster


@pytest.fixture
def cluster(tainted_cluster):
    """After each test the add-ons go, with their Deployments, and the settings are reset."""
    yield tainted_cluster
    tainted_cluster.box.configure(**dataclasses.asdict(Settings()))
    tainted_cluster.remove_addons()
    tainted_cluster.kubectl("delete", "deployments", "--all", "-n", "kube-system")
