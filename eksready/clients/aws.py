"""A boto3 session that follows the provider's profile and roles."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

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

_CONFIG = Config(
    retries={"mode": "standard", "total_max_attempts": 6},
    connect_timeout=10,
    read_timeout=30,
    user_agent_extra="eksready",
)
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
    def __init__(self, access: AwsAccess) -> None:
        with asking():
            core = botocore.session.Session(profile=access.profile or None)
            if access.region:
                core.set_config_variable("region", access.region)
            for role in access.roles:
                core = _assume(core, role)
            self._session = boto3.Session(botocore_session=core)

    @cached_property
    def eks(self) -> EKSClient:
        return self._session.client("eks", config=_CONFIG)

    @cached_property
    def ec2(self) -> EC2Client:
        return self._session.client("ec2", config=_CONFIG)

    @cached_property
    def autoscaling(self) -> AutoScalingClient:
        return self._session.client("autoscaling", config=_CONFIG)

    @cached_property
    def iam(self) -> IAMClient:
        return self._session.client("iam", config=_CONFIG)

    def client(self, service: str) -> Any:
        """A new client for a service that has no property here."""
        return self._session.client(service, config=_CONFIG)  # type: ignore[call-overload]

    @cached_property
    def _signer(self) -> STSClient:
        client = self._session.client("sts", config=_CONFIG)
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
