"""Clients for the AWS services of one account and region, and the turning of boto3's failures into ours."""

from __future__ import annotations

import base64
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar, cast

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, HTTPClientError
from botocore.exceptions import ConnectionError as BotoConnectionError
from botocore.parsers import ResponseParserError

from eksready.clients.aws_log import log_calls
from eksready.clients.aws_replies import REQUEST_LIMIT, ReplyChecker
from eksready.clients.aws_replies import AwsError as AwsError
from eksready.clients.aws_session import open_session
from eksready.clients.deadline import started
from eksready.clock import Clock, SystemClock
from eksready.errors import InputError
from eksready.model.access import AwsAccess
from eksready.model.unknown import Maybe, Unknown

if TYPE_CHECKING:
    from mypy_boto3_autoscaling import AutoScalingClient
    from mypy_boto3_ec2 import EC2Client
    from mypy_boto3_eks import EKSClient
    from mypy_boto3_iam import IAMClient
    from mypy_boto3_sts import STSClient

T = TypeVar("T")

MOST_AT_ONCE = 32
"""How many threads may share one session."""

_SIDE_BY_SIDE = 10
_CONFIG = Config(
    retries={"mode": "standard", "total_max_attempts": 6},
    max_pool_connections=MOST_AT_ONCE,
    connect_timeout=10,
    read_timeout=REQUEST_LIMIT.total_seconds(),
    user_agent_extra="eksready",
)
# Retries alone give up under a lasting rate limit. In this mode the threads that share a client slow down together.
_CROWD_CONFIG = _CONFIG.merge(Config(retries={"mode": "adaptive", "total_max_attempts": 10}))
_CLUSTER_HEADER = "x-k8s-aws-id"


class NoRegionError(AwsError):
    """Bad usage. It is an AwsError so that a read which can be done without, or one profile of many, is skipped."""

    exit_status = InputError.exit_status

    def __init__(self) -> None:
        super().__init__(
            "No AWS region is set. Set AWS_REGION, give your profile a region, or use --region if the command has it."
        )


@contextmanager
def asking() -> Iterator[None]:
    """Raises AwsError for whatever boto3 raises inside."""
    try:
        yield
    except ClientError as error:
        code, message = (error.response.get("Error", {}).get(key, "") for key in ("Code", "Message"))
        # A complaint about a signature goes on to quote the request, session token included.
        message = str(message).partition("The Canonical String")[0].strip()
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        transient = status == 429 or status >= 500 or "Throttl" in str(code) or code == "RequestLimitExceeded"
        raise AwsError(f"{error.operation_name}: {code}: {message}", str(code), transient=transient) from error
    except BotoCoreError as error:
        transient = isinstance(error, BotoConnectionError | HTTPClientError)
        raise AwsError(f"AWS could not be asked: {error}", transient=transient) from error
    except ResponseParserError as error:
        raise AwsError("AWS could not be asked: its reply could not be read. Is a proxy in the way?") from error


def if_allowed(read: Callable[[], Maybe[T]]) -> Maybe[T]:
    """For reads that a diagnosis can do without."""
    try:
        with asking():
            return read()
    except AwsError as error:
        return Unknown(str(error))


def side_by_side(reads: Iterable[Callable[[], Maybe[T]]]) -> list[Maybe[T]]:
    """``if_allowed`` for reads that do not depend on each other, a few at a time."""
    found: list[Maybe[T]] = []
    waiting = iter(reads)
    while batch := [started(partial(if_allowed, each)) for each in islice(waiting, _SIDE_BY_SIDE)]:
        found += [each.result() for each in batch]
    return found


def if_present(read: Callable[[], T]) -> T | None:
    """For resources that may be gone by the time that we describe them."""
    try:
        with asking():
            return read()
    except AwsError as error:
        if error.code == "ResourceNotFoundException":
            return None
        raise


class Aws:
    profile = ""
    """The one that the user named, if any."""

    def __init__(self, access: AwsAccess, *, crowded: bool = False, clock: Clock | None = None) -> None:
        """``crowded`` is for many threads, which can use up an account's rate limit by themselves."""
        with asking():
            core = open_session(access, _CROWD_CONFIG if crowded else _CONFIG, ReplyChecker(clock or SystemClock()))
            log_calls(core)
            self._session = boto3.Session(botocore_session=core)
        self.profile = access.profile
        self._clients: dict[str, Any] = {}
        self._creating = threading.RLock()  # A session is not thread-safe, though its clients are.

    @property
    def region(self) -> str:
        with asking():
            if not self._session.region_name:
                raise NoRegionError
            return self._session.region_name

    @property
    def has_credentials(self) -> bool:
        with self._creating, asking():
            return self._session.get_credentials() is not None

    def shared(self, service: str) -> Any:
        """The one client of a service."""
        with self._creating:
            if service not in self._clients:
                self._clients[service] = self.client(service)
            return self._clients[service]

    @cached_property
    def eks(self) -> EKSClient:
        return cast("EKSClient", self.shared("eks"))

    @cached_property
    def ec2(self) -> EC2Client:
        return cast("EC2Client", self.shared("ec2"))

    @cached_property
    def autoscaling(self) -> AutoScalingClient:
        return cast("AutoScalingClient", self.shared("autoscaling"))

    @cached_property
    def iam(self) -> IAMClient:
        return cast("IAMClient", self.shared("iam"))

    @cached_property
    def kms(self) -> Any:
        return self.shared("kms")

    def client(self, service: str) -> Any:
        """A new client for a service that has no property here."""
        with self._creating, asking():
            try:
                return self._session.client(service, self.region)  # type: ignore[call-overload]
            except ValueError as error:  # An endpoint in the environment or the profile is not a URL.
                raise AwsError(f"AWS could not be asked: {error}") from error

    @cached_property
    def _signer(self) -> STSClient:
        client: STSClient = self.client("sts")
        client.meta.events.register("provide-client-params.sts.GetCallerIdentity", _keep_cluster_name)
        client.meta.events.register("before-sign.sts.GetCallerIdentity", _sign_cluster_name)
        return client

    def kubernetes_token(self, cluster_id: str) -> str:
        """A presigned GetCallerIdentity call, which EKS accepts for 15 minutes. Making it calls nothing."""
        with asking():
            url = self._signer.generate_presigned_url(
                "get_caller_identity", Params={_CLUSTER_HEADER: cluster_id}, ExpiresIn=60, HttpMethod="GET"
            )
        return "k8s-aws-v1." + base64.urlsafe_b64encode(url.encode()).decode().rstrip("=")


def _keep_cluster_name(params: dict[str, Any], context: dict[str, Any], **_: Any) -> None:
    context[_CLUSTER_HEADER] = params.pop(_CLUSTER_HEADER)


def _sign_cluster_name(request: Any, **_: Any) -> None:
    request.headers[_CLUSTER_HEADER] = request.context[_CLUSTER_HEADER]
