"""A Kubernetes client that deals in plain JSON and keeps its EKS token fresh."""

import ssl
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, TypeVar

import httpx2
from lightkube import ALL_NS, ApiError, Client, KubeConfig
from lightkube.config.models import Cluster, User
from lightkube.generic_resource import GenericNamespacedResource, create_global_resource, create_namespaced_resource
from lightkube.types import PatchType

from eksready.clock import Clock
from eksready.errors import UnreachableError
from eksready.model.manifests import Json

T = TypeVar("T")

FIELD_MANAGER = "eksready"

_RBAC = "rbac.authorization.k8s.io"
# Generic resources stay dictionaries, which is both faster and proof against fields that a model lacks.
_KINDS: dict[str, Any] = {
    "Node": create_global_resource("", "v1", "Node", "nodes"),
    "Pod": create_namespaced_resource("", "v1", "Pod", "pods"),
    "Deployment": create_namespaced_resource("apps", "v1", "Deployment", "deployments"),
    "DaemonSet": create_namespaced_resource("apps", "v1", "DaemonSet", "daemonsets"),
    "ConfigMap": create_namespaced_resource("", "v1", "ConfigMap", "configmaps"),
    "Service": create_namespaced_resource("", "v1", "Service", "services"),
    "ServiceAccount": create_namespaced_resource("", "v1", "ServiceAccount", "serviceaccounts"),
    "Event": create_namespaced_resource("", "v1", "Event", "events"),
    "Ingress": create_namespaced_resource("networking.k8s.io", "v1", "Ingress", "ingresses"),
    "PodDisruptionBudget": create_namespaced_resource("policy", "v1", "PodDisruptionBudget", "poddisruptionbudgets"),
    "Role": create_namespaced_resource(_RBAC, "v1", "Role", "roles"),
    "RoleBinding": create_namespaced_resource(_RBAC, "v1", "RoleBinding", "rolebindings"),
    "ClusterRole": create_global_resource(_RBAC, "v1", "ClusterRole", "clusterroles"),
    "ClusterRoleBinding": create_global_resource(_RBAC, "v1", "ClusterRoleBinding", "clusterrolebindings"),
    "CSIDriver": create_global_resource("storage.k8s.io", "v1", "CSIDriver", "csidrivers"),
    "APIService": create_global_resource("apiregistration.k8s.io", "v1", "APIService", "apiservices"),
    **{
        kind: create_global_resource("admissionregistration.k8s.io", "v1", kind, f"{kind.lower()}s")
        for kind in ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration")
    },
    "EndpointSlice": create_namespaced_resource("discovery.k8s.io", "v1", "EndpointSlice", "endpointslices"),
    "PersistentVolume": create_global_resource("", "v1", "PersistentVolume", "persistentvolumes"),
    **{
        kind: create_namespaced_resource("gateway.networking.k8s.io", version, kind, f"{kind.lower()}s")
        for version, kinds in (("v1", "Gateway HTTPRoute GRPCRoute"), ("v1alpha2", "TCPRoute UDPRoute TLSRoute"))
        for kind in kinds.split()
    },
    "NodeClaim": create_global_resource("karpenter.sh", "v1", "NodeClaim", "nodeclaims"),
    "NodePool": create_global_resource("karpenter.sh", "v1", "NodePool", "nodepools"),
}
_TOKEN_LIFE = timedelta(minutes=10)
_PAGE = 500
_ATTEMPTS = 3
_QUIET_AFTER_TIMEOUT = timedelta(seconds=60)
_QUIET_AFTER_REFUSAL = timedelta(seconds=1)
# A server that has answered before is probably restarting, and worth waiting for.
_RESTART = timedelta(seconds=30)


class KubernetesError(UnreachableError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message, transient=status in (0, 410, 429) or status >= 500)
        self.status = status


