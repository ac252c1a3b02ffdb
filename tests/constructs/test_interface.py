"""The public interface. A line of interface.txt may be added or lengthened, and nothing in it may change or go."""

import inspect
from pathlib import Path
from typing import is_typeddict

from constructs import Construct

import eksready_cdktf
from eksready_cdktf import Cluster, Endpoint, GuardAddons

# Users get these from a method, so their constructors are ours to change.
MADE_FOR_USERS = {
    "Addon",
    "ClusterBase",
    "FargateProfile",
    "HelmRelease",
    "Karpenter",
    "NodeGroup",
    "SelfManagedGroup",
    "LoadBalancerController",
    "NodePool",
    "ServiceAccountRole",
}


def public(names):
    return sorted(name for name in names if not name.startswith("_"))


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters if each.name != "self"]))


def describe(kind, instance):
    name = kind.__name__
    if inspect.isfunction(kind):
        yield name + signature(kind)
    elif kind is Endpoint:
        yield from (f"Endpoint.{each.name} = {each.value}" for each in Endpoint)
    elif is_typeddict(kind):
        yield from (f"{name}[{each}]" for each in public(kind.__annotations__))
    else:
        yield name if name in MADE_FOR_USERS else name + signature(kind.__init__)
        for each in public(vars(kind).keys() - getattr(kind, "__dataclass_fields__", {}).keys()):
            member = getattr(kind, each)
            yield f"{name}.{each}{signature(member) if inspect.isfunction(member) else ''}"
        for each in public(vars(instance) if instance else ()):
            assert f"``{each}" in "".join(x.__doc__ or "" for x in kind.__mro__), f"{name}.{each} is not documented"
            yield f"{name}.{each}"


def test_names_signatures_and_attributes_are_pinned(stack):
    cluster = stack.cluster(vpc=None)
    made = [
        cluster,
        cluster.vpc,
        cluster.add_addon("coredns"),
        cluster.add_node_group("a"),
        cluster.add_self_managed_group("b"),
        cluster.add_fargate_profile("c", namespaces=["c"]),
        karpenter := cluster.add_karpenter(install=True),
        karpenter.add_node_pool("e"),
        cluster.add_load_balancer_controller(),
        cluster.add_service_account_role("f", namespace="f", service_account="f"),
        cluster.add_helm_release("d", chart="oci://registry.example.com/d", version="1.0.0"),
        Cluster.from_name(stack, "old", name="old"),
        GuardAddons(),
    ]
    instances = {type(each): each for each in made}
    kinds = [getattr(eksready_cdktf, name) for name in eksready_cdktf.__all__]
    assert {each for each in kinds if isinstance(each, type) and issubclass(each, Construct)} <= instances.keys()
    lines = [line for each in kinds for line in describe(each, instances.get(each))]
    assert lines == Path(__file__).with_name("interface.txt").read_text().splitlines()
