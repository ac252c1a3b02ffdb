"""Which repairs may be made."""

from collections.abc import Iterable
from dataclasses import dataclass

RESTART_PODS = "restart-pods"
ADD_TOLERATIONS = "add-tolerations"
UPDATE_ADDON = "update-addon"
UNTAINT = "untaint"
RELEASE_ASSOCIATION = "release-association"
RELEASE_CREATOR_ENTRY = "release-creator-entry"
RECREATE_ADDON = "recreate-addon"
OVERWRITE_CONFLICTS = "overwrite-conflicts"
REPLACE_NODE = "replace-node"

THROUGH_EKS = frozenset({UPDATE_ADDON, RECREATE_ADDON, OVERWRITE_CONFLICTS})
"""These change the add-on's status, which fails a Terraform that is waiting on it."""

ON_BY_DEFAULT = frozenset(
    {RESTART_PODS, ADD_TOLERATIONS, UPDATE_ADDON, UNTAINT, RELEASE_ASSOCIATION, RELEASE_CREATOR_ENTRY}
)
REPAIRS = ON_BY_DEFAULT | {RECREATE_ADDON, OVERWRITE_CONFLICTS, REPLACE_NODE}


@dataclass(frozen=True)
class RepairPolicy:
    allowed: frozenset[str] = ON_BY_DEFAULT

    @classmethod
    def of(cls, allow: Iterable[str] = (), deny: Iterable[str] = ()) -> "RepairPolicy":
        allow, deny = frozenset(allow), frozenset(deny)
        if unknown := (allow | deny) - REPAIRS:
            raise ValueError(f"{min(unknown)!r} is not a repair. The repairs are {', '.join(sorted(REPAIRS))}.")
        if both := allow & deny:
            raise ValueError(f"{min(both)} is both allowed and denied. Choose one.")
        return cls((ON_BY_DEFAULT | allow) - deny)
