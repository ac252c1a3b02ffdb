"""What would have to change on a node for it to take a pod."""

from dataclasses import replace

from eksready.analysis.fit import Barrier, fit
from eksready.frozen import frozen
from eksready.model.scheduling import CORDON, Host, PodSpec, Requirement, Taint


@frozen
class Mismatch:
    """Equal for pods that are kept off for one cause."""

    taints: tuple[Taint, ...] = ()
    selected: tuple[Requirement, ...] = ()
    """What its nodeSelector asks for in vain."""
    required: tuple[Requirement, ...] = ()
    """The same, of the term of its affinity that is nearest to matching."""
    shortages: tuple[str, ...] = ()

    @property
    def reasons(self) -> tuple[str, ...]:
        return (
            *("cordoned" if each == CORDON else f"taint {each} is not tolerated" for each in self.taints),
            *(f"nodeSelector {each.key}={each.values[0]} does not match" for each in self.selected),
            *(f"required affinity ({each}) does not match" for each in self.required),
            *self.shortages,
        )


def between(pod: PodSpec, host: Host) -> Mismatch:
    def fails(requirement: Requirement) -> bool:
        alone = PodSpec(pod.namespace, affinity=((requirement,),))
        return any(x.barrier is Barrier.SELECTOR for x in fit(alone, replace(host, taints=())).obstacles)

    obstacles = fit(pod, host).obstacles
    selected = (Requirement(key, "In", (value,)) for key, value in pod.node_selector.items())
    return Mismatch(
        tuple(each.taint for each in obstacles if each.taint),
        tuple(filter(fails, selected)),
        min((tuple(filter(fails, term)) for term in pod.affinity if term), key=len, default=()),
        tuple(each.text for each in obstacles if each.barrier is Barrier.SIZE),
    )
