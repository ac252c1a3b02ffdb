"""A Kubernetes client that deals in plain JSON and keeps its EKS token fresh."""

import ssl
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import TypeVar

import httpx2
import msgspec

from eksready.clients.kubernetes_kinds import path_of, path_of_list
from eksready.clients.kubernetes_lists import Selector, items
from eksready.clients.kubernetes_transport import REQUEST_LIMIT, Transport, is_web_page
from eksready.clock import Clock, format_duration
from eksready.errors import UnreachableError
from eksready.model.manifests import Json

T = TypeVar("T")

FIELD_MANAGER = "eksready"

_TOKEN_LIFE = timedelta(minutes=10)
# It names no second choice, so a server that cannot leave the rest out refuses.
_ONLY_METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
_ATTEMPTS = 3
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
        self._transport: Transport | None = None
        self._signed_at = clock.now()
        self._has_answered = False
        self._patience = _PATIENCE
        self._outage: tuple[datetime, KubernetesError] | None = None
        """Until when, and why, calls fail without being tried."""

    def read(
        self, kind: str, convert: Callable[[Json], T], namespace: str | None = None, **selectors: Selector
    ) -> tuple[T, ...]:
        """Every object of a kind, converted page by page. ``selectors`` are ``labels`` and ``fields``."""
        return self._list(kind, convert, namespace, selectors, {})

    def read_metadata(
        self, kind: str, convert: Callable[[Json], T], namespace: str | None = None, **selectors: Selector
    ) -> tuple[T, ...]:
        """As ``read``, but the server sends only each object's ``metadata``, so a Secret's data stay there."""
        before = (self._outage, self._has_answered, self._patience)
        try:
            return self._list(kind, lambda x: convert(x["metadata"]), namespace, selectors, {"Accept": _ONLY_METADATA})
        except KubernetesError:
            # The server may have to decrypt every Secret to find these, which is no reason to give up on the rest.
            self._outage, self._has_answered, self._patience = before
            raise

    def get(self, kind: str, namespace: str | None, name: str) -> Json | None:
        path = path_of(kind, namespace, name)
        try:
            return self._call(lambda transport: dict(msgspec.json.decode(transport.send("GET", path))))
        except KubernetesError as error:
            if error.status == 404:
                return None
            raise

    def patch(self, kind: str, namespace: str | None, name: str, changes: Json) -> None:
        """A merge patch. With ``metadata.resourceVersion`` in it, an object that has changed since gives a 409."""
        path, query = path_of(kind, namespace, name), {"fieldManager": FIELD_MANAGER}
        headers = {"Content-Type": "application/merge-patch+json"}
        self._call(lambda transport: transport.send("PATCH", path, query, body=changes, headers=headers))

    def delete(self, kind: str, namespace: str | None, name: str) -> None:
        path = path_of(kind, namespace, name)
        try:
            self._call(lambda transport: transport.send("DELETE", path))
        except KubernetesError as error:
            if error.status != 404:
                raise

    def delete_if(self, kind: str, namespace: str | None, name: str, preconditions: Mapping[str, str]) -> bool:
        """Returns False, and deletes nothing, if the object is gone or has another ``uid`` or ``resourceVersion``."""
        path, headers = path_of(kind, namespace, name), {"Content-Type": "application/json"}
        options = {"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": dict(preconditions)}
        try:
            self._call(lambda transport: transport.send("DELETE", path, body=options, headers=headers))
        except KubernetesError as error:
            if error.status in (404, 409):
                return False
            raise
        return True

    def _list(
        self,
        kind: str,
        convert: Callable[[Json], T],
        namespace: str | None,
        selectors: Mapping[str, Selector],
        headers: Mapping[str, str],
    ) -> tuple[T, ...]:
        def request(transport: Transport) -> tuple[T, ...]:
            get = partial(transport.send, "GET", path_of_list(kind, namespace), headers=headers)
            return tuple(map(convert, items(kind, get, selectors.get("labels", {}), selectors.get("fields", {}))))

        return self._call(request)

    def _call(self, request: Callable[[Transport], T]) -> T:
        began, attempt, was_down, patience = self._clock.now(), 1, False, self._patience
        while True:
            tried = self._clock.now()
            if self._outage and tried < self._outage[0]:
                raise KubernetesError(str(self._outage[1]))
            try:
                result = self._call_once(request, min(patience, REQUEST_LIMIT))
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

    def _call_once(self, request: Callable[[Transport], T], limit: timedelta) -> T:
        unreachable = f"the Kubernetes endpoint {self._endpoint} cannot be reached from here"
        try:
            return request(self._connected(limit))
        except httpx2.HTTPStatusError as error:
            raise _refusal(error.response) from error
        except httpx2.ConnectTimeout as error:
            raise KubernetesError(f"{unreachable} (timed out)") from error
        except httpx2.TimeoutException as error:
            raise KubernetesError(f"the Kubernetes endpoint {self._endpoint} did not answer in time") from error
        except msgspec.DecodeError as error:
            raise KubernetesError(f"{unreachable} (the reply is not Kubernetes's. Is a proxy in the way?)") from error
        except (httpx2.HTTPError, ssl.SSLError) as error:
            raise KubernetesError(f"{unreachable} ({error})") from error

    def _connected(self, limit: timedelta) -> Transport:
        if self._clock.now() - self._signed_at > _TOKEN_LIFE:
            self.close()
        if self._transport is None:
            self._signed_at, token = self._clock.now(), self._token()
            try:
                self._transport = Transport(self._endpoint, self._certificate, token, self._clock)
            except (ValueError, httpx2.InvalidURL) as error:
                # The library's message can quote a proxy's URL, with its password.
                raise httpx2.ProxyError("ALL_PROXY, HTTPS_PROXY or NO_PROXY has a value that cannot be used") from error
        self._transport.limit = limit
        return self._transport

    def close(self) -> None:
        """The next call connects again, with a new token."""
        transport, self._transport = self._transport, None
        if transport:
            transport.close()


def _may_be_restarting(error: KubernetesError, was_down: bool) -> bool:
    """A server that has just come back refuses callers until it has loaded who they are."""
    return error.status in (0, 401, 429, 503) or (was_down and error.status == 403)


def _refusal(response: httpx2.Response) -> KubernetesError:
    status, wait = response.status_code, response.headers.get("Retry-After", "")
    said = response.reason_phrase if is_web_page(response) else response.text
    with suppress(KeyError, TypeError, ValueError):
        said = response.json()["message"]
    message = f"Kubernetes answered {status}: {said}"
    if status == 401:
        return KubernetesError(f"{message} (does this IAM principal have an access entry?)", status)
    if (status == 429 or status >= 500) and wait.isdecimal() and float(wait):
        retry_after = timedelta(seconds=min(float(wait), _LONGEST_RETRY_AFTER.total_seconds()))
        return KubernetesError(f"{message} (it asks us to wait {format_duration(retry_after)})", status, retry_after)
    return KubernetesError(message, status)
