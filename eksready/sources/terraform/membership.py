"""Which cluster each resource belongs to."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from eksready.model.changes import PlannedAction
from eksready.model.cluster import CLUSTER_TAG
from eksready.model.expressions import NOT_SHOWN
from eksready.model.marks import HAS_OTHER_NODES, KARPENTER_TAG, OTHER_NODES
from eksready.model.unknown import Unknown, known_or
from eksready.model.values import mapping
from eksready.sources.terraform import software, user_data
from eksready.sources.terraform.compute import Compute
from eksready.sources.terraform.origins import Origin
from eksready.sources.terraform.resources import Resource
from eksready.sources.terraform.tracing import Tracer

CLUSTER = "aws_eks_cluster"
ADDON = "aws_eks_addon"
NODE_GROUP = "aws_eks_node_group"
PROFILE = "aws_eks_fargate_profile"
ASSOCIATION = "aws_eks_pod_identity_association"
ACCESS_ENTRY = "aws_eks_access_entry"
ACCESS_POLICY = "aws_eks_access_policy_association"
IDENTITY_PROVIDER = "aws_eks_identity_provider_config"
SCALING_GROUP = "aws_autoscaling_group"
RELEASE = "helm_release"

_USER_DATA = ("user_data", "user_data_base64")


@dataclass(eq=False)
class Members:
    """A cluster, and the resources that belong to it."""

    cluster: Resource | None
    """None if it is not in the plan."""
    by_type: dict[str, list[Resource]] = field(default_factory=lambda: defaultdict(list))
    guessed: set[str] = field(default_factory=set)
    """The addresses of members whose link passes through a local. This is the only cluster that it could lead to."""
    unseen_compute: str = ""
    """Why it may have nodes that are not among its members. Empty if there is no such reason."""
    releases: list[Resource] = field(default_factory=list)
    """With those that the plan deletes."""
    software: set[str] = field(default_factory=set)
    """What manifests, and releases that may be in any cluster, install."""
    expects_karpenter: bool = False
    """The constructs have made Karpenter's roles and tags for it."""

    def staying(self, *kinds: str) -> list[Resource]:
        return [
            each for kind in kinds for each in self.by_type.get(kind, ()) if each.action is not PlannedAction.DELETE
        ]

    def going(self, *kinds: str) -> list[Resource]:
        """Those that are deleted or replaced."""
        found = (each for kind in kinds for each in self.by_type.get(kind, ()))
        return [each for each in found if each.action in (PlannedAction.DELETE, PlannedAction.REPLACE)]


_Candidates = list[list[Members]]
"""Lists from the indexes below, which are not joined: each of a thousand resources may have a thousand candidates."""


