"""A Kubernetes client that deals in plain JSON and keeps its EKS token fresh."""

import ssl
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, TypeVar

import httpx2
import msgspec
from lightkube import ALL_NS, ApiError, Client, KubeConfig
from lightkube.config.models import Cluster, User
from lightkube.generic_resource import GenericNamespacedResource, create_global_resource, create_namespaced_resource
from lightkube.types import PatchType

from eksready.clients.kubernetes_transport import Transport, is_web_page
from eksready.clock import Clock, format_duration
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
    "Secret": create_namespaced_resource("", "v1", "Secret", "secrets"),
    "PersistentVolumeClaim": create_namespaced_resource("", "v1", "PersistentVolumeClaim", "persistentvolumeclaims"),
    "Event": create_namespaced_resource("", "v1", "Event", "events"),
    "Ingress": create_namespaced_resource("networking.k8s.io", "v1", "Ingress", "ingresses"),
    "PodDisruptionBudget": create_namespaced_resource("policy", "v1", "PodDisruptionBudget", "poddisruptionbudgets"),
    "Role": create_namespaced_resource(_RBAC, "v1", "Role", "roles"),
    "RoleBinding": create_namespaced_resource(_RBAC, "v1", "RoleBinding", "rolebindings"),
    "ClusterRole": create_global_resource(_RBAC, "v1", "ClusterRole", "clusterroles"),
    "ClusterRoleBinding": create_global_resource(_RBAC, "v1", "ClusterRoleBinding", "clusterrolebindings"),
    # Most of these are read only to save a copy of an add-on's object before EKS overwrites it.
    **{
        kind: create_global_resource(group, version, kind, plural)
        for group, version, kind, plural in (
            ("", "v1", "Namespace", "namespaces"),
            ("admissionregistration.k8s.io", "v1", "ValidatingAdmissionPolicy", "validatingadmissionpolicies"),
            ("apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions"),
            ("crd.k8s.amazonaws.com", "v1alpha1", "ENIConfig", "eniconfigs"),
            ("scheduling.k8s.io", "v1", "PriorityClass", "priorityclasses"),
            ("snapshot.storage.k8s.io", "v1", "VolumeSnapshotClass", "volumesnapshotclasses"),
            ("storage.k8s.io", "v1", "StorageClass", "storageclasses"),
        )
    },
    **{
        kind: create_namespaced_resource(group, version, kind, plural)
        for group, version, kind, plural in (
            ("", "v1", "ResourceQuota", "resourcequotas"),
            ("acme.cert-manager.io", "v1", "Challenge", "challenges"),
            ("apps", "v1", "StatefulSet", "statefulsets"),
            ("autoscaling", "v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers"),
            ("batch", "v1", "CronJob", "cronjobs"),
            ("batch", "v1", "Job", "jobs"),
            ("cert-manager.io", "v1", "Certificate", "certificates"),
            ("cert-manager.io", "v1", "Issuer", "issuers"),
            ("cloudwatch.aws.amazon.com", "v1alpha1", "AmazonCloudWatchAgent", "amazoncloudwatchagents"),
            ("cloudwatch.aws.amazon.com", "v1alpha1", "DcgmExporter", "dcgmexporters"),
            ("cloudwatch.aws.amazon.com", "v1alpha1", "NeuronMonitor", "neuronmonitors"),
            ("elbv2.k8s.aws", "v1beta1", "TargetGroupBinding", "targetgroupbindings"),
            ("networking.k8s.io", "v1", "NetworkPolicy", "networkpolicies"),
        )
    },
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
    "EC2NodeClass": create_global_resource("karpenter.k8s.aws", "v1", "EC2NodeClass", "ec2nodeclasses"),
    "NodeClass": create_global_resource("eks.amazonaws.com", "v1", "NodeClass", "nodeclasses"),
    "NodeClaim": create_global_resource("karpenter.sh", "v1", "NodeClaim", "nodeclaims"),
    "NodePool": create_global_resource("karpenter.sh", "v1", "NodePool", "nodepools"),
}
_TOKEN_LIFE = timedelta(minutes=10)
_PAGE = 500
# It names no second choice, so a server that cannot leave the rest out refuses.
_ONLY_METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
_ATTEMPTS = 3
_REQUEST_LIMIT = timedelta(seconds=15)
# The most that one call spends on a server that is silent or that asks us to wait.
_PATIENCE = timedelta(seconds=22)
_PATIENCE_AFTER_GIVING_UP = timedelta(seconds=10)
_SHORTEST_TRY = timedelta(seconds=2)
_QUIET_AFTER_TIMEOUT = timedelta(seconds=60)
_QUIET_AFTER_REFUSAL = timedelta(seconds=1)
_LONGEST_RETRY_AFTER = timedelta(minutes=5)
# A server that has answered before is probably restarting, and worth waiting for.
_RESTART = timedelta(seconds=30)


