"""EKS's REST protocol. Routes and parameters come from botocore's model of the service."""

import contextlib
import copy
import json
import logging
import re
import uuid
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, urlsplit

import botocore.session
from botocore import xform_name
from botocore.validate import ParamValidator
from werkzeug.wrappers import Request, Response

from eksready_sandbox.aws.account import Caller, is_write
from eksready_sandbox.eks import access, addons, clusters, fargate, insights, nodegroups, pod_identity, tags, updates
from eksready_sandbox.eks.call import Call
from eksready_sandbox.eks.errors import EksError, access_denied, invalid_parameter, invalid_request
from eksready_sandbox.json_types import Json
from eksready_sandbox.world import World

# An operation is handled by the function of its name, such as `create_addon`, in one of these.
_HANDLERS = (access, addons, clusters, fargate, insights, nodegroups, pod_identity, tags, updates)


class EksApi:
    """Answers EKS calls."""

    def __init__(self, world: World) -> None:
        self._world = world
        model = botocore.session.get_session().get_service_model("eks")
        operations: list[Any] = [model.operation_model(name) for name in model.operation_names]
        self._routes = [
            (re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", operation.http["requestUri"])), operation)
            for operation in operations
        ]
        self._replies: dict[tuple[str, str], str] = {}

    def answer(
        self,
        request: Request,
        region: str,
        caller: Caller | None,
        refusal: Callable[[str], Response | None],
        *,
        targeted: bool,
    ) -> tuple[str, Json, Response]:
        """The operation, its parameters and the reply."""
        name, parameters = f"{request.method} {request.path}", {}
        headers = {"x-amzn-RequestId": str(uuid.uuid4())}
        try:
            operation, in_path = self._route(request)
            name = operation.name
            parameters = _parameters(operation, in_path, request)
            if refused := refusal(name):
                return name, parameters, refused
            call = Call(self._world, region, caller, copy.deepcopy(parameters), targeted)
            status, body = 200, self._perform(name, call)
        except Exception as error:
            if not isinstance(error, EksError):
                logging.exception("%s failed", name)
                error = EksError(500, "ServerException", f"The sandbox failed: {error!r}")
            status, body = error.status, json.dumps({"message": str(error)})
            headers["x-amzn-ErrorType"] = error.code
        return name, parameters, Response(body, status, headers, content_type="application/json")

    def _route(self, request: Request) -> tuple[Any, dict[str, str]]:
        # The raw path, because an ARN in it holds encoded slashes.
        path = urlsplit(request.environ["RAW_URI"]).path
        for pattern, operation in self._routes:
            if operation.http["method"] == request.method and (match := pattern.fullmatch(path)):
                return operation, {name: unquote(value) for name, value in match.groupdict().items()}
        raise EksError(404, "UnknownOperationException", f"No operation matches {request.method} {path}")

    def _perform(self, name: str, call: Call) -> str:
        handlers: list[Callable[[Call], Json]] = [
            getattr(module, xform_name(name)) for module in _HANDLERS if hasattr(module, xform_name(name))
        ]
        if not handlers:
            raise invalid_request(f"The sandbox does not implement {name}.")
        cluster = self._world.clusters.get((call.region, call.get("clusterName") or call.get("name")))
        token = call.get("clientRequestToken")
        with cluster.lock if cluster and name != "CreateCluster" else contextlib.nullcontext():
            # A retry of a call whose reply was lost gets that reply again.
            reply = self._replies.get((name, token)) or json.dumps(handlers[0](call))
            if token:
                self._replies[name, token] = reply
        if cluster and is_write(name):
            cluster.changed.set()
        return reply


def _parameters(operation: Any, in_path: dict[str, str], request: Request) -> Json:
    try:
        parameters: Json = dict(json.loads(request.get_data() or "{}"))
        for member, shape in operation.input_shape.members.items():
            location, key = shape.serialization.get("location"), shape.serialization.get("name", member)
            if location == "uri":
                parameters[member] = in_path[key]
            elif location == "querystring" and key in request.args:
                text = request.args[key]
                if shape.type_name == "list":
                    parameters[member] = request.args.getlist(key)
                else:
                    parameters[member] = text if shape.type_name == "string" else json.loads(text.lower())
    except (TypeError, ValueError) as error:
        raise invalid_parameter(f"The request is malformed: {error}") from error
    # EKS judges the right to pass a role before the request's form. The AWS provider sends "" for one that is removed.
    if parameters.get("serviceAccountRoleArn") == "":
        raise access_denied("Cross-account pass role is not allowed.")
    # A client may be newer than this botocore, so fields that the model lacks are let through.
    report = ParamValidator().validate(parameters, operation.input_shape).generate_report()
    if problems := [line for line in report.splitlines() if not line.startswith("Unknown parameter")]:
        raise invalid_parameter(problems[0])
    return parameters
