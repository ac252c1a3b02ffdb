"""The script that an instance runs at start-up, as a plan or a stack shows it. It is searched and never shown."""

import base64
import re
from collections.abc import Iterable, Mapping

from eksready.model.compute import NOT_READ
from eksready.model.node_path import UserData
from eksready.model.references import module_path
from eksready.model.scheduling import Taint
from eksready.model.unknown import Maybe, Unknown
from eksready.sources.terraform.configuration import Configuration, references
from eksready.sources.terraform.resources import Resource

_JOINING_WORDS = ("bootstrap.sh", "NodeConfig", "settings.kubernetes", "Start-EKSBootstrap")
_ENCODED_LOCAL = re.compile(r"\$\{base64encode\(local\.([\w-]+)\)\}")
_READS_FILE = re.compile(r"file(?:base64)?\(")
# The kubelet's flags, and Bottlerocket's tables.
_SETTINGS = re.compile(
    r"--(?:node-labels|register-with-taints)=(?P<flag>[^\s\"']+)(?=[\"'])"
    r"|\[settings\.kubernetes\.node-(?:labels|taints)\]\n(?P<table>(?:.+\n)+)(?=\n\[|\n\Z)"
)


def decoded(resource: Resource) -> Maybe[str]:
    """That of a launch template or an instance."""
    text = resource["user_data_base64" if resource["user_data_base64"].raw else "user_data"].unmarked().text()
    if isinstance(text, Unknown):
        return text
    try:
        return base64.b64decode(text, validate=True).decode()
    except UnicodeDecodeError:
        return Unknown("its user data is compressed")
    except ValueError:
        return text


def written(template: Resource, configuration: Configuration) -> Maybe[str]:
    """``decoded``, or else its text in the code, if that takes in only a cluster's attributes."""
    script, argument = decoded(template), configuration.block(template).argument("user_data")
    source = configuration.source
    if isinstance(script, Unknown) and source and (text := source.text_around(template, "user_data")) is not None:
        return text
    if isinstance(script, Unknown) and argument and (match := _ENCODED_LOCAL.fullmatch(argument.template)):
        local = configuration.graph.local(module_path(template.scope), match[1])
        kinds = {each.kind for each in references(local)}
        if local and kinds <= {"aws_eks_cluster"} and not _READS_FILE.search(local.template):
            return local.template or str(local.value)
    return script


def joins_a_cluster(script: str) -> bool:
    return any(word in script for word in _JOINING_WORDS)


def of_self_managed(script: Maybe[str], labels: Mapping[str, str], taints: Iterable[Taint]) -> Maybe[UserData]:
    """What a self-managed group's script mentions, beside the labels and taints that the group declares."""
    # One that does not itself join the cluster may fetch another, which may set anything.
    if isinstance(script, Unknown) or not joins_a_cluster(script):
        return NOT_READ
    declared = {f"{key}={value}" for key, value in labels.items()}
    declared |= {f"{each.key}={each.value}:{each.effect}" for each in taints}

    def unless_declared(match: re.Match[str]) -> str:
        pairs = match["flag"].split(",") if match["flag"] else re.sub(r'[][" ]', "", match["table"]).split()
        return "" if declared.issuperset(pairs) else match[0]

    return UserData.of(_SETTINGS.sub(unless_declared, script))
