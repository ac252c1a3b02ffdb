"""The connection to one cluster's API server: its certificate authority, any proxy, and a limit on each request."""

import base64
import logging
import ssl
import threading
from collections.abc import Mapping
from datetime import timedelta

import httpx2
import msgspec
from socksio import SOCKSError

from eksready.clients.deadline import within
from eksready.clock import Clock

REQUEST_LIMIT = timedelta(seconds=15)

_LOG = logging.getLogger(__name__)


class Transport:
    """It lasts as long as its token. Its failures are those of httpx2."""

    def __init__(self, endpoint: str, certificate: str, token: str, clock: Clock) -> None:
        context = ssl.create_default_context(cadata=base64.b64decode(certificate).decode())
        # Python is strict from 3.13, and clusters that began on Kubernetes 1.16 or earlier have no key identifiers.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        self._client = httpx2.Client(
            base_url=endpoint,
            headers={"Authorization": f"Bearer {token}"},
            verify=context,
            timeout=httpx2.Timeout(REQUEST_LIMIT.total_seconds(), connect=5),
        )
        self._clock = clock
        self._is_idle = threading.Event()
        self._is_idle.set()
        self.limit = REQUEST_LIMIT
        """For the whole of each request, such as one page of a list."""
        self.sent_at = clock.now()
        """When the latest request began."""

    def send(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        *,
        body: object = None,
        headers: Mapping[str, str] | None = None,
    ) -> bytes:
        """The JSON of a reply that is a success."""
        content = None if body is None else msgspec.json.encode(body)
        request = self._client.build_request(method, path, params=query, content=content, headers=headers)
        outcome: object = "no answer"
        try:
            response = self._answer_to(request)
            outcome = response.status_code
            return response.raise_for_status().content
        finally:
            took = (self._clock.now() - self.sent_at) / timedelta(milliseconds=1)
            _LOG.debug("kubernetes  %s %s: %s in %d ms", method, path, outcome, took)

    def _answer_to(self, request: httpx2.Request) -> httpx2.Response:
        self.sent_at = self._clock.now()
        self._is_idle = done = threading.Event()

        def send() -> httpx2.Response:
            try:
                return self._client.send(request)
            finally:
                done.set()

        try:
            response = within(self.limit, self._clock, send)
        except TimeoutError as error:
            raise httpx2.ReadTimeout("no whole reply in time") from error
        except SOCKSError as error:
            raise httpx2.ProxyError(f"the SOCKS proxy failed: {error}") from error
        # A proxy's 404 does not mean that an object is gone, nor its 403 that RBAC is at fault.
        if is_web_page(response) and response.status_code not in (429, 503):
            raise httpx2.DecodingError(f"a web page came with HTTP {response.status_code}. Is a proxy in the way?")
        if response.is_success and not response.content[:100].lstrip().startswith(b"{"):
            raise httpx2.DecodingError("the reply is not an object. Is a proxy in the way?")
        return response

    def close(self) -> None:
        # A request that was given up still reads its socket, whose number the next file to be opened would get.
        if self._is_idle.is_set():
            self._client.close()


def is_web_page(response: httpx2.Response) -> bool:
    """The API server answers in JSON or plain text."""
    return response.content[:100].lstrip().startswith(b"<")
