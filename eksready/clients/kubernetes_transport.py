"""The connection to one cluster's API server: its certificate authority, any proxy, and a limit on each request."""

import base64
import logging
import ssl
import threading
from datetime import timedelta

import httpx2
from socksio import SOCKSError

from eksready.clients.deadline import within
from eksready.clock import Clock

_LOG = logging.getLogger(__name__)


class Transport(httpx2.BaseTransport):
    """lightkube takes no TLS context, and ignores the proxy variables once it has a transport. So this has a client."""

    def __init__(self, certificate: str, clock: Clock, limit: timedelta) -> None:
        context = ssl.create_default_context(cadata=base64.b64decode(certificate).decode())
        # Python is strict from 3.13, and clusters that began on Kubernetes 1.16 or earlier have no key identifiers.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        self._client = httpx2.Client(verify=context)
        self._clock = clock
        self._is_idle = threading.Event()
        self._is_idle.set()
        self.limit = limit
        """For the whole of each request, such as one page of a list."""
        self.sent_at = clock.now()
        """When the latest request began."""
        self.accept = ""
        """The form in which to ask for replies, if it is not the usual one."""

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        outcome: object = "no answer"
        if self.accept:
            request.headers["Accept"] = self.accept
        try:
            response = self._answer_to(request)
            outcome = response.status_code
            return response
        finally:
            took = (self._clock.now() - self.sent_at) / timedelta(milliseconds=1)
            _LOG.debug("kubernetes  %s %s: %s in %d ms", request.method, request.url.path, outcome, took)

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
        # An empty list of metadata has null for its items, which lightkube refuses.
        if self.accept and (body := response.content.rstrip()).endswith(b'"items":null}'):
            return httpx2.Response(response.status_code, content=body.removesuffix(b"null}") + b"[]}", request=request)
        return response

    def close(self) -> None:
        # A request that was given up still reads its socket, whose number the next file to be opened would get.
        if self._is_idle.is_set():
            self._client.close()


def is_web_page(response: httpx2.Response) -> bool:
    """The API server answers in JSON or plain text."""
    return response.content[:100].lstrip().startswith(b"<")
