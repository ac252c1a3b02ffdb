"""What an instance is told at boot: MIME parts for AL2023's nodeadm and cloud-init, or TOML for Bottlerocket."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from eksready.model import configuration
from eksready_cdktf import terraform
from eksready_cdktf.binding import Fn
from eksready_cdktf.compute import Site
from eksready_cdktf.nodes import Nodes

_BOUNDARY = "EKSREADY-PART"
_NODE_CONFIG = "application/node.eks.aws"
# EC2 takes 16 KiB, and the cluster's certificate and address need about two of them.
_MOST_BYTES = 14 * 1024
# A node's own calculation counts addresses, not prefixes.
PODS_WITH_PREFIXES = 110


def render(site: Site, nodes: Nodes, *, joins: bool) -> str:
    """A template for Terraform, or empty. ``joins`` is False where EKS adds what the node needs in order to join."""
    _refuse_taints(nodes.owner, nodes.user_data)
    max_pods = nodes.max_pods or (PODS_WITH_PREFIXES if joins and site.prefixes else None)
    text = (_bottlerocket if nodes.image.bottlerocket else _al2023)(site, nodes, joins, max_pods)
    return str(terraform.literal(_fitting(nodes.owner, text)))


def for_pool(owner: str, parts: Sequence[str], *, bottlerocket: bool) -> str:
    """For Karpenter to merge with its own. It takes any bare YAML for a NodeConfig, so each part is given its type."""
    _refuse_taints(owner, parts)
    if len(parts) == 1 and parts[0].lstrip().startswith(("MIME-Version:", "Content-Type:", "${TfToken[")):
        return _fitting(owner, parts[0])
    return _fitting(owner, _toml(owner, {}, parts) if bottlerocket else _mime([_part(owner, x) for x in parts]))


def _refuse_taints(owner: str, parts: Sequence[str]) -> None:
    if any(re.search("register-?with-?taints|node-taints", part, re.IGNORECASE) for part in parts):
        raise ValueError(f"{owner}: user_data sets taints, which add-ons would not learn of. Write taints=[...].")


def _fitting(owner: str, text: str) -> str:
    if (size := len(text.encode())) > _MOST_BYTES:
        raise ValueError(f"{owner}: user_data comes to {size} bytes, and {_MOST_BYTES} fit. Move some into an AMI.")
    return text


def _al2023(site: Site, nodes: Nodes, joins: bool, max_pods: int | None) -> str:
    spec: dict[str, Any] = {"kubelet": {"config": {"maxPods": max_pods}}} if max_pods else {}
    if joins:
        cluster = site.resource
        spec["cluster"] = {
            "name": cluster.name,
            "apiServerEndpoint": cluster.endpoint,
            "certificateAuthority": cluster.certificate_authority.get(0).data,
            "cidr": site.service_cidr,
        }
        flags = {"node-labels": nodes.label_texts(), "register-with-taints": nodes.taint_texts()}
        spec.setdefault("kubelet", {})["flags"] = [f"--{flag}={','.join(each)}" for flag, each in flags.items() if each]
    ours = json.dumps({"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig", "spec": spec}, indent=2)
    # nodeadm merges the documents in order, so the user's come last.
    return _mime([*([(_NODE_CONFIG, ours)] if spec else []), *(_part(nodes.owner, each) for each in nodes.user_data)])


def _mime(parts: Sequence[tuple[str, str]]) -> str:
    if not parts:
        return ""
    body = "".join(f"--{_BOUNDARY}\nContent-Type: {kind}\n\n{text}\n\n" for kind, text in parts)
    return f'MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="{_BOUNDARY}"\n\n{body}--{_BOUNDARY}--\n'


def _part(owner: str, text: str) -> tuple[str, str]:
    text = text.lstrip("\n")
    if text.startswith("#cloud-config"):
        return "text/cloud-config", text
    if not text.startswith("#!") and "node.eks.aws/" in text:
        return _NODE_CONFIG, text
    if text.startswith(("#!", "${TfToken[")):
        return "text/x-shellscript", text
    raise ValueError(
        f"{owner}: user_data is not a script, a NodeConfig or #cloud-config. Start a script with #!/bin/bash."
    )


def _bottlerocket(site: Site, nodes: Nodes, joins: bool, max_pods: int | None) -> str:
    ours: dict[str, Any] = {"max-pods": max_pods} if max_pods else {}
    if joins:
        taints: dict[str, list[str]] = {}
        for each in nodes.taints:
            taints.setdefault(each.key, []).append(f"{each.value}:{each.effect}")
        ours |= {
            "cluster-name": site.resource.name,
            "api-server": site.resource.endpoint,
            "cluster-certificate": site.resource.certificate_authority.get(0).data,
            "cluster-dns-ip": Fn.cidrhost(site.service_cidr, 10),
            "node-labels": nodes.labels,
            "node-taints": taints,
        }
    return _toml(nodes.owner, ours, nodes.user_data)


def _toml(owner: str, kubernetes: Mapping[str, Any], parts: Sequence[str]) -> str:
    # TOML forbids a table to appear twice, so the texts cannot simply be joined.
    settings: dict[str, Any] = {"settings": {"kubernetes": kubernetes}}
    try:
        for part in parts:
            settings = configuration.merge(settings, tomllib.loads(part))
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{owner}: user_data is not TOML ({error}). Write Bottlerocket's settings.") from None
    if stray := sorted(settings.keys() - {"settings"}):
        raise ValueError(f"{owner}: user_data sets {stray[0]}. Put it under a table such as [settings.kernel].")
    return "".join(_tables((), settings))


def _tables(path: tuple[str, ...], table: Mapping[str, Any]) -> Iterator[str]:
    if lines := [f"{_key(key)} = {_value(item)}\n" for key, item in table.items() if not isinstance(item, Mapping)]:
        yield f"[{'.'.join(map(_key, path))}]\n{''.join(lines)}\n"
    for key, item in table.items():
        if isinstance(item, Mapping):
            yield from _tables((*path, key), item)


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)


def _value(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_key(key)} = {_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return json.dumps(value, ensure_ascii=False, default=str)
