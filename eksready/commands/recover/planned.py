"""A plan's add-ons, each with its cluster and its changes, and the plan's review: what apply and recover act on."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from eksready.commands.check import review, suppressions
from eksready.commands.recover.planned_releases import FOREVER, PlannedRelease, releases_of
from eksready.commands.repair_options import guarded
from eksready.model.access import AwsAccess
from eksready.model.addons import Addon, AddonSpec
from eksready.model.compute import NodeGroup
from eksready.model.findings import Report
from eksready.model.guard_input import GuardedAddon
from eksready.model.releases import Release
from eksready.model.unknown import known_or
from eksready.sources import lock
from eksready.sources.terraform import approval
from eksready.sources.terraform.clusters import PlannedCluster, describe
from eksready.sources.terraform.source_files import Whereabouts
from eksready.sources.terraform.state import ClusterRef

# What a release's pods can be waiting for: nodes, a role, a way out, or something else in the cluster.
_SUPPORTS = (
    *("aws_eks_", "aws_autoscaling_", "aws_launch_", "aws_iam_", "aws_ecr_", "aws_ec2_tag", "aws_sqs_"),
    *("aws_nat_", "aws_route", "aws_vpc", "aws_subnet", "aws_security_", "aws_network_"),
    *("kubernetes_", "kubectl_", "helm_"),
)
_SENT = ("addon_version", "configuration_values", "service_account_role_arn", "pod_identity_association")


@dataclass(frozen=True)
class InCluster:
    """A resource of a plan, with the way to its cluster."""

    model: Addon | NodeGroup | Release
    home: PlannedCluster

    @property
    def access(self) -> AwsAccess:
        return known_or(self.home.access, AwsAccess())

    @property
    def region(self) -> str:
        return known_or(self.home.region, "")

    def cluster(self, created: Mapping[str, str]) -> ClusterRef | None:
        """``created`` has the id of each resource applied so far, for a name that the plan did not know."""
        name = known_or(self.home.name, "") or created.get(self.home.model.address)
        account = self.home.model.account
        return ClusterRef(name, self.region, account) if name else None


@dataclass(frozen=True)
class PlannedAddon(InCluster):
    model: Addon
    updates: frozenset[str]
    """The arguments that would be sent to EKS, if the add-on were updated in place."""
    moves_from: str = ""
    """Its address in the state, if the plan gives it another."""

    @property
    def guarded(self) -> GuardedAddon:
        # The plan's own facts have had their say in the review. From here on, the cluster is the evidence.
        model = self.model
        bare = Addon(
            model.name,
            model.address,
            spec=AddonSpec(
                version=model.spec.version,
                configuration=model.spec.configuration,
                declared=model.spec.declared,
                secret=model.spec.secret,
            ),
        )
        plain = guarded(bare, preserve=model.transition.preserved)
        return replace(plain, deadlines=replace(plain.deadlines, create=FOREVER, update=FOREVER))


@dataclass(frozen=True)
class Planned:
    document: Mapping[str, Any]
    review: Report
    addons: Mapping[str, PlannedAddon]
    clusters: tuple[PlannedCluster, ...] = ()
    releases: Mapping[str, PlannedRelease] = field(default_factory=dict)

    def change_that_may_help(self, release: PlannedRelease, *, of_any_kind: bool = False) -> str:
        """The address of another change that could let a failed release's pods run. Empty if there is none."""
        for address, each in approval.changes(self.document).items():
            if address != release.address and (of_any_kind or each["type"].startswith(_SUPPORTS)):
                other = self.releases.get(address)
                # One that follows it, or that has failed with it, is in the plan for that reason.
                if not other or not (other.change.tainted or release.address in other.change.waits_for):
                    return address
        return ""

    @property
    def has_changes(self) -> bool:
        outputs = (self.document.get("output_changes") or {}).values()
        moved = any(each.get("previous_address") for each in self.document.get("resource_changes") or ())
        pending = moved or approval.changes(self.document) or any(each["actions"] != ["no-op"] for each in outputs)
        return bool(self.document.get("applyable", pending or self.document.get("resource_drift")))

    @property
    def intent(self) -> str:
        """What it does, counted as Terraform counts it, to follow "will"."""
        actions = Counter(x for each in approval.changes(self.document).values() for x in each["change"]["actions"])
        return f"add {actions['create']}, change {actions['update']} and destroy {actions['delete']} resources"

    @property
    def tainted(self) -> list[str]:
        """The add-ons that would be replaced because they are tainted."""
        return [address for address in self._because("replace_because_tainted") if address in self.addons]

    @property
    def replacements(self) -> list[str]:
        """What ``-replace`` named."""
        return self._because("replace_by_request")

    def _because(self, reason: str) -> list[str]:
        return [address for address, x in approval.changes(self.document).items() if x.get("action_reason") == reason]

    @property
    def watch_nodes(self) -> frozenset[str]:
        """Our own watch nodes. They run beside an add-on, and tainting one does no harm."""
        changes = approval.changes(self.document).items()
        return frozenset(
            address for address, each in changes if approval.is_guard_node(each) and "watch" in each["name"]
        )


def read_planned(document: dict[str, Any], folder: Path) -> Planned:
    """The code, the lock file and the suppressions are those of the Terraform folder."""
    # Values come from the plan alone: the code may give part of them, which no repair may take for the whole.
    plan, with_code = describe(document), describe(document, code=Whereabouts([folder]), for_any_release=True)
    reviewed = review(with_code, lock=lock.find(folder), suppressions=suppressions.find(folder))
    changes = approval.changes(document)
    previous = {each["address"]: each.get("previous_address") or "" for each in document.get("resource_changes") or ()}
    addons = {
        addon.address: PlannedAddon(
            addon, cluster, _updates(addon, changes.get(addon.address)), previous[addon.address]
        )
        for cluster in plan.clusters
        for addon in cluster.model.addons
    }
    releases = {each.address: each for each in releases_of(plan, with_code, folder, previous)}
    return Planned(document, reviewed.report, addons, tuple(plan.clusters), releases)


def _updates(addon: Addon, entry: Mapping[str, Any] | None) -> frozenset[str]:
    before, after, unknown = (
        (entry["change"].get(x) if entry else None) or {} for x in ("before", "after", "after_unknown")
    )

    def differs(name: str) -> bool:
        if unknown.get(name) is True:
            # The provider computes the first two when the code leaves them out, and then sends nothing.
            return {"addon_version": False, "configuration_values": addon.spec.declared is True}.get(name, True)
        return (after.get(name) or None) != (before.get(name) or None)

    return frozenset(filter(differs, _SENT))
