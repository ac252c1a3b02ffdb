"""``eksready token``: a credential for the Kubernetes clients that run a program to get one."""

import json
from dataclasses import replace
from datetime import timedelta

from eksready.clients.aws import Aws
from eksready.clock import Clock
from eksready.model.access import AwsAccess
from eksready.sources import guard_input

# EKS takes a token for 15 minutes. A client asks for the next only once it believes that this one has expired.
_LIFETIME = timedelta(minutes=14)


def exec_credential(cluster: str, given: AwsAccess, clock: Clock) -> str:
    """An ExecCredential as JSON. AWS is called only to get credentials or to assume a role."""
    access = (
        given if given.profile or given.roles else replace(guard_input.access_in_environment(), region=given.region)
    )
    expiry = clock.now() + _LIFETIME
    status = {"token": Aws(access).kubernetes_token(cluster), "expirationTimestamp": f"{expiry:%Y-%m-%dT%H:%M:%SZ}"}
    return json.dumps(
        {"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential", "status": status}
    )
