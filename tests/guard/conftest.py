import dataclasses
import itertools

import pytest

from eksready_sandbox import Settings
from tests.sandbox.driver import Driver, eventually

_NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def shared_box(module_sandbox):
    return module_sandbox()


@pytest.fixture
def new_cluster(shared_box):
    """Makes clusters in the module's sandbox, and deletes them after the test."""
    made = []

    def make(**parameters):
        made.append(Driver.create(shared_box, f"cluster-{next(_NUMBERS)}", **parameters))
        return made[-1]

    yield make
    shared_box.configure(**dataclasses.asdict(Settings()))
    for cluster in made:
        cluster.remove_groups()
        for name in cluster.call("list_fargate_profiles")["fargateProfileNames"]:
            cluster.call("delete_fargate_profile", fargateProfileName=name)
        eventually(lambda cluster=cluster: not cluster.call("list_fargate_profiles")["fargateProfileNames"])
        cluster.eks.delete_cluster(name=cluster.name)
