"""What EKS's API takes: the limits in its model, by the name of each shape, and the names of its access policies."""

from eksready.catalogue import facts

ACCESS_POLICIES = (
    *("AIDevOpsAgentAccessPolicy", "AmazonAIOpsAssistantPolicy", "AmazonARCRegionSwitchScalingPolicy"),
    "AmazonEMRJobPolicy",
    *(
        f"AmazonEKS{name}Policy"
        for name in (
            *("ClusterAdmin", "Admin", "AdminView", "Edit", "View", "SecretAdmin", "SecretReader", "AutoNode"),
            *("ACK", "ArgoCD", "ArgoCDCluster", "KRO", "ClusterInsights", "Event", "Hybrid", "PodIdentity"),
            *(
                f"{x}{scope}"
                for x in ("BlockStorage", "Compute", "LoadBalancing", "Networking")
                for scope in ("", "Cluster")
            ),
        )
    ),
    *(
        f"AmazonSagemakerHyperpod{name}Policy"
        for name in ("Cluster", "Controller", "Space", "SpaceTemplate", "SystemNamespace", "UserCluster")
    ),
)
"""As ListAccessPolicies gave them in April 2026. The model has no such list."""


def least(shape: str) -> int:
    return int(facts.table("eks_api").rows[shape].get("min", 0))


def most(shape: str) -> int:
    return int(facts.table("eks_api").rows[shape]["max"])


def choices(shape: str) -> list[str]:
    return list(facts.table("eks_api").rows[shape]["enum"])
