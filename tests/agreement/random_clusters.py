"""Seeded random clusters. The constructs accept their arguments, and many of them would not come up."""

import random
from datetime import timedelta

from cdktf import TerraformStack
from cdktf_cdktf_provider_aws.provider import AwsProvider

from eksready.catalogue import CATALOGUE
from eksready_cdktf import Cluster, ExistingVpc, Taint, Timeouts

_TAINTS = (
    Taint("dedicated", "apps", "NoSchedule"),
    Taint("team", "data", "NoExecute"),
    Taint("spare", "true", "PreferNoSchedule"),
    Taint("CriticalAddonsOnly", "true", "NoSchedule"),
    Taint("node.cilium.io/agent-not-ready", "true", "NoExecute"),
)
_TYPES = (["m6i.large"], ["t3.micro"], ["t3.nano"], ["t3.small", "t3.medium"], ["m7g.large"], ["g5.xlarge"])
_SIZES = ({}, {}, {"min_size": 1}, {"min_size": 0, "max_size": 3}, {"min_size": 1, "desired_size": 3, "max_size": 5})
_PLACEMENTS = (
    {"nodeSelector": {"pool": "a"}},
    {"nodeSelector": {"pool": "nowhere"}},
    {"nodeSelector": {"kubernetes.io/arch": "arm64"}},
    {"tolerations": []},
    {"tolerations": [{"operator": "Exists"}]},
    {"resources": {"requests": {"cpu": "64"}}},
    {"replicaCount": 9},
)
_COREFILE = {"corefile": ".:53 {\n  errors\n  forward . /etc/resolv.conf\n}"}
_ROLE = "arn:aws:iam::111122223333:role/mine"


def empty_stack(app, name):
    stack = TerraformStack(app, name)
    AwsProvider(stack, "aws", region="us-east-1")
    return stack


def add_cluster(stack, seed, subnets=("subnet-a", "subnet-b"), *, plannable=False):
    """``plannable`` leaves out what the first plan in an empty account cannot show.

    That is a cluster made elsewhere, and a self-managed group, whose user data waits for the cluster's endpoint.
    """
    rng, id = random.Random(seed), f"seed{seed}"
    shared = {"name": id, "version": rng.choice(["1.32", "1.34"]), "timeouts": _timeouts(rng, 0.1)}
    if rng.random() < 0.12 and not plannable:
        cluster = Cluster.from_name(stack, id, **shared)
    else:
        cluster = Cluster(stack, id, **shared, **_settings(rng, subnets))
        _add_compute(rng, cluster, plannable)
    names = rng.sample(sorted(CATALOGUE), rng.randint(0, 3))
    for name in dict.fromkeys([*names, *["coredns"] * (rng.random() < 0.5)]):
        cluster.add_addon(name, **_addon_options(rng, name))


def _timeouts(rng, chance):
    operation, minutes = rng.choice(["create", "create", "update", "delete"]), rng.choice([10, 15, 16, 40])
    lag = {"health_lag": timedelta(minutes=2), "repair": timedelta(minutes=1)}
    return Timeouts(**{**lag, operation: timedelta(minutes=minutes)}) if rng.random() < chance else None


def _settings(rng, subnets):
    settings = {"endpoint": rng.choice([None, "public", "private"]), "other_nodes": rng.random() < 0.08}
    if rng.random() < 0.9:  # A new VPC takes longer to synthesize than the rest.
        settings["vpc"] = ExistingVpc(private_subnet_ids=list(subnets))
    if rng.random() < 0.2:
        settings |= {"auto_mode": True, "auto_mode_pools": rng.choice([None, ["system"], ["general-purpose"], []])}
    return settings | rng.choice([{}, {}, {}, {"ip_family": "ipv6"}, {"prefix_delegation": True}])


def _add_compute(rng, cluster, only_managed):
    for number in range(rng.choice([0, 1, 1, 1, 2, 2])):
        add = cluster.add_node_group if rng.random() < 0.7 or only_managed else cluster.add_self_managed_group
        add(
            f"group{number}",
            instance_types=rng.choice(_TYPES),
            taints=rng.sample(_TAINTS, rng.choice([0, 0, 1, 2])),
            labels=rng.choice([None, {"pool": "a"}, {"pool": "b"}]),
            system=rng.random() < 0.25,
            spot=rng.random() < 0.2,
            os=rng.choice([None, None, "bottlerocket"]),
            **rng.choice(_SIZES),
        )
    if rng.random() < 0.25:
        namespaces = rng.choice([["kube-system"], ["*"], ["jobs"]])
        cluster.add_fargate_profile("pods", namespaces=namespaces, labels=rng.choice([None, {"k8s-app": "kube-dns"}]))
    if rng.random() < 0.12:
        cluster.add_karpenter()


def _addon_options(rng, name):
    options = {"timeouts": _timeouts(rng, 0.15)}
    if rng.random() < 0.55:
        values = rng.choice([*_PLACEMENTS, *[_COREFILE] * 2 * (name == "coredns")])
        options["configuration"] = {"controller": values} if "csi" in name and rng.random() < 0.7 else values
    if CATALOGUE[name].policies:
        options |= rng.choice([{}, {}, {"identity": "irsa"}, {"identity": "node"}, {"role": _ROLE}])
    return options
