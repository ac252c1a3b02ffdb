"""A boto3 session that follows the provider's profile and roles."""

from __future__ import annotations

import base64
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

import boto3
import botocore.session
from botocore.config import Config
from botocore.credentials import AssumeRoleCredentialFetcher, DeferredRefreshableCredentials
from botocore.exceptions import BotoCoreError, ClientError, HTTPClientError
from botocore.exceptions import ConnectionError as BotoConnectionError

from eksready.errors import UnreachableError
from eksready.model.access import AssumedRole, AwsAccess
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

_CONFIG = Config(
    retries={"mode": "standard", "total_max_attempts": 6},
    max_pool_connections=MOST_AT_ONCE,
    connect_timeout=10,
    read_timeout=30,
    user_agent_extra="eksready",
)
# Retries alone give up under a lasting rate limit. In this mode the threads that share a client slow down together.
_CROWD_CONFIG = _CONFIG.merge(Config(retries={"mode": "adaptive", "total_max_attempts": 10}))
_CLUSTER_HEADER = "x-k8s-aws-id"


class AwsError(UnreachableError):
    def __init__(self, message: str, code: str = "", *, transient: bool = False) -> None:
        super().__init__(message, transient=transient)
        self.code = code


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


def if_allowed(read: Callable[[], Maybe[T]]) -> Maybe[T]:
    """For reads that a diagnosis can do without."""
    try:
        with asking():
            return read()
    except AwsError as error:
        return Unknown(str(error))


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
    def __init__(self, access: AwsAccess, *, crowded: bool = False) -> None:
        """``crowded`` is for many threads, which can use up an account's rate limit by themselves."""
        self._config = _CROWD_CONFIG if crowded else _CONFIG
        with asking():
            core = botocore.session.Session(profile=access.profile or None)
            if access.region:
                core.set_config_variable("region", access.region)
            for role in access.roles:
                core = _assume(core, role)
            self._session = boto3.Session(botocore_session=core)
        self._clients: dict[str, Any] = {}
        self._creating = threading.RLock()  # A session is not thread-safe, though its clients are.

    def _shared(self, service: str) -> Any:
        with self._creating:
            if service not in self._clients:
                self._clients[service] = self.client(service)
            return self._clients[service]

    @cached_property
    def eks(self) -> EKSClient:
        return cast("EKSClient", self._shared("eks"))

    @cached_property
    def ec2(self) -> EC2Client:
        return cast("EC2Client", self._shared("ec2"))

    @cached_property
    def autoscaling(self) -> AutoScalingClient:
        return cast("AutoScalingClient", self._shared("autoscaling"))

    @cached_property
    def iam(self) -> IAMClient:
        return cast("IAMClient", self._shared("iam"))

    def client(self, service: str) -> Any:
        """A new client for a service that has no property here."""
        with self._creating:
            return self._session.client(service, config=self._config)  # type: ignore[call-overload]

    @cached_property
    def _signer(self) -> STSClient:
        client: STSClient = self.client("sts")
        client.meta.events.register("provide-client-params.sts.GetCallerIdentity", _keep_cluster_name)
        client.meta.events.register("before-sign.sts.GetCallerIdentity", _sign_cluster_name)
        return client

    def kubernetes_token(self, cluster_name: str) -> str:
        """A presigned GetCallerIdentity call, which EKS accepts for 15 minutes. Making it calls nothing."""
        with asking():
            url = self._signer.generate_presigned_url(
                "get_caller_identity", Params={_CLUSTER_HEADER: cluster_name}, ExpiresIn=60, HttpMethod="GET"
            )
        return "k8s-aws-v1." + base64.urlsafe_b64encode(url.encode()).decode().rstrip("=")


def _keep_cluster_name(params: dict[str, Any], context: dict[str, Any], **_: Any) -> None:
    context[_CLUSTER_HEADER] = params.pop(_CLUSTER_HEADER)


def _sign_cluster_name(request: Any, **_: Any) -> None:
    request.headers[_CLUSTER_HEADER] = request.context[_CLUSTER_HEADER]


def _assume(source: botocore.session.Session, role: AssumedRole) -> botocore.session.Session:
    """A session whose credentials renew themselves, since a wait can outlast them."""
    options = {
        "RoleSessionName": role.session_name or "eksready",
        "ExternalId": role.external_id,
        "SourceIdentity": role.source_identity,
        "Tags": [{"Key": key, "Value": value} for key, value in role.tags.items()],
    }
    credentials = source.get_credentials()
    if credentials is None:
        raise AwsError(f"there are no AWS credentials with which to assume {role.arn}")
    fetcher = AssumeRoleCredentialFetcher(
        source.create_client, credentials, role.arn, extra_args={key: value for key, value in options.items() if value}
    )
    assumed: Any = botocore.session.Session(profile=source.profile)
    assumed.set_config_variable("region", source.get_config_variable("region"))
    # botocore has no public way to give a session refreshable credentials.
    assumed._credentials = DeferredRefreshableCredentials(fetcher.fetch_credentials, "assume-role")
    return assumed  # type: ignore[no-any-return]
