"""Turns a synthesized stack, which is a root module, into a module that another repository calls."""

import copy
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from eksready.commands.export import guard_nodes, helm_providers, paths
from eksready.commands.export.files import File, json_file
from eksready.commands.export.stack import Stack
from eksready.errors import InputError
from eksready.model.cluster import log_group_name

_FILES = {"terraform": "versions.tf.json", "variable": "variables.tf.json", "output": "outputs.tf.json"}
_HEADER = {"//": "Written by eksready export. Change the stack and export it again, rather than editing this file."}
_CLUSTER_OUTPUTS = {
    "cluster_name": "name",
    "cluster_arn": "arn",
    "cluster_endpoint": "endpoint",
    "cluster_version": "version",
    "cluster_certificate_authority_data": "certificate_authority[0].data",
}
_SHARED_GROUP = "CLUSTER.vpc_config[0].cluster_security_group_id"
_ISSUER = "CLUSTER.identity[0].oidc[0].issuer"
_NETWORK = "CLUSTER.kubernetes_network_config[0]"
# Under the names that terraform-aws-modules/eks gives them, each with its expression and its description.
_DERIVED_OUTPUTS = {
    "cluster_oidc_issuer_url": (_ISSUER, "The URL of the cluster's OpenID Connect issuer."),
    "oidc_provider": (f'trimprefix({_ISSUER}, "https://")', "The issuer without https://, as a trust policy names it."),
    "cluster_primary_security_group_id": (_SHARED_GROUP, "The security group that EKS made for the cluster."),
    "cluster_security_group_id": (_SHARED_GROUP, "The control plane's security group, which is the primary one."),
    "node_security_group_id": (
        _SHARED_GROUP,
        "The primary security group, which nodes share with the control plane unless their template names others.",
    ),
    "cluster_iam_role_arn": ("CLUSTER.role_arn", "The ARN of the control plane's IAM role."),
    "cluster_iam_role_name": ('regex("[^/]*$", CLUSTER.role_arn)', "The name of the control plane's IAM role."),
    "cluster_service_cidr": (
        f'{_NETWORK}.ip_family == "ipv6" ? {_NETWORK}.service_ipv6_cidr : {_NETWORK}.service_ipv4_cidr',
        "The range of the Services' addresses.",
    ),
    "cluster_ip_family": (f"{_NETWORK}.ip_family", "ipv4 or ipv6."),
    "cluster_platform_version": ("CLUSTER.platform_version", "EKS's platform version, which EKS raises by itself."),
    "cluster_status": ("CLUSTER.status", "The cluster's status when Terraform last read it, such as ACTIVE."),
    "kms_key_arn": (
        "one(CLUSTER.encryption_config[*].provider[0].key_arn)",
        "The KMS key that encrypts secrets. Null if AWS owns the key.",
    ),
}
_NO_OIDC_PROVIDER = (
    "Null, since the stack has no IAM OpenID Connect provider for the cluster. For IRSA, add an "
    "aws_iam_openid_connect_provider whose url is cluster_oidc_issuer_url and whose client_id_list has "
    "sts.amazonaws.com, in the stack or beside this module."
)


@dataclass(frozen=True)
class Module:
    files: Mapping[str, File]
    notes: tuple[str, ...] = ()
    """What the stack did that is now up to the caller."""


def from_stack(stack: Stack, *, with_helm_provider: bool = True) -> Module:
    try:
        body, notes = _convert(stack, with_helm_provider)
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"The stack {stack.name} is not as CDKTF writes it ({error}). Synthesize it again.") from error
    contents: dict[str, dict[str, Any]] = {}
    for section, blocks in body.items():
        if blocks:
            contents.setdefault(_FILES.get(section, "main.tf.json"), dict(_HEADER))[section] = blocks
    return Module({**stack.assets, **{name: json_file(data) for name, data in contents.items()}}, tuple(notes))


def _convert(stack: Stack, with_helm_provider: bool) -> tuple[dict[str, Any], list[str]]:
    body = copy.deepcopy(dict(stack.body))
    _drop_metadata(body)
    _refuse_local_state(body)
    providers, imports, settings = body.pop("provider", {}), body.pop("import", []), body.pop("terraform", {})
    helm_notes, dropped = helm_providers.rewire(body, providers, keep=with_helm_provider)
    body["terraform"] = _requirements(settings, providers)
    guard_notes = guard_nodes.rewire(body)
    _drop_unused(body, [providers, imports, dropped])
    _add_cluster_outputs(body)
    # CDKTF's default backend shows where the stack was synthesized, even if it has been copied here since.
    state = PurePath(settings.get("backend", {}).get("local", {}).get("path") or "")
    folders = [each for each in (stack.project, state.parent) if each and each.is_absolute()]
    notes = [*_provider_notes(providers), *helm_notes, *guard_notes, *map(_import_note, imports)]
    return paths.portable(body, stack.assets, folders), notes


