"""Holds options to EKS's constraints as they are given, so that a mistake is raised at the user's own line."""

from collections.abc import Mapping
from typing import Any

from eksready.analysis import acceptance
from eksready.model.cluster import Cluster, ClusterSpec, Dialect
from eksready.model.findings import Severity
from eksready.model.requests import Kind, Request, Step
from eksready.model.values import Values
from eksready_cdktf import terraform


def admit(
    owner: str,
    kind: Kind,
    arguments: Mapping[str, Any],
    *,
    ipv6: bool = False,
    least: Severity = Severity.WARNING,
    **links: Any,
) -> None:
    """Raises ValueError at the first fault. ``arguments`` have Terraform's names. ``links`` are Request's fields."""
    request = Request(kind, owner, Values(arguments, _unknown(arguments)), Step.CREATE, **links)
    spec = ClusterSpec(ip_family="ipv6" if ipv6 else "ipv4")
    cluster = Cluster(owner, owner, Dialect.PYTHON, spec=spec, requests=(request,))
    for stage in acceptance.Stage:
        for _, _, fault in acceptance.judge(cluster, stage):
            if isinstance(fault, acceptance.Fault) and fault.severity.reaches(least):
                raise ValueError(f"{owner}: {fault.text}. {fault.advice[0].upper()}{fault.advice[1:]}.")


def _unknown(value: Any) -> Any:
    """The marks that a plan would give the tokens in it."""
    if isinstance(value, Mapping):
        return terraform.has_tokens(list(value)) or {key: _unknown(item) for key, item in value.items()}
    if isinstance(value, list):
        return terraform.is_list_token(value) or [_unknown(item) for item in value]
    return terraform.has_tokens(value)
