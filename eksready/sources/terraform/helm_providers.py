"""Where a release's Helm provider points: at a cluster of the plan, or at one that only its endpoint shows.

A kubeconfig is read for its server and its certificate authority. Its credentials are never used.
"""

import base64
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from eksready.frozen import frozen
from eksready.model import configuration
from eksready.model.access import AssumedRole, AwsAccess
from eksready.model.expressions import NOT_SHOWN, Block, Provider
from eksready.model.secrets import strings_in
from eksready.model.unknown import known_or
from eksready.model.values import mapping, sequence
from eksready.sources.terraform import providers
from eksready.sources.terraform.membership import CLUSTER
from eksready.sources.terraform.resources import Resource
from eksready.sources.terraform.tracing import Tracer

_ARN = re.compile(r"arn:[\w-]+:eks:(?P<region>[\w-]+):(?P<account>\d{12}):cluster/(?P<name>[\w-]+)")
_HOST = re.compile(r"\.(?P<region>[a-z]+(?:-[a-z]+)+-\d+)\.(?:eks\.amazonaws\.com|api\.aws)")
_ENVIRONMENT = {"host": "KUBE_HOST", "config_path": "KUBE_CONFIG_PATH", "config_context": "KUBE_CTX"}


@frozen
class Target:
    """What shows a provider's cluster. All of it is empty if nothing does."""

    address: str = ""
    """Of a cluster that the plan manages."""
    name: str = ""
    account: str = ""
    access: AwsAccess = field(default_factory=AwsAccess)
    marks: frozenset[str] = frozenset()
    """Endpoints and certificate authorities, as ``mark`` spells them. If there are any, the cluster has one of them."""


def mark(text: str) -> str:
    """One spelling for an endpoint, or for a certificate as PEM or as EKS gives it."""
    with suppress(ValueError):
        text = base64.b64decode(text, validate=True).decode()
    return "".join(text.split()).lower().removeprefix("https://").removesuffix("/").removesuffix(":443")


def target_of(release: Resource, tracer: Tracer, folder: Path) -> Target:
    """``folder`` is where Terraform runs, which a kubeconfig's path may be relative to."""
    graph, key = tracer.configuration.graph, tracer.configuration.block(release).provider
    provider = graph.providers.get(key or "helm", Provider("helm", NOT_SHOWN))
    block = Block({name: each for name, each in provider.block.arguments.items() if name == "kubernetes"})
    if not provider.in_root and any(block.references()):
        return Target()
    if cluster := tracer.origin_in_provider(block, CLUSTER).only:
        return Target(cluster.address)
    if (read := tracer.origin_in_provider(block, f"data.{CLUSTER}").only) and read.identifier("name"):
        region = known_or(providers.region_of(read, tracer), "")
        access = known_or(providers.access_of(read, tracer), AwsAccess(region))
        arn = _ARN.fullmatch(read.identifier("arn"))
        return Target("", read.identifier("name"), arn["account"] if arn else "", access)
    settings = _settings(block, graph.variables)
    if settings is None:
        # The plan lists what the settings are made of, and not which of them each part goes into.
        given = [graph.variables.get(each.name) for each in block.references() if each.kind == "var"]
        given += [each.values.raw for each in tracer.origin_in_provider(block).resources]
        return _at([each for each in strings_in(given) if each.startswith("https://")], {})
    settings = {name: os.environ.get(variable) for name, variable in _ENVIRONMENT.items()} | settings
    if settings["host"]:
        return _at([settings["host"], settings.get("cluster_ca_certificate")], settings.get("exec"))
    return _in_kubeconfig(settings, folder)


def _settings(block: Block, variables: Mapping[str, object]) -> dict[str, Any] | None:
    """None unless the plan shows those that choose the cluster."""
    written = block.argument("kubernetes")
    if written is None or written.is_constant:
        value = written.value if written else None
        found = mapping(value[0] if isinstance(value, list) and value else value)
        return {name: each for name, each in found.items() if each}
    if not written.blocks:
        return None
    settings: dict[str, Any] = {}
    for name, each in written.blocks[0].items():
        if each.blocks:
            settings[name] = {key: part.value for key, part in each.blocks[0].items()}
        elif each.is_constant:
            settings[name] = each.value
        elif len(each.references) == 1 and each.references[0].kind == "var" and not each.references[0].attribute:
            settings[name] = variables.get(each.references[0].name)
        elif name == "host" or name.startswith("config_"):
            return None
    return {name: each for name, each in settings.items() if each}


def _in_kubeconfig(settings: Mapping[str, Any], folder: Path) -> Target:
    paths = [settings["config_path"]] if settings["config_path"] else sequence(settings.get("config_paths"))
    files = list(_read(paths or os.environ.get("KUBE_CONFIG_PATHS", "").split(os.pathsep), folder))

    def entry(kind: str, name: object) -> dict[str, Any]:
        entries = (mapping(each) for file in files for each in sequence(file.get(f"{kind}s")))
        return next((mapping(each.get(kind)) for each in entries if each.get("name") == name), {})

    current = next(filter(None, (each.get("current-context") for each in files)), None)
    context = entry("context", settings["config_context"] or current)
    name = settings.get("config_context_cluster") or context.get("cluster")
    cluster, user = entry("cluster", name), entry("user", context.get("user"))
    target = _at([cluster.get("server"), cluster.get("certificate-authority-data")], user.get("exec"))
    if target.marks and (arn := _ARN.fullmatch(str(name))):
        return replace(target, name=arn["name"], access=replace(target.access, region=arn["region"]))
    return target


def _read(paths: list[Any], folder: Path) -> Iterator[Mapping[str, Any]]:
    for each in filter(None, paths):
        with suppress(OSError, RuntimeError, ValueError):
            yield configuration.parse((folder / Path(str(each)).expanduser()).read_text(encoding="utf-8-sig"))


def _at(marks: list[Any], program: object) -> Target:
    """``program`` is an ``exec`` that may run ``aws eks get-token``, whose options lead to the cluster's account."""
    given = [each for each in marks if each and isinstance(each, str)]
    if not given:
        return Target()
    words = (x for each in sequence(mapping(program).get("args")) for x in str(each).split("=", 1))
    options, environment = dict(pairwise(words)), mapping(program).get("env")
    variables = mapping(environment) or {
        str(x.get("name")): x.get("value") for x in map(mapping, sequence(environment))
    }
    regions = {match["region"] for match in map(_HOST.search, given) if match}
    role = options.get("--role-arn") or options.get("--role")
    access = AwsAccess(
        regions.pop() if len(regions) == 1 else options.get("--region", ""),
        options.get("--profile") or str(variables.get("AWS_PROFILE") or ""),
        (AssumedRole(role),) if role else (),
    )
    return Target("", options.get("--cluster-name", ""), "", access, frozenset(map(mark, given)))
