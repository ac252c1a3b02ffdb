"""Calls that AWS refuses before a service sees them: throttled, failed, or not permitted."""

import json
import time
import uuid
from xml.sax.saxutils import escape

from werkzeug.wrappers import Request, Response

from eksready_sandbox.aws import iam
from eksready_sandbox.aws.account import Caller
from eksready_sandbox.world import World

# Status and code, by protocol: when throttled, when failing, and when denied.
_THROTTLED, _FAILED, _DENIED = range(3)
_ERRORS = {
    "ec2": ((503, "RequestLimitExceeded"), (500, "InternalError"), (403, "UnauthorizedOperation")),
    "query": ((400, "Throttling"), (500, "InternalFailure"), (403, "AccessDenied")),
    "s3": ((503, "SlowDown"), (500, "InternalError"), (403, "AccessDenied")),
    "json": ((400, "ThrottlingException"), (500, "InternalFailure"), (400, "AccessDeniedException")),
    "rest-json": ((429, "ThrottlingException"), (500, "ServerException"), (403, "AccessDeniedException")),
}
_XML = {
    "ec2": "<Response><Errors>{error}</Errors><RequestID>{id}</RequestID></Response>",
    "query": "<ErrorResponse>{error}<RequestId>{id}</RequestId></ErrorResponse>",
    "s3": "{error}",
}


def is_targeted(world: World, request: Request) -> bool:
    """Whether the fault settings apply to a call."""
    return (world.settings.fault_user_agent or "") in request.headers.get("User-Agent", "")


def refusal(world: World, request: Request, caller: Caller | None, service: str, operation: str) -> Response | None:
    """The error reply, if the call is to get one. A refused call has no effect."""
    settings, action = world.settings, f"{service}:{operation}"
    if is_targeted(world, request):
        time.sleep(settings.call_latency)
        # Calls made while there are no faults do not move the seeded sequence.
        roll = world.dice.random() if settings.throttle_rate or settings.failure_rate else 1
        if roll < settings.throttle_rate:
            return _reply(request, service, _THROTTLED, "Rate exceeded")
        if roll < settings.throttle_rate + settings.failure_rate:
            return _reply(request, service, _FAILED, "An internal error has occurred")
    # An operation that is only known by its path, as S3's are, cannot be judged.
    is_judged = settings.enforce_iam and operation.isalnum() and action != "sts:GetCallerIdentity"
    if is_judged and caller and caller.session_name and not iam.allows(world.account, caller.principal, action):
        return _reply(request, service, _DENIED, f"User: {caller.arn} is not authorized to perform: {action}")
    return None


def _protocol(request: Request, service: str) -> str:
    if service in ("ec2", "s3"):
        return service
    if "X-Amz-Target" in request.headers:
        return "json"
    is_query = request.mimetype == "application/x-www-form-urlencoded" or "Action" in request.args
    return "query" if is_query or service in ("route53", "cloudfront") else "rest-json"


def _reply(request: Request, service: str, kind: int, message: str) -> Response:
    protocol, identifier = _protocol(request, service), str(uuid.uuid4())
    status, code = _ERRORS[protocol][kind]
    headers = {"x-amzn-RequestId": identifier}
    if protocol in _XML:
        error = f"<Error><Code>{code}</Code><Message>{escape(message)}</Message></Error>"
        return Response(_XML[protocol].format(error=error, id=identifier), status, headers, content_type="text/xml")
    body = json.dumps({"__type": code, "message": message})
    return Response(body, status, headers | {"x-amzn-ErrorType": code}, content_type="application/json")
