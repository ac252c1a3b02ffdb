"""A taint, as users write it."""

from dataclasses import dataclass

from eksready.model import scheduling
from eksready_cdktf import arguments


@dataclass(frozen=True)
class Taint:
    """A taint on a group's nodes.

    :param effect: ``NoSchedule``, ``NoExecute`` or ``PreferNoSchedule``. EKS's spelling (``NO_SCHEDULE``) works too.
    """

    key: str
    value: str = ""
    effect: str = "NoSchedule"

    def __post_init__(self) -> None:
        arguments.label_key("Taint: key", self.key)
        arguments.label_value("Taint: value", self.value)
        effect = scheduling.EFFECTS.get(str(self.effect), self.effect)
        object.__setattr__(self, "effect", arguments.one_of("Taint: effect", effect, scheduling.EFFECTS.values()))
