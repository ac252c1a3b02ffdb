"""A deployed stack has the same specs in the constructs, in a plan and in the live cluster."""

import json
import os
from contextlib import closing
from dataclasses import fields, is_dataclass, replace
from unittest import mock

from eksready.catalogue import traits_of
from eksready.clients.aws import Aws
from eksready.clients.connection import Connection
from eksready.clock import SystemClock
from eksready.model.access import AwsAccess
from eksready.model.addons import AddonSpec
from eksready.model.iam import Grant, Role, statements
from eksready.model.identities import Metadata
from eksready.model.scope import Part, Scope, Topic
from eksready.model.unknown import Unknown
from eksready.sources.live import read_cluster
from eksready.sources.terraform.clusters import describe
from tests.agreement.at_synth import evaluations
from tests.support.app import CORE, App

STACK = """
cluster = Cluster(stack, "eks", name="main", version="1.34", vpc=private_vpc)
cluster.add_node_group(
    "system",
    system=True,
    min_size=1,
    max_size=3,
    instance_types=["m6i.large", "m5.large"],
    labels={"pool": "system"},
    taints=[Taint("dedicated", "system", "NoSchedule"), Taint("spare", "", "PreferNoSchedule")],
    force_update=True,
)
cluster.add_self_managed_group(
    "own", min_size=1, max_size=2, spot=True, labels={"pool": "own"}, taints=[Taint("team", "data", "NoExecute")]
)
cluster.add_fargate_profile("jobs", namespaces=["jobs", "batch-*"], labels={"on": "fargate"})
cluster.add_addon("coredns", configuration={"replicaCount": 1})
cluster.add_addon("aws-ebs-csi-driver", configuration={"controller": {"replicaCount": 1}}, overwrite_conflicts=True)
"""


# What a source does not know, by the kind of thing and the path in its spec. All else has to be known and equal.
UNKNOWN = {
    ("synth", "cluster", "role.trust"): "the constructs write trust policies, and do not read them back",
    ("synth", "managed", "role.trust"): "likewise",
    ("synth", "self-managed", "role.trust"): "likewise",
    ("synth", "add-on", "grants.role.trust"): "likewise",
    ("synth", "managed", "role_arn"): "IAM makes up the end of the role's name",
    ("synth", "self-managed", "role_arn"): "likewise",
    ("synth", "managed", "metadata"): "the constructs write launch templates, and do not read them back",
    ("synth", "self-managed", "metadata"): "likewise",
    **{
        (source, "Fargate profile", path): "in code, the pod execution role is among its requests"
        for source in ("synth", "plan")
        for path in ("role", "role_arn")
    },
    ("synth", "self-managed", "version"): "the image decides it",
    ("synth", "add-on", "version"): "without a lock file, EKS chooses it",
    ("plan", "self-managed", "version"): "the image decides it",
    ("plan", "self-managed", "ami_type"): "only a managed group has this argument",
    ("live", "cluster", "bootstraps_addons"): "DescribeCluster does not give it",
    ("live", "managed", "user_data"): "a running group's labels and taints are read from EKS and its nodes",
    ("live", "self-managed", "user_data"): "likewise",
    ("live", "self-managed", "version"): "the image decides it",
    ("live", "self-managed", "ami_type"): "only a managed group has one",
    ("live", "add-on", "grants"): "no role is looked for where the catalogue names no service account",
}
# These say what Terraform does, of which EKS keeps no record, so the live source leaves them at their defaults.
TERRAFORM_ONLY = ("declared", "overwrites_conflicts", "forces_updates")
# These say where the reading came from: code names a role by its address, and only IAM shows all of its policies.
PROVENANCE = {
    Role: ("name", "arn", "exhaustive"),
    Grant: ("association",),
    Metadata: ("owner", "instance"),
    AddonSpec: ("looked_up_for", "written"),
}


def specs(cluster):
    """By kind and name. An Auto Scaling group's name is made up at creation, and the stack has one group of a kind."""
    found = {("cluster", ""): cluster.spec}
    found |= {("managed" if x.managed else "self-managed", ""): x.spec for x in cluster.node_groups}
    found |= {("Fargate profile", x.name): x.spec for x in cluster.fargate_profiles}
    for each in cluster.addons:
        found["add-on", each.name] = replace(each.spec, namespace=each.spec.namespace or traits_of(each).namespace)
    assert len(found) == 1 + len(cluster.node_groups) + len(cluster.fargate_profiles) + len(cluster.addons)
    return found


def differences(values, path=()):
    """Takes one value from each source. Gives (source, path) for each that is unknown, and asserts the rest equal."""
    known = {source: value for source, value in values.items() if value is not None and not isinstance(value, Unknown)}
    if all(value is None for value in values.values()):
        return
    yield from ((source, ".".join(path)) for source in values.keys() - known.keys())
    first = next(iter(known.values()), None)
    if is_dataclass(first):
        for field in fields(first):
            below = {source: getattr(value, field.name) for source, value in known.items()}
            if field.name in TERRAFORM_ONLY:
                assert below.pop("live") == field.default
            if field.name not in PROVENANCE.get(type(first), ()):
                yield from differences(below, (*path, field.name))
    elif isinstance(first, tuple) and first and isinstance(first[0], Grant):
        for grants in zip(*known.values(), strict=True):
            yield from differences(dict(zip(known, grants, strict=True)), path)
    else:
        plain = {source: comparable(value, path[-1]) for source, value in known.items()}
        assert plain == dict.fromkeys(plain, comparable(first, path[-1])), path


def comparable(value, name):
    """AWS keeps its lists as sets, and a role's statements mean the same in any number of documents."""
    if name == "documents":
        value = tuple(json.dumps(x, sort_keys=True) for each in value for x in statements(each))
    return sorted(value, key=repr) if isinstance(value, tuple) else value


def test_the_three_sources_give_the_same_specs(sandbox, tmp_path):
    app = App(sandbox(), tmp_path, STACK)
    with evaluations() as made:
        terraform = app.synth()
    terraform.apply()
    terraform.run("plan", "-out=plan")
    (planned,) = describe(json.loads(terraform.run("show", "-json", "plan").stdout)).clusters
    with (
        mock.patch.dict(os.environ, app.env, clear=True),
        closing(Connection(Aws(AwsAccess()), "main", SystemClock())) as connection,
    ):
        live = read_cluster(connection, Scope(parts=frozenset(map(Part, Topic))))
    ((at_synth, _),) = made
    sources = {"synth": specs(at_synth), "plan": specs(planned.model), "live": specs(live)}

    things = {("cluster", ""), ("managed", ""), ("self-managed", ""), ("Fargate profile", "jobs")}
    things |= {("add-on", name) for name in (*CORE, "aws-ebs-csi-driver")}
    assert {source: set(each) for source, each in sources.items()} == dict.fromkeys(sources, things)
    unknown = {
        (source, kind, path)
        for kind, name in things
        for source, path in differences({source: each[kind, name] for source, each in sources.items()})
    }
    assert unknown == UNKNOWN.keys()
