"""The shape of a constraint, and the table that the other modules of this package fill."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple, TypeVar

from eksready.analysis.versions import minor
from eksready.model.cluster import Cluster
from eksready.model.findings import Severity
from eksready.model.fixes import Code
from eksready.model.requests import Kind, Request
from eksready.model.unknown import Maybe, Unknown

T = TypeVar("T")

API = "EKS API reference"
GUIDE = "EKS user guide"
MEASURED = "measured by badmintoncryer/cdk-preflight"


class Stage(Enum):
    """Where a request that breaks a constraint fails."""

    REQUEST = auto()
    """AWS refuses the call, or fails what it has begun."""
    IMAGE = auto()
    """The instances and the image do not fit."""
    NODE = auto()
    """Software on the node refuses its settings."""


class Fault(NamedTuple):
    """One way in which a request breaks a constraint. Neither text starts with a capital or ends in a full stop."""

    text: str
    advice: str
    severity: Severity = Severity.ERROR
    code: tuple[Code, ...] = ()
    """What the advice comes to in HCL."""


def surely(is_sure: bool) -> Severity:
    return Severity.ERROR if is_sure else Severity.WARNING


class UndecidedError(Exception):
    """A constraint needs a value that is not known. The text is the reason."""


def known(value: Maybe[T]) -> T:
    if isinstance(value, Unknown):
        raise UndecidedError(value.reason)
    return value


class Neighbours:
    """The other requests of one cluster."""

    def __init__(self, model: Cluster) -> None:
        self.model = model
        self.version = minor(model.spec.version)
        self._by_kind: dict[Kind, list[Request]] = defaultdict(list)
        self._indexes: dict[object, dict[Hashable, list[Request]]] = {}
        for each in model.requests:
            self._by_kind[each.kind].append(each)
        self.cluster = next(iter(self._by_kind[Kind.CLUSTER]), None)
        """None if it is not in the code."""
        self.is_ipv6 = model.spec.ip_family == "ipv6" or (self.cluster is not None and self.cluster.is_ipv6)

    def of(self, kind: Kind) -> Sequence[Request]:
        return self._by_kind[kind]

    def having(self, kind: Kind, key: Callable[[Request], Hashable], value: Hashable) -> Sequence[Request]:
        """Those for which ``key`` gives this value. The index is kept under ``key``, so that is no lambda."""
        if (kind, key) not in self._indexes:
            index = self._indexes[kind, key] = defaultdict(list)
            for each in self._by_kind[kind]:
                index[key(each)].append(each)
        return self._indexes[kind, key].get(value, ())

    def twin(self, request: Request, key: Callable[[Request], Hashable]) -> Request | None:
        """Another of its kind with the same key. An empty key is one that is not known."""
        alike = self.having(request.kind, key, value) if (value := key(request)) else ()
        return next((each for each in alike if each is not request), None)


Check = Callable[[Request, Neighbours], Iterable[Fault]]


class Constraint(NamedTuple):
    kinds: tuple[Kind, ...]
    statement: str
    source: str
    check: Check
    stage: Stage
    reads: tuple[str, ...]
    """An update is judged only if it changes one of these arguments: EKS has accepted the rest."""
    only_new: bool
    """It is about creation alone, so code that may describe what exists gets at most a warning."""
    is_alone: bool
    """It is about the resource alone, whichever cluster that is in."""


TABLE: list[Constraint] = []


def among(
    kinds: Kind | tuple[Kind, ...],
    statement: str,
    source: str,
    *reads: str,
    stage: Stage = Stage.REQUEST,
    only_new: bool = False,
    is_alone: bool = False,
) -> Callable[[Check], Check]:
    """Adds a row that holds a request to the others of its cluster."""

    def add(check: Check) -> Check:
        of = kinds if isinstance(kinds, tuple) else (kinds,)
        TABLE.append(Constraint(of, statement, source, check, stage, reads, only_new, is_alone))
        return check

    return add


def alone(
    kinds: Kind | tuple[Kind, ...],
    statement: str,
    source: str,
    *reads: str,
    stage: Stage = Stage.REQUEST,
    only_new: bool = False,
) -> Callable[[Callable[[Request], Iterable[Fault]]], Check]:
    """Adds a row about one request."""
    add = among(kinds, statement, source, *reads, stage=stage, only_new=only_new, is_alone=True)
    return lambda check: add(lambda request, _: check(request))
