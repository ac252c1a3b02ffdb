"""What a rule is."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Link, NotChecked

Result = Finding | NotChecked


@dataclass(frozen=True)
class Rule:
    name: str
    """Stable: users suppress it and match on it."""
    summary: str
    explanation: str
    check: Callable[[Cluster], Iterable[Result]] = lambda _cluster: ()
    """A pure function of the model. There is none for what only a repair or a Terraform state can show."""
    caused_by: tuple[str, ...] = ()
    """Earlier rules whose findings, when about the same add-on or about the nodes, explain this rule's."""
    needs_kubernetes: bool = False
    """In a live cluster, its silence means nothing unless Kubernetes could be read."""
    link: Link | None = None
    """Given to each of its findings."""