class KubernetesError(UnreachableError):
    def __init__(self, message: str, status: int = 0, retry_after: timedelta = timedelta()) -> None:
        super().__init__(message, transient=status in (0, 410, 429) or status >= 500)
        self.status = status
        self.retry_after = retry_after


class Kubernetes:
    """Once a call has given up on a slow server, others fail at once for a minute. A caller that polls tries again."""

    def __init__(self, endpoint: str, certificate: str, token: Callable[[], str], clock: Clock) -> None:
        self._endpoint = endpoint
        self._certificate = certificate
        self._token = token
        self._clock = clock
        self._client: Client | None = None
        self._transport: Transport | None = None
        self._signed_at = clock.now()
        self._accept = ""
        self._has_answered = False
        self._patience = _PATIENCE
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
            for item in client.list(resource, namespace=scope, chunk_size=_PAGE, **selectors):
                yield dict(item)
                item.clear()  # lightkube holds a page until the next is decoded, which would double the peak of memory.

        return self._call(lambda client: tuple(map(convert, items(client))))

    def read_metadata(
        self,
        kind: str,
        convert: Callable[[Json], T],
        namespace: str | None = None,
        **selectors: Mapping[str, str | Sequence[str]],
    ) -> tuple[T, ...]:
        """As ``read``, but the server sends only each object's ``metadata``, so a Secret's data stay there."""
        self._accept, before = _ONLY_METADATA, (self._outage, self._has_answered, self._patience)
        try:
            return self.read(kind, lambda item: convert(item["metadata"]), namespace, **selectors)
        except KubernetesError:
            # The server may have to decrypt every Secret to find these, which is no reason to give up on the rest.
            self._outage, self._has_answered, self._patience = before
            raise
        finally:
            self._accept = ""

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

    def delete_if(self, kind: str, namespace: str | None, name: str, preconditions: Mapping[str, str]) -> bool:
        """Returns False, and deletes nothing, if the object is gone or has another ``uid`` or ``resourceVersion``."""

        def request(client: Any) -> None:
            generic = client._client  # lightkube's own delete takes no preconditions.
            prepared = generic.prepare_request("delete", _KINDS[kind], name=name, namespace=namespace)
            prepared.data = {"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": dict(preconditions)}
            generic.handle_response("delete", generic.send(generic.build_adapter_request(prepared)), prepared)

        try:
            self._call(request)
        except KubernetesError as error:
            if error.status in (404, 409):
                return False
            raise
        return True

    def _call(self, request: Callable[[Any], T]) -> T:
        began, attempt, was_down, patience = self._clock.now(), 1, False, self._patience
        while True:
            tried = self._clock.now()
            if self._outage and tried < self._outage[0]:
                raise KubernetesError(str(self._outage[1]))
            try:
                result = self._call_once(request, min(patience, _REQUEST_LIMIT))
            except KubernetesError as error:
                # The pages of a list that did come have cost no patience.
                sent = max(tried, self._transport.sent_at) if self._transport else tried
                patience -= self._clock.now() - sent + error.retry_after
                if error.status in (0, 401):
                    self.close()
                # A private endpoint drops packets, and each try would cost the whole timeout.
                is_private = isinstance(error.__cause__, httpx2.ConnectTimeout) and not self._has_answered
                if is_private or (error.transient and patience < _SHORTEST_TRY):
                    self._give_up(error)
                    raise
                was_down |= error.status == 0
                if not self._is_worth_retrying(error, attempt, self._clock.now() - began, was_down):
                    self._has_answered &= not _may_be_restarting(error, was_down)
                    if error.status == 0:
                        self._outage = (self._clock.now() + _QUIET_AFTER_REFUSAL, error)
                    raise
                self._clock.sleep(error.retry_after or timedelta(seconds=min(0.2 * attempt, 2)))
                patience, attempt = max(patience, _SHORTEST_TRY), attempt + 1
            else:
                self._has_answered, self._patience = True, _PATIENCE
                return result

    def _is_worth_retrying(self, error: KubernetesError, attempt: int, elapsed: timedelta, was_down: bool) -> bool:
        if error.retry_after or (self._has_answered and elapsed < _RESTART and _may_be_restarting(error, was_down)):
            return True
        return attempt < _ATTEMPTS and (error.transient or error.status == 401)

    def _give_up(self, error: KubernetesError) -> None:
        self._outage = (self._clock.now() + max(_QUIET_AFTER_TIMEOUT, error.retry_after), error)
        self._has_answered, self._patience = False, _PATIENCE_AFTER_GIVING_UP

    def _call_once(self, request: Callable[[Any], T], limit: timedelta) -> T:
        unreachable = f"the Kubernetes endpoint {self._endpoint} cannot be reached from here"
        try:
            return request(self._connected(limit))
        except ApiError as error:
            raise _refusal(error) from error
        except httpx2.ConnectTimeout as error:
            raise KubernetesError(f"{unreachable} (timed out)") from error
        except httpx2.TimeoutException as error:
            raise KubernetesError(f"the Kubernetes endpoint {self._endpoint} did not answer in time") from error
        except msgspec.DecodeError as error:
            raise KubernetesError(f"{unreachable} (the reply is not Kubernetes's. Is a proxy in the way?)") from error
        except (httpx2.HTTPError, ssl.SSLError) as error:
            raise KubernetesError(f"{unreachable} ({error})") from error

    def _connected(self, limit: timedelta) -> Client:
        if self._clock.now() - self._signed_at > _TOKEN_LIFE:
            self.close()
        if self._client is None or self._transport is None:
            self._signed_at = self._clock.now()
            config = KubeConfig.from_one(cluster=Cluster(server=self._endpoint), user=User(token=self._token()))
            try:
                self._transport = Transport(self._certificate, self._clock, limit)
            except (ValueError, httpx2.InvalidURL) as error:
                # The library's message can quote a proxy's URL, with its password.
                raise httpx2.ProxyError("ALL_PROXY, HTTPS_PROXY or NO_PROXY has a value that cannot be used") from error
            timeout = httpx2.Timeout(_REQUEST_LIMIT.total_seconds(), connect=5)
            self._client = Client(
                config, timeout=timeout, field_manager=FIELD_MANAGER, trust_env=False, transport=self._transport
            )
        self._transport.limit, self._transport.accept = limit, self._accept
        return self._client

    def close(self) -> None:
        """The next call connects again, with a new token."""
        if self._client is not None:
            self._client.close()
        self._client = None


def _may_be_restarting(error: KubernetesError, was_down: bool) -> bool:
    """A server that has just come back refuses callers until it has loaded who they are."""
    return error.status in (0, 401, 429, 503) or (was_down and error.status == 403)


def _refusal(error: ApiError) -> KubernetesError:
    status, wait = error.response.status_code, error.response.headers.get("Retry-After", "")
    said = error.response.reason_phrase if is_web_page(error.response) else error.status.message
    message = f"Kubernetes answered {status}: {said}"
    if status == 401:
        return KubernetesError(f"{message} (does this IAM principal have an access entry?)", status)
    if (status == 429 or status >= 500) and wait.isdecimal() and float(wait):
        retry_after = timedelta(seconds=min(float(wait), _LONGEST_RETRY_AFTER.total_seconds()))
        return KubernetesError(f"{message} (it asks us to wait {format_duration(retry_after)})", status, retry_after)
    return KubernetesError(message, status)


def is_known_kind(kind: str) -> bool:
    """Whether its objects may be read in order to save a copy. A Secret's may not."""
    return kind in _KINDS and kind != "Secret"


def _is_namespaced(resource: type) -> bool:
    return issubclass(resource, GenericNamespacedResource)
