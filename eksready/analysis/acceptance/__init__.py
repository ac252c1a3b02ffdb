"""Will EKS accept this? Holds each request to a table of constraints that Terraform's own validation lets through.

Each module here adds the rows for one subject. A row judges only what EKS is sent anew, and is silent where the source
says nothing of the matter.
"""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import NamedTuple

from eksready.analysis.acceptance.table import TABLE, Constraint, Fault, Neighbours, Stage, UndecidedError
from eksready.model.cluster import Cluster
from eksready.model.findings import Severity
from eksready.model.requests import Kind, Request, Step
from eksready.model.unknown import Maybe, Unknown

__all__ = ["Constraint", "Fault", "Stage", "Verdict", "constraints", "judge"]

_SUBJECTS = (
    *("clusters", "ranges", "subnets", "node_groups", "images", "templates", "labels", "boot", "cni"),
    *("fargate", "access", "pod_identity", "roles", "names"),
)


class Verdict(NamedTuple):
    request: Request
    constraint: Constraint
    fault: Maybe[Fault]


@cache
def constraints() -> tuple[Constraint, ...]:
    """The whole table. It is loaded only for code that asks EKS for something."""
    for name in _SUBJECTS:
        import_module(f"{__name__}.{name}")
    return tuple(sorted(TABLE, key=lambda each: list(Kind).index(each.kinds[0])))


@cache
def _rows(kind: Kind, stage: Stage) -> list[Constraint]:
    return [each for each in constraints() if kind in each.kinds and each.stage is stage]


def judge(cluster: Cluster, stage: Stage) -> Iterator[Verdict]:
    """Each constraint that a request breaks, or that cannot be decided."""
    neighbours = Neighbours(cluster)
    for request in (each for each in cluster.requests if each.step is not Step.KEEP):
        rows = _rows(request.kind, stage)
        for row in rows if request.step is not Step.UPDATE else (x for x in rows if any(map(request.sends, x.reads))):
            try:
                for fault in row.check(request, neighbours):
                    may_exist = row.only_new and request.step is Step.EITHER and fault.severity is Severity.ERROR
                    yield Verdict(request, row, fault._replace(severity=Severity.WARNING) if may_exist else fault)
            except UndecidedError as error:
                yield Verdict(request, row, Unknown(str(error)))
