"""EKS's upgrade insights: its own checks of whether a cluster is ready for a version of Kubernetes."""

from datetime import datetime
from typing import NamedTuple


class DeprecatedUse(NamedTuple):
    """Calls to an API that a version of Kubernetes removes. EKS reports them for 30 days after the last."""

    api: str
    replacement: str = ""
    client: str = ""
    """The caller's user agent, where EKS gives it."""
    last_call: datetime | None = None


class Insight(NamedTuple):
    """One check. The fields after ``refreshed`` are read only for one in WARNING or ERROR."""

    name: str
    version: str
    """The version of Kubernetes that it is for. Empty if EKS gives none."""
    status: str
    """PASSING, WARNING, ERROR or UNKNOWN."""
    reason: str = ""
    refreshed: datetime | None = None
    recommendation: str = ""
    resources: tuple[str, ...] = ()
    """The ARNs and Kubernetes paths of what does not pass."""
    addons: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """The add-ons that it is about, each with its versions that run on ``version``."""
    uses: tuple[DeprecatedUse, ...] = ()
    details_unread: str = ""
    """Why DescribeInsight gave nothing."""
