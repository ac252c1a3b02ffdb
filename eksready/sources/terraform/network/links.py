"""The parts that an argument names: by their IDs where the plan has them, and otherwise by the code."""

from functools import cached_property

from eksready.model.references import ModuleInstance
from eksready.model.topology import Named
from eksready.sources.terraform.network import kinds
from eksready.sources.terraform.network.candidates import Candidates, Joiner, Pairing
from eksready.sources.terraform.network.finder import Finder
from eksready.sources.terraform.network.holders import Holder, resource_of
from eksready.sources.terraform.network.inventory import Inventory
from eksready.sources.terraform.network.kinds import CLUSTERS, GROUP, SUBNET, TABLE, VPC, Kind, is_inert, is_made
from eksready.sources.terraform.resources import Resource
from eksready.sources.terraform.tracing import Tracer

_SUPPLIERS = (
    "awscc_ec2_",
    "aws_cloudformation_stack",
    "aws_cloudcontrolapi_",
    "data.aws_cloudformation_",
    "data.aws_ssm_parameter",
    "data.terraform_remote_state",
    "data.external",
    *(f"data.aws_{each}" for each in ("vpc", "subnet", "route_", "security_group", "network_acl", "nat_", "internet_")),
)
"""How the types begin that may give any ID once they are created or read."""


class Links(Inventory):
    def __init__(self, tracer: Tracer, is_whole: bool, pairing: Pairing) -> None:
        super().__init__(tracer)
        self.is_whole, self.join = is_whole, Joiner()
        self.finder = Finder(self, self.join, pairing)
        self._all_new: dict[int, tuple[tuple[str, ...], bool]] = {}
        self._unknown_ones: dict[int, tuple[tuple[str, ...], tuple[str, ...]]] = {}

    def one(self, holder: Holder, name: str, kind: Kind) -> Named:
        return self._chosen(holder, name, kind, self.finder.of(holder, name, kind))

    def itself(self, resource: Resource, kind: Kind) -> Named:
        """The part that a resource makes or adopts."""
        return self._chosen(resource, "id", kind, self.finder.held_by(resource, "id", kind))

    def _chosen(self, holder: Holder, name: str, kind: Kind, found: Candidates) -> Named:
        keys, unseen = self._widened(holder, name, kind, found)
        if len(keys) > 1 and self._code.graph.is_planned:
            keys = self._without_known(keys) or keys  # It would be known itself if it were one of those.
        if found.hidden and not found.foreign and keys and self._shows_all_new(resource_of(holder)):
            unseen = ""
        return Named(keys) if len(keys) == 1 and not unseen else Named((), keys, unseen)

    def many(self, holder: Holder, name: str, kind: Kind) -> Named:
        found = self.finder.of(holder, name, kind)
        keys, unseen = self._widened(holder, name, kind, found)
        if found.hidden and not found.foreign and self._is_among(keys, resource_of(holder), kind):
            return Named((), keys)
        # A plan hides the IDs that are written out beside a new one. A new VPC has no part with an ID.
        if keys and not unseen and found.may_omit_known and not self._in_new_vpc(keys[0], kind):
            unseen = f"the plan does not show all of the {name} of {resource_of(holder).address}"
        is_sure = not found.hidden and not found.foreign and (found.exact or len(keys) == 1)
        return Named(keys, (), unseen) if is_sure else Named((), keys, unseen)

    def _is_among(self, keys: tuple[str, ...], resource: Resource, kind: Kind) -> bool:
        """Whether a list that was not traced can hold only these. It has a new part, and all are in that one's VPC."""
        if not keys or kind not in (SUBNET, TABLE, GROUP) or not self._shows_all_new(resource):
            return False
        if id(keys) not in self._all_new:
            self._all_new[id(keys)] = keys, all(self._in_new_vpc(each, kind) for each in keys)
        return self._all_new[id(keys)][1]

    def _shows_all_new(self, resource: Resource) -> bool:
        """Whether an ID that it gets only after apply must be that of one of the plan's own parts."""
        return self._code.graph.is_planned and self.is_whole and self.horizon(resource) not in self._with_suppliers

    @cached_property
    def _with_suppliers(self) -> set[ModuleInstance]:
        types = [each for each in self.resources.types() if each.startswith(_SUPPLIERS)]
        scopes = {each.scope for each in self.resources.staying(*types) if each.is_new and not is_inert(each)}
        return {scope[:length] for scope in scopes for length in range(len(scope) + 1)}

    def _widened(self, holder: Holder, name: str, kind: Kind, found: Candidates) -> tuple[tuple[str, ...], str]:
        if not found.hidden and not found.foreign:
            return found.keys, ""
        resource = resource_of(holder)
        how = f"comes from {found.foreign}" if found.foreign else "was not traced"
        keys = self.join.keys((self.within_reach(resource, kind), found.keys))
        return keys, f"the {name} of {resource.address} {how}"

    def _without_known(self, keys: tuple[str, ...]) -> tuple[str, ...]:
        if id(keys) not in self._unknown_ones:
            self._unknown_ones[id(keys)] = keys, tuple(each for each in keys if "." in each or " " in each)
        return self._unknown_ones[id(keys)][1]

    def _in_new_vpc(self, key: str, kind: Kind) -> bool:
        if key in self._new_clusters:
            subnets = self.finder.of_cluster(self._new_clusters[key], SUBNET).keys
            return bool(subnets) and self._in_new_vpc(subnets[0], SUBNET)
        if (part := self.parts(kind).get(key)) is None:
            return key in self._of_new_vpcs
        vpcs = self.one(part, "vpc_id", VPC)
        # Among several, a default VPC is one only because the code that names the VPC is not shown.
        return not vpcs.unseen and any(each in self._of_new_vpcs for each in (*vpcs.sure, *vpcs.maybe[:2]))

    @cached_property
    def _new_clusters(self) -> dict[str, Resource]:
        return {kinds.cluster_group_of(each): each for each in self.resources.staying(CLUSTERS[0]) if each.is_new}

    @cached_property
    def _of_new_vpcs(self) -> set[str]:
        """Their keys, and those of the parts that come with them."""
        made = [key for key, each in self.parts(VPC).items() if is_made(each)]
        return {*made, *(kind.default_of(key) for kind in kinds.ALL if kind.default for key in made)}
