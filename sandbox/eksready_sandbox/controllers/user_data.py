"""What an instance's user data tells its kubelet: nodeadm's NodeConfig, bootstrap.sh, or Bottlerocket's TOML."""

import email
import functools
import re
import shlex
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field

import yaml

from eksready_sandbox.json_types import Json, dig, without_none
from eksready_sandbox.yaml_aliases import limited

_BOOTSTRAP = re.compile(r"^[^#\n]*/bootstrap\.sh\s+(.*)", re.MULTILINE)
_TOML = re.compile(r"^\s*\[?\"?settings\"?[.\]]", re.MULTILINE)


@dataclass
class Bootstrap:
    """The kubelet's instructions."""

    cluster: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    taints: list[Json] = field(default_factory=list)
    max_pods: int | None = None
    for_bottlerocket: bool = False
    by_script: bool = False
    """Whether it calls bootstrap.sh."""
    cluster_fields: set[str] = field(default_factory=set)
    """Those that its NodeConfigs give under `spec.cluster`."""
    named_by_id: bool = False
    """Whether the node takes the instance's ID for its name, and not its private DNS name."""


@functools.lru_cache(maxsize=256)
def parse(user_data: str) -> Bootstrap:
    """Read user data. A part that cannot be read is skipped, so its instance may never join."""
    found = Bootstrap()
    for part in _parts(user_data):
        try:
            if match := _BOOTSTRAP.search(part.replace("\\\n", " ")):
                _read_script(found, match[1])
            elif _TOML.search(part):
                _read_bottlerocket(found, tomllib.loads(part)["settings"]["kubernetes"])
            elif "NodeConfig" in part:
                for document in yaml.safe_load_all(limited(part)):
                    if dig(document, "kind") == "NodeConfig":
                        _read_node_config(found, document)
        except (ValueError, TypeError, KeyError, yaml.YAMLError):
            continue
    return found


def _parts(user_data: str) -> Iterator[str]:
    message = email.message_from_string(user_data.lstrip())
    if not message.is_multipart():
        yield user_data
        return
    for part in message.walk():
        if isinstance(payload := part.get_payload(decode=True), bytes):
            yield payload.decode(errors="replace")


def _read_node_config(found: Bootstrap, config: Json) -> None:
    found.cluster = dig(config, "spec", "cluster", "name", default=found.cluster)
    found.cluster_fields |= {key for key, value in dict(dig(config, "spec", "cluster", default={})).items() if value}
    found.named_by_id = dig(config, "spec", "featureGates", "InstanceIdNodeName", default=found.named_by_id)
    found.max_pods = dig(config, "spec", "kubelet", "config", "maxPods", default=found.max_pods)
    found.taints += dig(config, "spec", "kubelet", "config", "registerWithTaints", default=[])
    _read_flags(found, " ".join(dig(config, "spec", "kubelet", "flags", default=[])))


def _read_script(found: Bootstrap, arguments: str) -> None:
    found.by_script = True
    words = iter(shlex.split(arguments, comments=True))
    for word in words:
        if word == "--kubelet-extra-args":
            _read_flags(found, next(words, ""))
        elif word.startswith("--"):
            next(words, None)  # Each of the script's options takes a value.
        else:
            found.cluster = found.cluster or word


def _read_bottlerocket(found: Bootstrap, settings: Json) -> None:
    found.cluster, found.max_pods = settings.get("cluster-name"), settings.get("max-pods")
    found.for_bottlerocket = True
    found.labels |= settings.get("node-labels", {})
    for key, values in settings.get("node-taints", {}).items():
        found.taints += [_taint(f"{key}={value}") for value in ([values] if isinstance(values, str) else values)]


def _read_flags(found: Bootstrap, flags: str) -> None:
    for flag, value in re.findall(r"--(node-labels|register-with-taints|max-pods)[= ](?!--)[\"']?([^\s\"']+)", flags):
        items = [item for item in value.split(",") if item]
        if flag == "node-labels":
            found.labels.update(item.partition("=")[::2] for item in items)
        elif flag == "register-with-taints":
            found.taints += map(_taint, items)
        else:
            found.max_pods = int(value)


def _taint(text: str) -> Json:
    pair, _, effect = text.rpartition(":")
    key, _, value = pair.partition("=")
    return without_none({"key": key, "value": value or None, "effect": effect})
