"""Access policies as real RBAC: the token webhook gives a caller one group for each policy and scope."""

from fnmatch import fnmatchcase

from eksready_sandbox.controllers.context import Context
from eksready_sandbox.eks.state import AccessEntry
from eksready_sandbox.json_types import Json

_API_GROUP = "rbac.authorization.k8s.io"
_READ_EVERYTHING = "eks:admin-view"
POLICY_ROLES = {
    "AmazonEKSClusterAdminPolicy": "cluster-admin",
    "AmazonEKSAdminPolicy": "admin",
    "AmazonEKSAdminViewPolicy": _READ_EVERYTHING,
    "AmazonEKSEditPolicy": "edit",
    "AmazonEKSViewPolicy": "view",
}


def groups_of(entry: AccessEntry) -> list[str]:
    """The groups that carry an entry's policies."""
    return [_group(policy, pattern) for policy, pattern in _grants(entry)]


class AccessPolicies:
    """Binds those groups to roles."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._bound: set[tuple[str, str]] = set()
        rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]
        self._apply("ClusterRole", {"name": _READ_EVERYTHING}, rules=rules)
        for policy in POLICY_ROLES:
            self._bind("ClusterRoleBinding", policy, None, {})

    def reconcile(self) -> None:
        grants = {grant for entry in self._context.cluster.entries.values() for grant in _grants(entry)}
        for policy, pattern in grants:
            for namespace in self._context.namespaces.all() if pattern else []:
                name, key = namespace["metadata"]["name"], (_group(policy, pattern), namespace["metadata"]["uid"])
                if key not in self._bound and fnmatchcase(name, pattern or ""):
                    self._bind("RoleBinding", policy, pattern, {"namespace": name})
                    self._bound.add(key)

    def _bind(self, kind: str, policy: str, pattern: str | None, metadata: Json) -> None:
        group = _group(policy, pattern)
        self._apply(
            kind,
            {"name": group.replace("*", "-any-").replace("?", "-one-"), **metadata},
            roleRef={"apiGroup": _API_GROUP, "kind": "ClusterRole", "name": POLICY_ROLES[policy]},
            subjects=[{"apiGroup": _API_GROUP, "kind": "Group", "name": group}],
        )

    def _apply(self, kind: str, metadata: Json, **content: object) -> None:
        self._context.kube.apply(
            {"apiVersion": f"{_API_GROUP}/v1", "kind": kind, "metadata": metadata, **content}, "eks"
        )


def _grants(entry: AccessEntry) -> list[tuple[str, str | None]]:
    """Each policy with a namespace pattern, or with None for the whole cluster."""
    return [
        (policy, pattern)
        for arn, association in list(entry.policies.items())
        if (policy := arn.rpartition("/")[2]) in POLICY_ROLES
        for pattern in association["accessScope"]["namespaces"] or [None]
    ]


def _group(policy: str, pattern: str | None) -> str:
    return f"eks:access-policy:{policy}" + (f":{pattern}" if pattern else "")
