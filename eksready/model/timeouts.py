"""How long Terraform and the guard wait for an add-on."""

from dataclasses import dataclass, fields
from datetime import timedelta

from eksready.clock import format_duration

_MARGIN = timedelta(minutes=5)


@dataclass(frozen=True, kw_only=True)
class Timeouts:
    """A timeout policy. An add-on takes each value that it leaves out from its cluster, then from the defaults.

    :param create: How long Terraform waits for a new add-on. Default: ``repair + health_lag`` and 5 minutes more.
    :param update: How long Terraform waits for an update. Default: as for ``create``.
    :param delete: How long Terraform waits for a deletion. Default: 40 minutes.
    :param nodes: How long the guard waits for nodes and prerequisites before the add-on. Default: 15 minutes.
    :param repair: How long the guard goes on repairing. Default: 5 minutes, or 10 for add-ons with webhooks.
    :param health_lag: How long EKS may take to notice that the pods are healthy. Default: 15 minutes.
    """

    create: timedelta | None = None
    update: timedelta | None = None
    delete: timedelta | None = None
    nodes: timedelta | None = None
    repair: timedelta | None = None
    health_lag: timedelta | None = None

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if value is not None and (not isinstance(value, timedelta) or value < timedelta(seconds=1)):
                raise ValueError(
                    f"Timeouts: {each.name} is {value!r}. Write a timedelta of a second or more, "
                    "such as timedelta(minutes=30)."
                )


@dataclass(frozen=True)
class Deadlines:
    """A timeout policy in which every value is set. See ``Timeouts`` for what each means."""

    create: timedelta
    update: timedelta
    delete: timedelta
    nodes: timedelta
    repair: timedelta
    health_lag: timedelta


def release_deadlines_of(*policies: Timeouts | None) -> Deadlines:
    """Helm has one timeout for every operation, and looks at the pods itself, so no lag of EKS's is waited out."""
    given = [each for each in policies if each]
    repair = next((each.repair for each in given if each.repair), timedelta(minutes=5))
    waits = (max(filter(None, (x.create, x.update))) for x in given if x.create or x.update)
    wait, second = max(next(waits, repair + _MARGIN), timedelta(seconds=4)), timedelta(seconds=1)
    fitted = Timeouts(create=wait, update=wait, delete=wait, repair=min(repair, wait - 2 * second), health_lag=second)
    return deadlines_of(fitted, *given)


def deadlines_of(*policies: Timeouts | None) -> Deadlines:
    """Takes each value from the first policy that sets it."""

    def first(name: str, default: timedelta) -> timedelta:
        values = (getattr(policy, name) for policy in policies if policy)
        return next((value for value in values if value is not None), default)

    repair, health_lag = first("repair", timedelta(minutes=5)), first("health_lag", timedelta(minutes=15))
    floor = repair + health_lag
    waits = {name: first(name, floor + _MARGIN) for name in ("create", "update")}
    for name, wait in waits.items():
        if wait <= floor:
            raise ValueError(
                f"the {name} timeout ({format_duration(wait)}) would end before a repair ({format_duration(repair)}) "
                f"and EKS's lag in reporting health ({format_duration(health_lag)}) are over, so Terraform could give "
                f"up on a healthy add-on. Make {name} longer than {format_duration(floor)}, or shorten repair and "
                "health_lag too."
            )
    return Deadlines(
        **waits,
        delete=first("delete", timedelta(minutes=40)),
        nodes=first("nodes", timedelta(minutes=15)),
        repair=repair,
        health_lag=health_lag,
    )
