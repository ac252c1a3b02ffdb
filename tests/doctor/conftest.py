"""One sandbox, and one healthy cluster with one node, for the tests of a module."""

import dataclasses

import pytest

from eksready_sandbox import Settings
from tests.doctor.clinic import PRIVATE, remove_pool
from tests.doctor.estate import Estate, serving_moto
from tests.sandbox.driver import Driver, eventually, make_role


@pytest.fixture(scope="module")
def shared_cluster(module_sandbox):
    box = module_sandbox()
    role = make_role(box, "control", "eks.amazonaws.com", "AmazonEKSClusterPolicy")
    cluster = Driver.create(box, "main", roleArn=role, resourcesVpcConfig=PRIVATE)
    cluster.add_group("system")
    # Otherwise a test's taint could come between CoreDNS's two pods.
    eventually(lambda: len(cluster.ready_pods("k8s-app=kube-dns")) == 2)
    return cluster


@pytest.fixture
def cluster(shared_cluster):
    yield shared_cluster
    if shared_cluster.box.settings.karpenter:
        remove_pool(shared_cluster)
    shared_cluster.box.configure(**dataclasses.asdict(Settings()))
    if "coredns" in shared_cluster.call("list_addons")["addons"]:
        # A cluster without DNS is not healthy.
        shared_cluster.call("delete_addon", addonName="coredns", preserve=True)
        eventually(lambda: "coredns" not in shared_cluster.call("list_addons")["addons"])
    shared_cluster.remove_addons()
    for name in set(shared_cluster.call("list_nodegroups")["nodegroups"]) - {"system"}:
        shared_cluster.call("delete_nodegroup", nodegroupName=name)
    eventually(lambda: shared_cluster.call("list_nodegroups")["nodegroups"] == ["system"])
    eventually(lambda: len(shared_cluster.nodes()) == 1)


@pytest.fixture(scope="module")
def moto():
    with serving_moto() as aws:
        yield aws


@pytest.fixture
def estate(moto):
    return Estate(moto)
