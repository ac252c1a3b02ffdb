"""moto, behind one lock, with boto3 clients that call it without a socket."""

import functools
import io
import json
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Concatenate, ParamSpec, TypeVar

from botocore.awsrequest import AWSResponse
from botocore.exceptions import ClientError
from moto.iam.models import iam_backends
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from moto.sts.models import sts_backends
from urllib3 import HTTPResponse
from werkzeug.test import EnvironBuilder
from werkzeug.wrappers import Response

from eksready_sandbox.aws import corrections, dependencies, interfaces, ipv6, vpc_corrections
from eksready_sandbox.aws.session import isolated_client
from eksready_sandbox.environment import ACCOUNT_ID, REGION
from eksready_sandbox.json_types import Json

USER_NAME = "sandbox"
_READING = ("Describe", "Get", "List", "Simulate")
# These make and end instances and network interfaces.
_USING_EC2 = ("autoscaling", "elasticloadbalancing")
_DECIDING = ("ec2", "iam", "kms")
_P = ParamSpec("_P")
_T = TypeVar("_T")


@dataclass(frozen=True)
class Caller:
    """Who holds an access key."""

    arn: str
    principal: str
    """The IAM user or role, as an access entry names it."""
    secret_key: str
    session_name: str = ""


def is_write(operation: str) -> bool:
    """Whether an operation may change something."""
    return not operation.startswith(_READING)


def signing_name(service: str) -> str:
    """The name under which a boto3 service signs its calls."""
    return "elasticloadbalancing" if service in ("elb", "elbv2") else service


class Account:
    """The one AWS account."""

    def __init__(self, organization_denies: Callable[[], Sequence[str]]) -> None:
        self.organization_denies = organization_denies
        corrections.keep_template_tags_out_of_its_data()
        corrections.delete_interfaces_with_nat_gateways()
        corrections.keep_default_subnets_in_the_default_vpc()
        corrections.match_any_tag()
        ipv6.complete_subnets()
        dependencies.enforce()
        interfaces.give_load_balancers_interfaces()
        interfaces.attach_those_of_endpoints()
        vpc_corrections.correct()
        self.lock = threading.RLock()  # moto is not thread-safe.
        self.regions: dict[str, set[str]] = defaultdict(set)
        """The regions in which each service has been called."""
        self.decisions: dict[object, Any] = {}
        """What `remembered` functions have returned since the network, IAM or a key last changed."""
        self._moto = DomainDispatcherApplication(create_backend_app)
        self._clients: dict[tuple[str, str], Any] = {}
        self._replies: dict[str, dict[str, Json | None]] = defaultdict(dict)
        self._iam: Any = iam_backends[ACCOUNT_ID]["aws"]
        self._iam.create_user(REGION, USER_NAME)
        key = self._iam.create_access_key(USER_NAME)
        self.access_key: str = key.access_key_id
        self.secret_key: str = key.secret_access_key

    def answer(self, environ: dict[str, Any], service: str, region: str, operation: str) -> Response:
        """Let moto answer a request."""
        with self.lock:
            if service == "ssm" and region not in self.regions[service]:
                corrections.publish_parameters(ACCOUNT_ID, region)
            self.regions[service].add(region)
            if is_write(operation):
                self.forget(service)
                if service in _DECIDING:
                    self.decisions.clear()
                if service in _USING_EC2:
                    self.forget("ec2")
            return Response.from_app(self._moto, environ, buffered=True)

    def client(self, service: str, region: str = REGION) -> Any:
        """A client for the sandbox's own calls, which stay out of the request log."""

        def send(request: Any, event_name: str, **_: object) -> AWSResponse:
            headers = {name: v.decode() if isinstance(v, bytes) else v for name, v in request.headers.items()}
            path = request.url.removeprefix("http://127.0.0.1")
            environ = EnvironBuilder(path, method=request.method, headers=headers, data=request.body).get_environ()
            reply = self.answer(environ, signing_name(service), region, event_name.rpartition(".")[2])
            body = HTTPResponse(io.BytesIO(reply.get_data()), preload_content=False)
            reply_headers: Any = dict(reply.headers)
            return AWSResponse(request.url, reply.status_code, reply_headers, body)

        with self.lock:
            if (service, region) not in self._clients:
                client = isolated_client(
                    service, region, "http://127.0.0.1", self.access_key, self.secret_key, retries=0
                )
                client.meta.events.register("before-send", send)
                self._clients[service, region] = client
            return self._clients[service, region]

    def read(self, service: str, method: str, region: str = REGION, **parameters: Any) -> Json | None:
        """A reply, or None for an error. It is kept until the service is next written to, so polling costs nothing."""
        key = json.dumps([method, region, parameters])
        with self.lock:
            replies = self._replies[service]
            if key not in replies:
                try:
                    replies[key] = getattr(self.client(service, region), method)(**parameters)
                except ClientError:
                    replies[key] = None
            return replies[key]

    def forget(self, service: str) -> None:
        """Drop the kept replies, after a change that was made in moto directly."""
        self._replies[service].clear()

    def items(self, service: str, method: str, key: str, region: str = REGION, **parameters: Any) -> list[Any]:
        """One list from a reply, empty for an error."""
        return list((self.read(service, method, region, **parameters) or {}).get(key, []))

    def caller(self, access_key: str) -> Caller | None:
        """The holder of an access key, if there is one."""
        with self.lock:
            for backends in list(sts_backends.values()):
                if role := backends["aws"].get_assumed_role_from_access_key(access_key):
                    return Caller(role.arn, role.role_arn, role.secret_access_key, role.session_name)
            if user := self._iam.get_user_from_access_key_id(access_key):
                return Caller(user.arn, user.arn, user.get_access_key_by_id(access_key).secret_access_key)
        return None


def remembered(decide: Callable[Concatenate[Account, _P], _T]) -> Callable[Concatenate[Account, _P], _T]:
    """Keep a function's results until EC2, IAM or KMS is next written to, so that it can be asked in every round."""

    @functools.wraps(decide)
    def recall(account: Account, /, *arguments: _P.args, **options: _P.kwargs) -> _T:
        key = (decide, arguments, *options.items())
        try:
            result: _T = account.decisions[key]
        except KeyError:
            with account.lock:
                result = account.decisions[key] = decide(account, *arguments, **options)
        return result

    return recall