class Membership:
    """Sorts a plan's resources by cluster: by name where that is known, and otherwise by what they refer to."""

    def __init__(self, tracer: Tracer, compute: Compute) -> None:
        self._tracer, resources = tracer, tracer.resources
        self._own = {each: Members(each) for each in resources.all(CLUSTER)}
        self._new = [members for cluster, members in self._own.items() if cluster.is_new]
        self._named: dict[str, list[Members]] = defaultdict(list)
        self._existing: dict[str, list[Members]] = defaultdict(list)
        self._placed: dict[tuple[str, str], list[Members]] = defaultdict(list)
        self._traced: dict[Origin, dict[str | None, list[Members]]] = {}
        self._foreign: dict[object, Members] = {}
        self._foreign_keys: dict[tuple[str, str], object] = {}
        self._doubts: dict[int, tuple[list[Members], str]] = {}
        self._unseen_anywhere = ""
        for cluster, members in self._own.items():
            self._named[cluster.identifier("name")].append(members)
            self._placed[cluster.identifier("name"), cluster.identifier("region")].append(members)
            if cluster.action is not PlannedAction.CREATE:
                self._existing[cluster.identifier("name")].append(members)
        self._read = {each.identifier("name"): each for each in resources.all(f"data.{CLUSTER}")}
        for kind in (NODE_GROUP, PROFILE, ADDON, ASSOCIATION, ACCESS_ENTRY, ACCESS_POLICY, IDENTITY_PROVIDER):
            # What is deleted goes last, since it can only join a cluster that the rest have named.
            for each in sorted(resources.all(kind), key=lambda x: x.action is PlannedAction.DELETE):
                self._cluster_of(each).by_type[kind].append(each)
        for each in resources.all(SCALING_GROUP):
            self._place_machines(each, compute.template_of(each))
        for each in resources.staying("aws_instance", "aws_spot_instance_request"):
            self._place_machines(each, each)
        for each in (x for x in resources.staying("aws_ec2_tag") if KARPENTER_TAG in x.block):
            if own := _only(self._among(tracer.origin(each, "resource_id", CLUSTER))):
                own.expects_karpenter = True
        for each in (x for x in resources.staying("terraform_data") if f"_{OTHER_NODES}_" in x.block):
            if own := _only(self._among(tracer.origin(each, "input", CLUSTER))):
                own.unseen_compute = HAS_OTHER_NODES
        self.unplaced: list[Resource] = []
        """The releases whose cluster is not known."""
        self._place_releases()
        for candidates, reason in self._doubts.values():
            for members in candidates:
                members.unseen_compute = reason

    def by_cluster(self) -> list[Members]:
        # What is not known to be in one cluster counts for every cluster.
        anywhere, unplaced = software.installed(self._tracer.resources).items(), set(self.unplaced)
        installed = {name for each, name in anywhere if each.type != RELEASE or each in unplaced}
        found = [*self._own.values(), *self._foreign.values()]
        for members in found:
            members.software |= installed
            members.unseen_compute = members.unseen_compute or self._unseen_anywhere
        return found

    def _place_releases(self) -> None:
        by_provider = defaultdict(list)
        for each in self._tracer.resources.all(RELEASE):
            by_provider[self._tracer.configuration.block(each).provider].append(each)
        found = {key: self._behind(key) for key in by_provider}
        only = _only([[*self._own.values(), *self._foreign.values()]])
        for key, releases in by_provider.items():
            members = found[key] or (only if found[key] is None else None)
            (members.releases if members else self.unplaced).extend(releases)
            if members and not found[key]:
                members.guessed.update(each.address for each in releases)

    def _behind(self, key: str) -> Members | Literal[False] | None:
        """The cluster that a provider is configured from. False if that is not one of EKS, and None if not known."""
        provider = self._tracer.configuration.graph.providers.get(key)
        if provider is None or not provider.in_root:
            return None
        origin = partial(self._tracer.origin_in_provider, provider.block)
        if members := _only(self._among(origin(CLUSTER))):
            return members
        if (read := origin(f"data.{CLUSTER}").only) and (name := read.identifier("name")):
            others = (each for each in self._foreign.values() if each.cluster is read)
            if members := _only(self._with_name(name, read.identifier("region"))) or next(others, None):
                return members
            return self._foreign.setdefault(read, Members(read, unseen_compute="the cluster is not in this plan"))
        return False if any("cluster" in x.type and "eks" not in x.type for x in origin().resources) else None

    def _cluster_of(self, resource: Resource) -> Members:
        name, region = resource.identifier("cluster_name"), resource.identifier("region")
        named = self._with_name(name, region) if name else []
        if (members := _only(named)) and self._same_provider(members, resource):
            return members
        # A cluster that changes its address is in the plan twice, and what is deleted was in the old one.
        if resource.action is PlannedAction.DELETE and (members := _only([self._existing.get(name, [])])) and named:
            return members
        origin = self._tracer.origin(resource, "cluster_name", CLUSTER)
        traced = self._among(origin, name)
        if members := _only(traced):
            return members
        # A name that is not known yet comes from a cluster that does not exist yet.
        candidates = traced or named or ([self._new] if self._new and origin.hidden and not name else [])
        if members := _only(candidates):
            members.guessed.add(resource.address)
            return members
        if resource.type in (NODE_GROUP, PROFILE):
            self._doubt(candidates, f"{resource.address} may belong to it")
        provider = self._tracer.configuration.block(resource).provider
        # In a stack that has not been planned, the name that a data source gives is not known.
        looked_up = self._tracer.origin(resource, "cluster_name", f"data.{CLUSTER}").only
        key: object = (name, region, provider) if name else (looked_up or resource).address
        if name:
            first = self._foreign_keys.setdefault((name, region), key)
            # The provider of a resource that is no longer in the code is not known.
            key = first if resource.action is PlannedAction.DELETE else key
        reason = "the cluster is not in this plan" if name or not candidates else "which cluster it is in is not known"
        return self._foreign.setdefault(key, Members(self._read.get(name) if name else None, unseen_compute=reason))

    def _with_name(self, name: str, region: str = "") -> _Candidates:
        """A region that is not known may be any."""
        found = [self._placed.get((name, x)) for x in (region, "")] if region else [self._named.get(name)]
        return [each for each in found if each]

    def _among(self, origin: Origin, name: str = "") -> _Candidates:
        """The origin's clusters that can have this name. A name that is not known may be any."""
        if origin not in self._traced:
            index = self._traced[origin] = defaultdict(list)
            for cluster in origin.resources:
                for key in (None, cluster.identifier("name")):
                    index[key].append(self._own[cluster])
        return [found for key in ((name, "") if name else (None,)) if (found := self._traced[origin].get(key))]

    def _doubt(self, candidates: _Candidates, reason: str) -> None:
        """Notes that these clusters may have compute that is not among their members."""
        self._doubts.update((id(each), (each, reason)) for each in candidates)

    def _same_provider(self, members: Members, resource: Resource) -> bool:
        """Another provider may mean another account, with a cluster of the same name."""
        blocks = [self._tracer.configuration.block(each) for each in (members.cluster, resource) if each]
        return NOT_SHOWN in blocks or blocks[0].provider == blocks[-1].provider

    def _place_machines(self, machines: Resource, template: Resource | None) -> None:
        """Only a tag or the user data ties plain EC2 machines to a cluster."""
        # Only a scaling group has tag blocks, and one that is tied to no cluster may supply any.
        keys = [*mapping(machines["tags"].raw), *(str(x["key"].raw) for x in known_or(machines["tag"].blocks(), []))]
        names = [key.removeprefix(CLUSTER_TAG) for key in keys if key.startswith(CLUSTER_TAG)]
        origins = self._origins_of_user_data(template) if template and not names else []
        found = [each for name in names for each in self._with_name(name)]
        found += [each for origin in origins for each in self._among(origin)]
        if machines.type == SCALING_GROUP and (members := _only(found)):
            members.by_type[SCALING_GROUP].append(machines)
        elif machines.action is not PlannedAction.DELETE:
            reason = f"{machines.address} may supply nodes"
            self._doubt(found, reason)
            may_join = any(each.hidden for each in origins) or (template and self._may_join(template))
            if not found and not names and (may_join or machines.type == SCALING_GROUP):
                self._unseen_anywhere = reason

    def _may_join(self, template: Resource) -> bool:
        """Whether its user data may make a node. That cannot be ruled out for one that is compressed or hashed."""
        script = user_data.decoded(template)
        if isinstance(script, Unknown):
            return any(self._tracer.declares(template, name) is not False for name in _USER_DATA)
        return user_data.joins_a_cluster(script)

    def _origins_of_user_data(self, template: Resource) -> list[Origin]:
        """Empty unless it is known only after apply, as it is when it holds a new cluster's endpoint."""
        return [
            self._tracer.origin(template, name, CLUSTER)
            for name in _USER_DATA
            if template[name].is_unknown and self._tracer.declares(template, name) is not False
        ]


def _only(candidates: _Candidates) -> Members | None:
    first = {members for each in candidates for members in each[:2]}
    return first.pop() if len(first) == 1 else None
