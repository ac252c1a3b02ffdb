"""What a Terraform state has of EKS. We only ever read a state; Terraform does the writing."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import field, replace
from datetime import datetime
from typing import Any

from eksready.clients.terraform.program import Terraform, TerraformError
from eksready.frozen import frozen
from eksready.model import hcl
from eksready.model.marks import is_guard_input
from eksready.model.values import Values
from eksready.sources.terraform import this_run

_ARN = re.compile(r"arn:[\w-]+:[\w-]+:(?P<region>[\w-]*):(?P<account>\d{12}):")


@frozen
class ClusterRef:
    name: str
    region: str
    account: str
    """This and the region are empty if nothing shows them."""

    @property
    def is_located(self) -> bool:
        return bool(self.region and self.account)

    def may_be(self, other: "ClusterRef") -> bool:
        """Nothing that is known of this one tells it from the other."""
        return self.name == other.name and self.region in ("", other.region) and self.account in ("", other.account)


@frozen
class StoredEntry:
    """An ``aws_eks_access_entry``."""

    cluster: ClusterRef
    principal: str


@frozen
class StoredAddon:
    address: str
    name: str
    cluster: ClusterRef
    tainted: bool
    has_values: bool
    preserve: bool
    secret: bool
    """Its values are marked sensitive."""
    moves_from: str = ""
    """Where the state has it, if ``address`` is one that a plan has yet to move it to."""


@frozen
class StoredRelease:
    """A ``helm_release``."""

    address: str
    id: str
    tainted: bool = False
    status: str = "deployed"
    first_deployed: int = 0
    """In Unix seconds. 0 if the provider is too old to store it."""
    is_only_imported: bool = False
    """It has none of the values that the code gives, as after an import."""

    def may_be(self, release_id: str, first_deployed: datetime) -> bool:
        return self.id == release_id and self.first_deployed in (0, int(first_deployed.timestamp()))


@frozen
class State:
    addons: tuple[StoredAddon, ...]
    clusters: tuple[ClusterRef, ...]
    """Those that the state creates, or puts add-ons on."""
    homes: Mapping[str, ClusterRef]
    """The cluster at each address of a cluster or an add-on."""
    guard_inputs: tuple[Mapping[str, Any], ...]
    access_entries: tuple[StoredEntry, ...] = ()
    identifiers: frozenset[str] = field(default=frozenset(), repr=False)
    """The id and the ARN of each resource that it manages."""
    releases: tuple[StoredRelease, ...] = ()
    lineage: str = ""
    """It tells this state from every other. Empty if there is no state yet."""

    def release(self, address: str) -> StoredRelease | None:
        return next((each for each in self.releases if each.address == address), None)

    def after(self, moves: Mapping[str, str]) -> "State":
        """With each add-on at the address that a plan gives it. ``moves`` has the new address for each old one."""
        addons = (
            replace(each, address=moves[each.address], moves_from=each.address) if each.address in moves else each
            for each in self.addons
        )
        return replace(self, addons=tuple(addons))


@frozen
class _Instance:
    type: str
    address: str
    provider: str
    managed: bool
    tainted: bool
    attributes: Mapping[str, Any]
    sensitive: frozenset[str]


def pull(terraform: Terraform) -> State:
    """Through ``state pull``, which works with every backend and the selected workspace."""
    text = terraform.capture("state", "pull")
    try:
        return parse(text)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise TerraformError(f"The state in {terraform.folder} is not one that eksready can read ({error}).") from error


def of_this_run(pid_variable: str) -> State:
    """As the Terraform that runs this provisioner last saved it. Reading takes no lock, so it works during an apply."""
    terraform = this_run.program(pid_variable)
    try:
        return pull(terraform)
    except (OSError, TerraformError):
        # What Terraform says of a state that it cannot read may quote the state, and a step's output goes to CI logs.
        raise TerraformError(f"`{terraform.name} state pull` gave no state that eksready can read") from None


def parse(text: str) -> State:
    document = json.loads(text.strip() or "{}")
    instances = list(_instances(document))
    # A tainted add-on has no ARN, so its account comes from whatever else its provider has made.
    arns = [
        (each, match)
        for each in instances
        if each.managed or each.type == "aws_eks_cluster"
        if (match := _ARN.match(str(each.attributes.get("arn"))))
    ]
    arns.sort(key=lambda pair: (pair[0].type.startswith("aws_eks_"), bool(pair[1]["region"])))
    homes = {each.provider: match for each, match in arns}

    def cluster_of(instance: _Instance, name_key: str, arn_key: str = "arn") -> ClusterRef:
        home = _ARN.match(str(instance.attributes.get(arn_key))) or homes.get(instance.provider)
        region = instance.attributes.get("region") or (home["region"] if home else "")
        return ClusterRef(instance.attributes[name_key], region, home["account"] if home else "")

    managed = [each for each in instances if each.managed]
    addons = tuple(
        StoredAddon(
            address=each.address,
            name=each.attributes["addon_name"],
            cluster=cluster_of(each, "cluster_name"),
            tainted=each.tainted,
            has_values=bool(each.attributes.get("configuration_values")),
            preserve=bool(each.attributes.get("preserve")),
            secret="configuration_values" in each.sensitive,
        )
        for each in managed
        if each.type == "aws_eks_addon"
    )
    clusters = {each.address: cluster_of(each, "name") for each in managed if each.type == "aws_eks_cluster"}
    clusters |= {addon.address: addon.cluster for addon in addons}
    inputs = ((each.attributes.get("input") or {}).get("value") for each in managed if each.type == "terraform_data")
    entries = tuple(
        StoredEntry(cluster_of(each, "cluster_name", "access_entry_arn"), each.attributes["principal_arn"])
        for each in managed
        if each.type == "aws_eks_access_entry"
    )
    identifiers = frozenset(str(x.attributes[key]) for x in managed for key in ("id", "arn") if x.attributes.get(key))
    guard_inputs = tuple(filter(is_guard_input, inputs))
    releases = tuple(_release(each) for each in managed if each.type == "helm_release")
    places, lineage = tuple(dict.fromkeys(clusters.values())), document.get("lineage") or ""
    return State(addons, places, clusters, guard_inputs, entries, identifiers, releases, lineage)


def _release(instance: _Instance) -> StoredRelease:
    given = instance.attributes
    return StoredRelease(
        instance.address,
        f"{given.get('namespace')}/{given.get('name')}",
        instance.tainted,
        given.get("status") or "",
        int(Values(given)["metadata"]["first_deployed"].raw or 0),
        not any(given.get(name) for name in ("values", "set", "set_list", "set_sensitive")),
    )


def places_in(plan: Mapping[str, Any]) -> dict[str, tuple[str, str]]:
    """The region and account of each resource that Terraform found when it refreshed, by address."""
    places, modules = {}, [((plan.get("prior_state") or {}).get("values") or {}).get("root_module") or {}]
    while modules:
        module = modules.pop()
        modules += module.get("child_modules") or ()
        for resource in module.get("resources") or ():
            if match := _ARN.match(str((resource.get("values") or {}).get("arn"))):
                places[resource["address"]] = match["region"], match["account"]
    return places


def _instances(state: Mapping[str, Any]) -> Iterator[_Instance]:
    for resource in state.get("resources") or ():
        base = ".".join(filter(None, (resource.get("module"), resource["type"], resource["name"])))
        for instance in resource.get("instances") or ():
            if not instance.get("deposed"):
                yield _Instance(
                    type=resource["type"],
                    address=base + (f"[{hcl.scalar(instance['index_key'])}]" if "index_key" in instance else ""),
                    provider=resource.get("provider") or instance.get("provider", ""),
                    managed=resource["mode"] == "managed",
                    tainted=instance.get("status") == "tainted",
                    attributes=instance.get("attributes") or {},
                    sensitive=frozenset(
                        path[0]["value"] for path in instance.get("sensitive_attributes") or () if path
                    ),
                )
