"""Logs each AWS call for ``--verbose``: its name, what it was for and how it ended."""

import logging
import time
from typing import Any

_LOG = logging.getLogger(__name__)
# No other parameter is shown, since values, policies and tokens may be secret.
_NAMES = (
    "name",
    "clusterName",
    "addonName",
    "nodegroupName",
    "fargateProfileName",
    "RoleName",
    "RoleArn",
    "InstanceId",
)


def log_calls(session: Any) -> None:
    """``session`` is botocore's."""
    if _LOG.isEnabledFor(logging.DEBUG):
        session.register("provide-client-params", _begin)
        session.register("after-call", _end)
        session.register("after-call-error", _end)


def _begin(params: dict[str, Any], model: Any, context: dict[str, Any], **_: Any) -> None:
    names = (str(params[key]) for key in _NAMES if key in params)
    call = " ".join((f"{model.service_model.service_name}:{model.name}", *names))
    context[__name__] = (call, time.monotonic())


def _end(context: dict[str, Any], http_response: Any = None, exception: Exception | None = None, **_: Any) -> None:
    call, began = context[__name__]
    outcome = type(exception).__name__ if http_response is None else http_response.status_code
    _LOG.debug("aws  %s: %s in %d ms", call, outcome, (time.monotonic() - began) * 1000)
