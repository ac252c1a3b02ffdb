"""Words what doctor foresees for the next node of each group, pool and Fargate profile, with each cause told once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from eksready.analysis import groups, launching, next_nodes, pool_readiness
from eksready.analysis.answers import Barrier
from eksready.analysis.joining import Prospect
from eksready.analysis.trust.nodes import of_fargate
from eksready.model.cluster import Cluster
from eksready.model.compute import Launcher, NodeClass, NodeGroup
from eksready.model.findings import NotChecked, Proved, Severity
from eksready.model.iam import Role
from eksready.model.node_access import Access
from eksready.model.unknown import Unknown
from eksready.model.wording import plural, some
from eksready.rules import barriers
from eksready.rules.rule import Result

_SHOWN = 4


class Forecast:
    """Collects a rule's answers about one cluster. It has nothing to say unless the reader looks ahead."""

    def __init__(self, rule: str, cluster: Cluster) -> None:
        self._rule, self._cluster = rule, cluster
        self._threats: dict[str, dict[str, Barrier]] = defaultdict(dict)
        """By cause, and then by the title of what it threatens."""
        self._addresses: dict[str, str] = {}
        self._told: set[str] = set()
        self._clear: list[NodeGroup] = []
        self._unchecked: list[NotChecked] = []

    def pools(self) -> Iterator[NodeGroup]:
        """Those whose next node can be followed. What holds up any other is noted."""
        cluster = self._cluster
        for pool in next_nodes.pools_in_use(cluster) if cluster.seen.looks_ahead else ():
            address, node_class = next_nodes.address_of(pool), pool.node_class
            group = next_nodes.as_group(cluster, pool, node_class) if isinstance(node_class, NodeClass) else None
            if pool_readiness.is_held_up(cluster, pool):
                self.threaten(address, address, pool_readiness.barriers(cluster, pool, group))
            elif isinstance(node_class, Unknown):
                self._unchecked.append(NotChecked(self._rule, address, f"its node class: {node_class.reason}"))
            elif group and pool.status and pool.status.ready:
                yield group

    def told(self, prospect: Prospect) -> None:
        """Another finding has these barriers, in the present tense."""
        self._told.update(each.cause for each in (*prospect.stopping, *prospect.threatening))

    def threaten(self, title: str, address: str, found: Iterable[Barrier]) -> None:
        title = title.removeprefix("node ")
        self._addresses[title] = address
        for each in found:
            self._threats[each.cause][title] = each

    def clear(self, group: NodeGroup) -> None:
        """No answer about it was a barrier, or unknown."""
        self._clear.append(group)

    def results(self) -> Iterator[Result]:
        if not self._cluster.seen.looks_ahead:
            return
        profiles = list(self._sound_profiles())
        alike: dict[tuple[str, ...], list[Barrier]] = defaultdict(list)
        for cause, threatened in self._threats.items():
            if cause not in self._told:
                alike[tuple(threatened)].append(min(threatened.values(), key=lambda each: bool(each.doubt)))
        for titles, found in alike.items():
            outcome = "may not" if all(each.doubt for each in found) else "will not"
            who = f"any of {some(titles, _SHOWN)}" if titles[1:] else titles[0]
            message = f"When {who} next adds or replaces a node, that node {outcome} become Ready."
            yield barriers.finding(self._rule, Severity.WARNING, self._addresses[titles[0]], message, found)
        yield from self._unchecked
        if proved := [each for each in self._clear if self._was_asked(each)]:
            yield Proved(self._rule, f"A new node of {_named(proved)} could launch, join and pull images from ECR.")
        if profiles:
            who = f"Fargate profile {profiles[0]}" if len(profiles) == 1 else plural(len(profiles), "Fargate profile")
            yield Proved(self._rule, f"IAM and the cluster would admit a new pod of {who}.")

    def _sound_profiles(self) -> Iterator[str]:
        for profile in self._cluster.fargate_profiles:
            if profile.phase != "ACTIVE" or profile.spec.role is None or (profile.status and profile.status.issues):
                continue
            answers = list(of_fargate(self._cluster, profile))
            if found := [each for each in answers if isinstance(each, Barrier)]:
                self.threaten(profile.address, profile.address, found)
            elif unknown := [each.reason for each in answers if isinstance(each, Unknown)]:
                self._unchecked.append(NotChecked(self._rule, profile.address, f"its role: {unknown[0]}"))
            else:
                yield profile.name

    def _was_asked(self, group: NodeGroup) -> bool:
        """What was not read has no answer, so it gives no barrier either. Other rules tell of the other troubles."""
        cluster, status = self._cluster, group.status
        if status is None or status.phase != "ACTIVE" or status.issues or status.launch_failure:
            return False
        if group.spec.desired_size != 0 and not any(each.ready for each in groups.nodes_of(cluster, group)):
            return False
        subnets = launching.subnets_of(cluster, group)
        has_room = (all if group.kind is Launcher.GROUP else any)(
            each.free >= launching.ALMOST_NO_ADDRESSES for each in subnets
        )
        is_read = isinstance(group.spec.role, Role) and isinstance(cluster.access, Access)
        can_launch = group.kind is Launcher.GROUP or pool_readiness.would_launch(cluster, group)
        return bool(subnets and has_room and is_read and can_launch and cluster.network and group.attachment)


def _named(found: list[NodeGroup]) -> str:
    kinds = {"group": [x.name for x in found if x.kind is Launcher.GROUP]}
    kinds["pool"] = [x.name for x in found if x.kind is not Launcher.GROUP]
    return " and ".join(
        f"each of {plural(len(names), kind)}" if names[_SHOWN:] else f"{kind}{'s' * bool(names[1:])} {', '.join(names)}"
        for kind, names in kinds.items()
        if names
    )
