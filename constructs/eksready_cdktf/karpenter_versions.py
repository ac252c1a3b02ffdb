"""Holds the version of Karpenter's chart to the cluster's."""

import re

from eksready.catalogue import CHARTS
from eksready_cdktf import conditions, review, terraform
from eksready_cdktf.binding import Construct

DEFAULT = "1.14.1"
"""It suits every version that the catalogue lists, so an upgrade of the cluster needs none of the chart."""

_WITH_V1 = "1.0.0"
_LEAST = CHARTS["karpenter"].least_versions
_NEWEST = max(_LEAST)


def check(scope: Construct, owner: str, chart: str, kubernetes: str) -> None:
    """Raises ValueError for a chart that is too old. Where a version is a token, the plan fails instead."""
    if not terraform.has_tokens(chart) and _number(chart) < _number(_WITH_V1):
        raise ValueError(f"{owner}: version is {chart!r}, which has no v1 API. Write {DEFAULT!r}, or leave it out.")
    if terraform.has_tokens([chart, kubernetes]):
        if chart != DEFAULT:
            _check_in_plan(scope, chart, kubernetes)
        return
    least = _LEAST.get(min(kubernetes, _NEWEST), _WITH_V1)
    if _number(chart) < _number(least):
        raise ValueError(
            f"{owner}: version is {chart!r}, and Kubernetes {kubernetes} needs {least} or later. Write {DEFAULT!r}, or "
            "leave it out."
        )
    if kubernetes > _NEWEST and _number(chart) <= _number(DEFAULT):
        review.warn(
            scope,
            f"Karpenter {chart} is known to suit Kubernetes up to {_NEWEST}, and the cluster is at {kubernetes}. Write "
            "add_karpenter(version=...) with one that Karpenter's compatibility matrix gives for it.",
        )


def _check_in_plan(scope: Construct, chart: str, kubernetes: str) -> None:
    node = terraform.data_node(scope, "versions")
    least = {version: _number(each) for version, each in _LEAST.items()}
    node.add_override("input", {"chart": chart, "kubernetes": kubernetes, "least": least})
    parts = [f'tonumber(regexall("[0-9]+", self.input.chart)[{index}])' for index in range(3)]
    conditions.require(
        node,
        f"({parts[0]} * 1000 + {parts[1]}) * 1000 + {parts[2]} >= lookup(self.input.least, self.input.kubernetes, "
        f"tonumber(self.input.kubernetes) > {_NEWEST} ? {least[_NEWEST]} : {_number(_WITH_V1)})",
        "Karpenter ${self.input.chart} is too old for Kubernetes ${self.input.kubernetes}. In add_karpenter, write "
        f"version='{DEFAULT}' or a later one.",
    )


def _number(version: str) -> int:
    major, minor, patch = (*map(int, re.findall(r"\d+", version)), 0, 0)[:3]
    return (major * 1000 + minor) * 1000 + patch
