"""Named bundles of settings. The rest of each failure, such as a node group's taints, is in the user's Terraform."""

from collections.abc import Mapping
from typing import Any

SCENARIOS: Mapping[str, Mapping[str, Any]] = {
    "tainted-nodes": {"reverts_edits_after": 10, "ignores_patched_health": True},
    "fargate-only": {"instance_quota": 0, "coredns_prefers_ec2": True},
    "no-nodes": {"instance_quota": 0},
    "slow-nodes": {"join_delay": 20},
    "late-taint": {"taint_on_addon_create": "coredns:dedicated=apps:NoSchedule"},
    "private-endpoint": {"kubernetes_reachable": False},
    "scale-from-zero": {"autoscaler": True},
    "uninitialized-nodes": {"organization_denies": ("ec2:DescribeAvailabilityZones",)},
    "karpenter-uninitialized": {"karpenter": True, "cloud_controller_misses": 5},
    "pdb-blocks-delete": {"drain_limit": 60},
}
