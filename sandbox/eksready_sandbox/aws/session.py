"""boto3 clients that ignore the AWS configuration of the process that makes them."""

import functools
import os
import threading
from typing import Any

import boto3
import botocore.session
from botocore.config import Config

_CREATING = threading.Lock()  # A session is not thread-safe, though its clients are.
# The "auto" defaults mode would ask the instance metadata service for its region.
_FIXED: dict[str, Any] = {
    "proxies": {},
    "use_fips_endpoint": False,
    "use_dualstack_endpoint": False,
    "defaults_mode": "legacy",
}


@functools.cache
def _session() -> boto3.Session:
    variables: dict[str, Any] = {
        "profile": (None, None, None, None),
        "config_file": (None, None, os.devnull, None),
        "credentials_file": (None, None, os.devnull, None),
    }
    return boto3.Session(botocore_session=botocore.session.Session(session_vars=variables))


def isolated_client(
    service: str, region: str, endpoint: str, access_key: str, secret_key: str, *, retries: int = 4
) -> Any:
    """A client that can only reach `endpoint`."""
    with _CREATING:
        session: Any = _session()
        return session.client(
            service,
            region_name=region,
            endpoint_url=endpoint,
            aws_access_key_id=access_key,
            aws_secret_access_key=secret_key,
            config=Config(**_FIXED, retries={"max_attempts": retries}),
        )