class Kubernetes:
    def __init__(self, endpoint: str, certificate: str, token: Callable[[], str], clock: Clock) -> None:
        self._cluster = Cluster(server=endpoint, certificate_auth_data=certificate)
        self._token = token
        self._clock = clock
        self._client: Client | None = None
        self._signed_at = clock.now()
        self._has_answered = False
        self._outage: tuple[datetime, KubernetesError] | None = None
        """Until when, and why, calls fail without being tried."""

    def read(
        self,
        kind: str,
        convert: Callable[[Json], T],
        namespace: str | None = None,
        **selectors: Mapping[str, str | Sequence[str]],
    ) -> tuple[T, ...]:
        """Every object of a kind, converted page by page. ``selectors`` are ``labels`` and ``fields``."""
        resource = _KINDS[kind]
        scope = namespace or (ALL_NS if _is_namespaced(resource) else None)

        def items(client: Any) -> Iterator[Json]:
            yield from client.list(resource, namespace=scope, chunk_size=_PAGE, **selectors)

        return self._call(lambda client: tuple(map(convert, items(client))))

    def get(self, kind: str, namespace: str | None, name: str) -> Json | None:
        try:
            return self._call(lambda client: dict(client.get(_KINDS[kind], name, namespace=namespace)))
        except KubernetesError as error:
            if error.status == 404:
                return None
            raise

    def patch(self, kind: str, namespace: str | None, name: str, changes: Json) -> None:
        """A merge patch. With ``metadata.resourceVersion`` in it, an object that has changed since gives a 409."""
        self._call(
            lambda client: client.patch(_KINDS[kind], name, changes, namespace=namespace, patch_type=PatchType.MERGE)
        )

    def delete(self, kind: str, namespace: str | None, name: str) -> None:
        try:
            self._call(lambda client: client.delete(_KINDS[kind], name, namespace=namespace))
        except KubernetesError as error:
            if error.status != 404:
                raise

    def _call(self, request: Callable[[Any], T]) -> T:
        began, attempt, was_down = self._clock.now(), 1, False
        while True:
            if self._outage and self._clock.now() < self._outage[0]:
                raise KubernetesError(str(self._outage[1]))
            try:
                result = self._call_once(request)
            except KubernetesError as error:
                if error.status == 401:
                    self.close()
                was_down |= error.status == 0
                # A server that has just come back refuses callers until it has loaded who they are.
                passing = error.status in (0, 401, 429, 503) or (was_down and error.status == 403)
                restarting = passing and self._has_answered and self._clock.now() - began < _RESTART
                if not restarting and (attempt >= _ATTEMPTS or not (error.transient or error.status == 401)):
                    self._has_answered &= not passing
                    if error.status == 0:
                        self._give_up(error, _QUIET_AFTER_REFUSAL)
                    raise
            else:
                self._has_answered = True
                return result
            self._clock.sleep(timedelta(seconds=min(0.2 * attempt, 2)))
            attempt += 1

    def _give_up(self, error: KubernetesError, quiet: timedelta) -> None:
        self._outage = (self._clock.now() + quiet, error)

    def _call_once(self, request: Callable[[Any], T]) -> T:
        unreachable = f"the Kubernetes endpoint {self._cluster.server} cannot be reached from here"
        try:
            return request(self._connected())
        except ApiError as error:
            status = error.response.status_code
            hint = " (does this IAM principal have an access entry?)" if status == 401 else ""
            raise KubernetesError(f"Kubernetes answered {status}: {error.status.message}{hint}", status) from error
        except httpx2.ConnectTimeout as error:
            timed_out = KubernetesError(f"{unreachable} (timed out)")
            if not self._has_answered:
                # A private endpoint drops packets, and each try would cost the whole timeout.
                self._give_up(timed_out, _QUIET_AFTER_TIMEOUT)
            raise timed_out from error
        except (httpx2.HTTPError, ssl.SSLError) as error:
            raise KubernetesError(f"{unreachable} ({error})") from error

    def _connected(self) -> Client:
        if self._clock.now() - self._signed_at > _TOKEN_LIFE:
            self.close()
        if self._client is None:
            self._signed_at = self._clock.now()
            config = KubeConfig.from_one(cluster=self._cluster, user=User(token=self._token()))
            self._client = Client(config, timeout=httpx2.Timeout(30, connect=5), field_manager=FIELD_MANAGER)
        return self._client

    def close(self) -> None:
        """The next call connects again, with a new token."""
        if self._client is not None:
            self._client.close()
        self._client = None


def is_known_kind(kind: str) -> bool:
    return kind in _KINDS


def _is_namespaced(resource: type) -> bool:
    return issubclass(resource, GenericNamespacedResource)
