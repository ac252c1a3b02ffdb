"""Whether pods keep a place to run while a plan takes compute away."""

from dataclasses import replace

from eksready.analysis import fargate
from eksready.analysis.placement import Outlook, place
from eksready.frozen import frozen
from eksready.model.changes import Change, creates, is_guarded
from eksready.model.cluster import Cluster
from eksready.model.compute import NAME_LABEL, FargateProfile, NodeGroup
from eksready.model.scheduling import PodSpec
from eksready.model.unknown import Maybe, Unknown, known_or

Compute = NodeGroup | FargateProfile


@frozen
class Turnover:
    """A cluster's compute, by what a plan does to it."""

    cluster: Cluster

    def lost(self, pod: PodSpec) -> list[Compute]:
        """What may be running the pod now, and goes without waiting for a replacement."""
        old: tuple[Compute, ...] = (*self.cluster.transition.old_groups, *self.cluster.transition.old_profiles)
        return [each for each in old if not _creates_first(each.change) and self._may_run(each, pod)]

    def coming(self, pod: PodSpec) -> list[Compute]:
        """What may run the pod, once the plan has created it."""
        new: tuple[Compute, ...] = (*self.cluster.node_groups, *self.cluster.fargate_profiles)
        return [each for each in new if not _lasts(each.change) and self._may_run(each, pod)]

    @staticmethod
    def is_handed_over(lost: list[Compute], coming: list[Compute]) -> bool:
        """The constructs' managed groups are deleted only after the guard has seen the new groups come up."""
        ours = (x for x in lost if isinstance(x, NodeGroup) and NAME_LABEL in known_or(x.spec.labels, {}))
        return any(not creates(x.change) for x in ours) and any(is_guarded(x.change) for x in coming)

    def keeps_a_place(self, pod: PodSpec) -> Maybe[bool]:
        """Whether compute that is there throughout takes the pod. A group with no nodes does not count."""
        lasting = replace(
            self.cluster,
            node_groups=tuple(each for each in self.cluster.node_groups if _lasts(each.change)),
            fargate_profiles=tuple(each for each in self.cluster.fargate_profiles if _lasts(each.change)),
            unseen_compute="",
        )
        options = place(lasting, pod).options
        if any(x.outlook <= (Outlook.ON_DEMAND if x.is_pool else Outlook.COMING) for x in options):
            return True
        if fargate.may_take(lasting, pod):
            return Unknown("whether its pods accept Fargate without computeType is not known")
        doubts = (x.fit.unknowns or (x.note,) for x in options if x.outlook is Outlook.UNKNOWN)
        return next((Unknown(reasons[0]) for reasons in doubts), False)

    def _may_run(self, compute: Compute, pod: PodSpec) -> bool:
        alone = Cluster(self.cluster.name, self.cluster.address, self.cluster.dialect)
        if isinstance(compute, NodeGroup):
            alone = replace(alone, node_groups=(compute,))
        else:
            alone = replace(alone, fargate_profiles=(compute,))
        return place(alone, pod).outlook in (Outlook.READY, Outlook.UNKNOWN) or fargate.may_take(alone, pod)


def _creates_first(change: Change | None) -> bool:
    return change is not None and change.create_first


def _lasts(change: Change | None) -> bool:
    return not creates(change) or _creates_first(change)
