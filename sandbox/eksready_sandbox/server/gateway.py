"""The one endpoint: EKS calls go to our API, other AWS calls to moto, and `/_sandbox/` to the control interface."""

import contextlib
import functools
import hmac
import io
import json
import re
import threading
import time
from collections.abc import Iterable
from typing import Any
from urllib.parse import parse_qsl, unquote

from werkzeug.wrappers import Request, Response

from eksready_sandbox import request_log
from eksready_sandbox.aws.account import is_write
from eksready_sandbox.eks.api import EksApi
from eksready_sandbox.environment import REGION
from eksready_sandbox.errors import SandboxError
from eksready_sandbox.json_types import Json
from eksready_sandbox.server import faults
from eksready_sandbox.server.adoption import Adopted
from eksready_sandbox.world import World

_SCOPE = re.compile(r"Credential=(?P<key>[^/]*)/\d+/(?P<region>[^/]*)/(?P<service>[^/]+)/aws4_request")


class Gateway:
    """A WSGI application."""

    def __init__(self, world: World, adopted: Adopted) -> None:
        self._world = world
        self._adopted = adopted
        self._eks = EksApi(world)
        self._log: list[request_log.Request] = []
        self._writes: dict[str, Response] = {}
        """The replies to those that succeeded, by the identifier that an SDK keeps across its retries."""
        self._turns: dict[str, threading.Lock] = {}
        """By the same identifier, since a retry can arrive before the first try has been answered."""

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        request = Request(environ)
        response = self._control(request) if request.path.startswith("/_sandbox/") else self._aws(request)
        return response(environ, start_response)

    def _aws(self, request: Request) -> Response:
        # On a busy machine a client can drop a reply and ask again. That is one call: it is done once and logged once.
        invocation = request.headers.get("Amz-Sdk-Invocation-Id")
        request.get_data()  # Read even for a replay, and before any wait.
        self._world.furnished.wait()
        if not invocation:
            return self._answer(request, None)
        with self._turns.setdefault(invocation, threading.Lock()):
            return self._writes.get(invocation) or self._answer(request, invocation)

    def _answer(self, request: Request, invocation: str | None) -> Response:
        arrived, body = time.time(), request.get_data()
        scope = _SCOPE.search(request.headers.get("Authorization") or unquote(request.query_string))
        key, region, service = scope.groups() if scope else ("", REGION, "")
        caller = self._world.account.caller(key)
        refusal = functools.partial(faults.refusal, self._world, request, caller, service)
        if service == "eks":
            targeted = faults.is_targeted(self._world, request)
            operation, parameters, response = self._eks.answer(request, region, caller, refusal, targeted=targeted)
        else:
            operation, parameters = _describe(request, body)
            environ = {**request.environ, "wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body))}
            response = refusal(operation) or self._world.account.answer(environ, service, region, operation)
        if invocation and response.status_code < 300 and operation.isalnum() and is_write(operation):
            self._writes[invocation] = response
        self._log.append(
            request_log.Request(
                time=arrived,
                service=service,
                operation=operation,
                parameters=parameters,
                status=response.status_code,
                caller=caller.arn if caller else "",
                user_agent=request.headers.get("User-Agent", ""),
            )
        )
        return response

    def _control(self, request: Request) -> Response:
        # Other users of the machine can reach a loopback port too.
        expected = f"Bearer {self._world.account.secret_key}"
        if not hmac.compare_digest(request.headers.get("Authorization", "").encode(), expected.encode()):
            return Response(json.dumps({"message": "The sandbox's secret key is needed."}), 403)
        try:
            reply = self._act(request.path.removeprefix("/_sandbox/"), json.loads(request.get_data()))
        except (ValueError, SandboxError) as error:
            return Response(json.dumps({"message": str(error)}), 400)
        return Response(json.dumps(reply), content_type="application/json")

    def _act(self, action: str, arguments: Json) -> object:
        world = self._world
        match action:
            case "configure":
                world.configure(arguments["changes"])
                return None
            case "adopt":
                self._adopted.add(arguments["pid"])
                return None
            case "requests":
                return [vars(entry) for entry in sorted(self._log, key=lambda entry: entry.time)]
            case "leftovers":
                return world.leftovers()
            case "kubeconfig" | "restart-api-server":
                cluster = world.clusters.get((arguments["region"], arguments["cluster"]))
                if cluster is None or cluster.kubeconfig is None or cluster.plane is None:
                    raise ValueError(f"There is no running cluster named {arguments['cluster']!r}.")
                if action == "restart-api-server":
                    cluster.plane.restart_api_server(arguments["downtime"])
                return str(cluster.kubeconfig)
        raise ValueError(f"There is no action {action!r}.")


def _describe(request: Request, body: bytes) -> tuple[str, Json]:
    """The operation and parameters of a call in AWS's query or JSON protocol."""
    parameters: Json = request.args.to_dict()
    if request.mimetype == "application/x-www-form-urlencoded":
        parameters |= parse_qsl(body.decode(errors="replace"))
    if "Action" in parameters:
        parameters.pop("Version", None)
        return parameters.pop("Action"), parameters
    if target := request.headers.get("X-Amz-Target"):
        with contextlib.suppress(ValueError):
            parameters = json.loads(body)
        return target.rpartition(".")[2], parameters
    return f"{request.method} {request.path}", parameters
