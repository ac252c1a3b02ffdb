"""The token webhook: who a `k8s-aws-v1.` token belongs to, and who that is in Kubernetes."""

import base64
import functools
import hashlib
import hmac
import time
from datetime import datetime
from urllib.parse import parse_qsl, quote, urlsplit

import yaml

from eksready_sandbox.aws.account import Caller
from eksready_sandbox.aws.iam import same_principal
from eksready_sandbox.controllers import rbac
from eksready_sandbox.controllers.context import Context
from eksready_sandbox.eks.state import AccessEntry
from eksready_sandbox.json_types import Json, dig
from eksready_sandbox.yaml_aliases import limited

_PREFIX = "k8s-aws-v1."
_CLUSTER_HEADER = "x-k8s-aws-id"
_CLOCK_SKEW = 300


def review(context: Context, token_review: Json) -> Json:
    """Answer a TokenReview."""
    try:
        status = {"authenticated": True, "user": _user(context, _verify(context, token_review["spec"]["token"]))}
    except (KeyError, ValueError):
        status = {"authenticated": False}
    return {"apiVersion": token_review["apiVersion"], "kind": "TokenReview", "status": status}


def admits_node(context: Context, role: str | None) -> bool:
    """Whether an instance with this role may register a node."""
    if role is None:
        return False
    if entry := _entry(context, role):
        return entry.document["type"] in ("EC2_LINUX", "EC2_WINDOWS")
    mapping = _aws_auth_mapping(context, role) or {}
    has_path = str(mapping.get("rolearn")).count("/") > 1
    return "system:nodes" in (mapping.get("groups") or []) and not has_path


def _verify(context: Context, token: str) -> Caller:
    """Check the presigned URL here, as STS would. The URL itself is never fetched."""
    if not token.startswith(_PREFIX) or len(token) > 4096 or "=" in token:
        raise ValueError("not an EKS token")
    url = urlsplit(base64.urlsafe_b64decode(token.removeprefix(_PREFIX) + "===").decode())
    query = dict(parse_qsl(url.query, keep_blank_values=True))
    signature, signed = query.pop("X-Amz-Signature"), query["X-Amz-SignedHeaders"].split(";")
    if query["Action"] != "GetCallerIdentity" or _CLUSTER_HEADER not in signed:
        raise ValueError("not a signed GetCallerIdentity for a cluster")
    age = time.time() - datetime.strptime(query["X-Amz-Date"], "%Y%m%dT%H%M%S%z").timestamp()
    if not 0 <= int(query["X-Amz-Expires"]) <= 900 or not -_CLOCK_SKEW <= age <= context.settings.token_lifetime:
        raise ValueError("expired")
    access_key, _, scope = query["X-Amz-Credential"].partition("/")
    caller = context.world.account.caller(access_key)
    if caller is None:
        raise ValueError("unknown access key")

    headers = {"host": url.netloc, _CLUSTER_HEADER: context.cluster.name}
    canonical = [
        "GET",
        url.path or "/",
        "&".join(f"{quote(key, safe='')}={quote(value, safe='')}" for key, value in sorted(query.items())),
        "".join(f"{name}:{headers[name]}\n" for name in signed),
        ";".join(signed),
        hashlib.sha256().hexdigest(),
    ]
    digest = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
    key = f"AWS4{caller.secret_key}".encode()
    for part in [*scope.split("/"), f"AWS4-HMAC-SHA256\n{query['X-Amz-Date']}\n{scope}\n{digest}"]:
        key = hmac.digest(key, part.encode(), "sha256")
    if not hmac.compare_digest(key.hex().encode(), signature.encode()):
        raise ValueError("signed for another cluster, or with another key")
    return caller


def _user(context: Context, caller: Caller) -> Json:
    if entry := _entry(context, caller.principal):
        username, groups = entry.document["username"], [*entry.document["kubernetesGroups"], *rbac.groups_of(entry)]
    elif mapping := _aws_auth_mapping(context, caller.principal):
        username, groups = mapping.get("username", caller.arn), mapping.get("groups", [])
    else:
        raise ValueError("no access entry")
    return {"username": username.replace("{{SessionName}}", caller.session_name), "groups": groups}


def _entry(context: Context, principal: str) -> AccessEntry | None:
    entry = next((e for arn, e in list(context.cluster.entries.items()) if same_principal(arn, principal)), None)
    return None if entry and entry.automatic and context.cluster.authentication_mode == "CONFIG_MAP" else entry


def _aws_auth_mapping(context: Context, principal: str) -> Json | None:
    if context.cluster.authentication_mode == "API":
        return None
    for section, key in (("mapRoles", "rolearn"), ("mapUsers", "userarn")):
        for mapping in aws_auth_rows(context, section):
            if same_principal(str(dig(mapping, key)), principal):
                return dict(mapping)
    return None


def aws_auth_rows(context: Context, section: str) -> list[Json]:
    """Those of `mapRoles` or `mapUsers`. A section that cannot be read has none."""
    return list(_rows(dig(context.system_config_maps.get("aws-auth", "kube-system"), "data", section, default="")))


@functools.lru_cache(maxsize=64)
def _rows(text: str) -> tuple[Json, ...]:
    try:
        rows = yaml.safe_load(limited(text))
    except yaml.YAMLError:
        return ()
    return tuple(rows) if isinstance(rows, list) else ()
