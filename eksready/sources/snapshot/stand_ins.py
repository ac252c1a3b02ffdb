"""What takes the place of a text that may hold a secret: as little as gives the live source the same answers."""

import base64
import json
from collections.abc import Mapping
from typing import Any

from eksready.catalogue import CHARTS
from eksready.catalogue.last_words import LAST_WORDS
from eksready.catalogue.system_software import BY_HAND, CALICO_OVER_VPC_CNI, CNI_FOLDERS
from eksready.model.configuration import lookup, nest
from eksready.model.manifests import Json
from eksready.model.node_access import mapped_roles
from eksready.model.node_path import UserData
from eksready.model.unknown import Unknown
from eksready.sources.live import addresses, attachments, pods, stragglers, system, workloads
from eksready.sources.snapshot.shapes import NAME, Encoded, Reduced, Withhold, each

_SWITCHES = frozenset({"", "true", "false", "t", "f", "0", "1"})
_FLAGS = frozenset(flag for chart in CHARTS.values() for flag in chart.vpc_settings if flag.startswith("--"))


def switch_or_word(value: Any, withhold: Withhold) -> Any:
    """On, off and nothing are no secrets."""
    if value is None or str(value).lower() in _SWITCHES:
        return value
    # One that refers to a variable still does, since it could turn out to be anything.
    return f"$({withhold(value)})" if "$(" in str(value) or "${" in str(value) else withhold(value)


def variables(env: list[Json], withhold: Withhold) -> list[Json]:
    def kept(variable: Json) -> Json:
        value = json.dumps(variable["valueFrom"]) if variable.get("valueFrom") else variable.get("value", "")
        return {"name": variable["name"], "value": switch_or_word(value, withhold)}

    return [variable if variable == CALICO_OVER_VPC_CNI else kept(variable) for variable in env]


def aws_variables(env: list[Json], _: Withhold) -> list[Json] | None:
    """Of a pod. Their names show whether it was given credentials."""
    return [variable for variable in env if variable["name"].startswith("AWS_")] or None


def known_flags(words: list[str], _: Withhold) -> list[str] | None:
    """Without their values. One that is given an empty value counts as not given."""
    return [
        flag for flag, equals, value in (x.partition("=") for x in words) if flag in _FLAGS and (value or not equals)
    ]


def known_probe(path: str, _: Withhold) -> str | None:
    """Another path may have a query."""
    return path if path in workloads.PROBES else None


def claims(volumes: list[Json], _: Withhold) -> list[Json] | None:
    return [volume for volume in volumes if "persistentVolumeClaim" in volume] or None


def config_maps_and_cni_folders(volumes: list[Json], _: Withhold) -> list[Json]:
    return [x for x in volumes if "configMap" in x or (x.get("hostPath") or {}).get("path", "").startswith(CNI_FOLDERS)]


def labels_by_hand(entries: list[Json], _: Withhold) -> list[Json] | None:
    """Of a node's managed fields, the keys of the labels that a person has set."""
    path = ("fieldsV1", "f:metadata", "f:labels")
    by_hand = (x for x in entries if (x.get("manager") or "").startswith(BY_HAND) and lookup(x, path))
    return [{"manager": x["manager"], **nest(path, lookup(x, path))} for x in by_hand] or None


def complaint(condition: Json) -> str | None:
    """The message of a condition, unless all is well. Of a rollout's, only the ReplicaSet that it names."""
    if condition["type"] == "Progressing":
        named = workloads.REPLICA_SET.search(condition.get("message") or "")
        return named[0] if named else None
    is_well = condition.get("status") == "True" and condition["type"] != "ReplicaFailure"
    return None if is_well else condition.get("message")


def waiting(state: Json, _: Withhold) -> Json:
    """Only the message about a pull is kept. Any other may quote a command."""
    return {"reason": state.get("reason"), "message": pods.pull_failure({"state": {"waiting": state}}) or None}


def last_words(message: str, _: Withhold) -> str | None:
    """A termination message can be the end of a log."""
    return "; ".join(phrase for phrase in LAST_WORDS if phrase in message) or None


def event(item: Json, _: Withhold) -> Json:
    """What a CNI says of a pod's sandbox can quote its own configuration."""
    if item.get("reason") != addresses.SANDBOX_FAILED:
        return item
    said = item.get("message", "").lower()
    return {**item, "message": next((phrase for phrase in addresses.NO_ADDRESS if phrase in said), "")}


def with_owners_if_system(workload: Json, _: Withhold) -> Json:
    """Who set each field matters only where EKS applies, or may come to apply, its own manifests."""
    metadata = workload["metadata"]
    return workload if is_system(metadata) else {**workload, "metadata": {**metadata, "managedFields": None}}


def is_system(metadata: Json) -> bool:
    managers = (entry.get("manager") or "" for entry in metadata.get("managedFields") or ())
    is_known = metadata.get("namespace") == "kube-system" or metadata.get("name") in system.CATALOGUED
    return is_known or any(manager.startswith("eks") for manager in managers)


def field_owners(entries: list[Json], withhold: Withhold) -> list[Json]:
    """A list's item keeps its name. Any other key of one is made of its values."""

    def key_of(key: str) -> str:
        is_name = key.startswith("k:") and json.loads(key[2:]).keys() == {"name"}
        return key if is_name or key == "." or key.startswith("f:") else f'k:{{"key":"{withhold(key)}"}}'

    def kept(fields: Any) -> Json:
        return {key_of(key): kept(below) for key, below in fields.items()} if isinstance(fields, Mapping) else {}

    return [{**x, "fieldsV1": kept(x.get("fieldsV1"))} for x in entries if x.get("subresource") != "status"]


def _mapped_roles(text: str, _: Withhold) -> Any:
    """A mapping stands for a text that is no list of rows, and is none either."""
    rows = mapped_roles(text)
    return {"rolearn": ""} if isinstance(rows, Unknown) else [{"rolearn": x.role, "groups": x.groups} for x in rows]


MAPPED_ROLES = Reduced(_mapped_roles, Encoded(each(NAME, "rolearn groups")))


def user_data(encoded: str, withhold: Withhold) -> str:
    """In base64, as EC2 has it."""
    text = attachments.decoded(encoded)
    if isinstance(text, Unknown):
        return "A"  # One letter is no base64 either.
    return base64.b64encode(script(text, withhold).encode()).decode()


def script(text: str, _: Withhold) -> str:
    """A few words of ours for what a node's user data mentions."""
    proxy, found = attachments.mentions_proxy(text), UserData.of(text)
    mentions = {
        "withheld": bool(text),
        "https_proxy": proxy is True,
        attachments.ENCODED_PART: isinstance(proxy, Unknown),
        "node-labels": found.mentions_labels,
        "taints": found.mentions_taints,
        "InstanceIdNodeName": found.names_node_by_id,
    }
    return " ".join(word for word, is_there in mentions.items() if is_there)


def console_output(output: str, _: Withhold) -> str:
    """A line of ours that makes the same complaint."""
    complaint = stragglers.complaint_in(output)
    return complaint.example if complaint else ""
