"""What botocore does not check of a reply: that it comes in time, and that it comes from AWS."""

import json
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from botocore.awsrequest import AWSPreparedRequest, AWSResponse
from botocore.exceptions import ConnectTimeoutError, HTTPClientError, ReadTimeoutError

from eksready.clients.deadline import within
from eksready.clock import Clock, format_duration
from eksready.errors import UnreachableError

REQUEST_LIMIT = timedelta(seconds=15)

_QUIET = timedelta(seconds=60)
_XML = re.compile(rb"\s*<(?!!doctype html|html)", re.IGNORECASE)


class AwsError(UnreachableError):
    def __init__(self, message: str, code: str = "", *, transient: bool = False) -> None:
        super().__init__(message, transient=transient)
        self.code = code


class ReplyChecker:
    """Stands between the clients of one session and the network.

    A request that is not answered is tried once more. Then calls to that endpoint fail at once for a minute, so that a
    diagnosis of many calls waits only once, and a caller that polls tries again later.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._last_was_unanswered = False
        self._quiet_until: dict[str, datetime] = {}

    def attach(self, client: Any) -> None:
        # No event of botocore's surrounds the sending of one request.
        http, model = client._endpoint.http_session, client.meta.service_model
        endpoint = f"{model.service_id} at {client.meta.endpoint_url}"
        http.send = partial(self._send, http.send, endpoint, model.resolved_protocol)

    def _send(
        self,
        send: Callable[[AWSPreparedRequest], AWSResponse],
        endpoint: str,
        protocol: str,
        request: AWSPreparedRequest,
    ) -> AWSResponse:
        if (quiet_until := self._quiet_until.get(endpoint)) and self._clock.now() < quiet_until:
            raise _unanswered(endpoint)
        is_last_try = self._last_was_unanswered
        try:
            reply = within(REQUEST_LIMIT, self._clock, partial(send, request))
        except (TimeoutError, ConnectTimeoutError, ReadTimeoutError) as error:
            self._last_was_unanswered = True
            if not is_last_try:
                raise ReadTimeoutError(endpoint_url=endpoint) from error
            self._quiet_until[endpoint] = self._clock.now() + _QUIET
            raise _unanswered(endpoint) from error
        self._last_was_unanswered = False
        if not _is_from_aws(reply, protocol, request.method):
            why = f"the reply of {endpoint} (HTTP {reply.status_code}) is not one of AWS's. Is a proxy in the way?"
            if reply.status_code == 429 or reply.status_code >= 500:
                raise HTTPClientError(error=why)  # botocore tries these again.
            raise AwsError(f"AWS could not be asked: {why}")
        return reply


def _unanswered(endpoint: str) -> AwsError:
    return AwsError(
        f"AWS could not be asked: {endpoint} did not answer within {format_duration(REQUEST_LIMIT)}", transient=True
    )


def _is_from_aws(reply: AWSResponse, protocol: str, method: str) -> bool:
    """botocore takes a page that it cannot read for an empty result, which would look like an empty account."""
    if not reply.content:
        return (method, reply.status_code) != ("GET", 200)
    if protocol in ("query", "ec2"):
        return bool(_XML.match(reply.content))
    if protocol in ("json", "rest-json"):
        try:
            return isinstance(json.loads(reply.content), dict)
        except ValueError:
            return False
    return True