def _drop_metadata(body: dict[str, Any]) -> None:
    """It can hold stack traces. Deeper down, ``//`` is the user's own key, such as a tag's."""
    blocks = [body, *(each for name in ("module", "output", "variable") for each in body.get(name, {}).values())]
    for section in ("data", "ephemeral", "resource"):
        blocks += [each for of_type in body.get(section, {}).values() for each in of_type.values()]
    for block in blocks:
        block.pop("//", None)


def _refuse_local_state(body: Mapping[str, Any]) -> None:
    for name, block in body.get("data", {}).get("terraform_remote_state", {}).items():
        if block.get("backend") == "local":
            raise InputError(
                f"data.terraform_remote_state.{name} reads another stack's state from a local file. "
                "Take that value as a TerraformVariable, or give the other stack a remote backend."
            )


def _requirements(settings: Mapping[str, Any], providers: Mapping[str, Any]) -> dict[str, Any]:
    """The ``terraform`` block, without the backend and all else that only a root module may set."""
    required = {}
    for name, given in settings.get("required_providers", {}).items():
        source = given.get("source") or name
        required[name] = {"source": source if "/" in source else f"hashicorp/{source}"}
        if given.get("version"):
            required[name]["version"] = _as_range(given["version"])
        if aliases := sorted(f"{name}.{each['alias']}" for each in providers.get(name, ()) if each.get("alias")):
            required[name]["configuration_aliases"] = aliases
    return {"required_version": _as_range(settings.get("required_version") or ">= 1.5"), "required_providers": required}


def _as_range(constraint: str) -> str:
    """An exact pin becomes all later releases that promise to be compatible with it."""
    exact = re.fullmatch(r"\s*=?\s*((\d+)\.(\d+)(?:\.\d+)?)\s*", constraint)
    if not exact:
        return constraint
    version, major, minor = exact[1], int(exact[2]), int(exact[3])
    return f">= {version}, < {f'{major + 1}.0.0' if major else f'0.{minor + 1}.0'}"


def _drop_unused(body: dict[str, Any], removed: object) -> None:
    """The caller should not have to set a variable that only a provider block read."""
    variables = body.get("variable", {})
    for name in _variables_in(removed):
        # A validation refers to its own variable, which is no use of it.
        others = {**body, "variable": [block for other, block in variables.items() if other != name]}
        if name not in _variables_in(others):
            variables.pop(name, None)


def _variables_in(value: object) -> list[str]:
    return sorted(set(re.findall(r"\bvar\.([\w-]+)", json.dumps(value))))


def _add_cluster_outputs(body: dict[str, Any]) -> None:
    """With several clusters, only the stack's own outputs can say which is meant."""
    match list(body.get("resource", {}).get("aws_eks_cluster", {}).items()):
        case [(name, cluster)] if not cluster.keys() & {"count", "for_each"}:
            body["output"] = _cluster_outputs(body, f"aws_eks_cluster.{name}", cluster) | body.get("output", {})


def _cluster_outputs(body: Mapping[str, Any], address: str, cluster: Mapping[str, Any]) -> dict[str, Any]:
    described = {name: (value.replace("CLUSTER", address), text) for name, (value, text) in _DERIVED_OUTPUTS.items()}
    described["oidc_provider_arn"] = ("null", _NO_OIDC_PROVIDER)
    issuer = re.compile(rf"(?<![\w.-]){re.escape(address)}\.identity\b")
    for each, block in _single_blocks(body, "aws_iam_openid_connect_provider"):
        if issuer.search(str(block.get("url"))):
            described["oidc_provider_arn"] = (f"{each}.arn", "The cluster's OpenID Connect provider in IAM, for IRSA.")
    for each, block in _single_blocks(body, "aws_cloudwatch_log_group"):
        if block.get("name") == log_group_name(str(cluster.get("name"))):
            described["cloudwatch_log_group_name"] = (f"{each}.name", "The log group of the control plane.")
    plain = {name: {"value": f"${{{address}.{attribute}}}"} for name, attribute in _CLUSTER_OUTPUTS.items()}
    return plain | {name: {"value": f"${{{value}}}", "description": text} for name, (value, text) in described.items()}


def _single_blocks(body: Mapping[str, Any], kind: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """The data sources, then the resources, of one type that have exactly one instance. Each has its address."""
    for section, prefix in (("data", "data."), ("resource", "")):
        for name, block in body.get(section, {}).get(kind, {}).items():
            if not block.keys() & {"count", "for_each"}:
                yield f"{prefix}{kind}.{name}", block


def _provider_notes(providers: Mapping[str, Any]) -> Iterator[str]:
    """Names the settings without their values, which may be credentials."""
    for name, blocks in sorted(providers.items()):
        for block in blocks:
            alias, settings = block.get("alias"), sorted(block.keys() - {"alias", "//"})
            if alias:
                yield f"Pass the provider {name}.{alias} in the module's `providers`."
            if settings:
                label = f"{name}.{alias}" if alias else name
                yield f"The stack's provider {label} set {', '.join(settings)}. Set the same on yours."


def _import_note(block: Mapping[str, Any]) -> str:
    target = f"to = module.NAME.{block['to']}, id = {json.dumps(block.get('id'))}"
    return f"Only a root module may import. Add an import block to yours, with {target}."
