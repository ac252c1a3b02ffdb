"""Reads what a launch template's user data tells nodeadm, Bottlerocket and the kubelet."""

import base64
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from eksready.model import configuration
from eksready.model.boot import Boot, Form
from eksready.model.unknown import Maybe, Unknown
from eksready.model.values import mapping, sequence
from eksready.sources.terraform import user_data
from eksready.sources.terraform.resources import Resource
from eksready.sources.terraform.tracing import Tracer

_NODE_CONFIG = "application/node.eks.aws"
_API_VERSION = "node.eks.aws/v1alpha1"
_ASSEMBLERS = ("cloudinit_config", "data.cloudinit_config", "data.template_cloudinit_config")
_GZIP = b"\x1f\x8b"
# At the start of a command, and not in one that edits the script.
_BOOTSTRAP = re.compile(r"(?m)^[ \t-]*(?:(?:sudo|exec|bash|sh) +)*/etc/eks/bootstrap\.sh\b")
_NOT_TOML = ("#!", "#cloud-config", "<")
_EXTRA_ARGUMENTS = re.compile(r"""(?i)kubelet[-_]extra[-_]args[ =]+(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|(--\S+))""")
_LISTED_FLAG = re.compile(r"""--(?:node-labels|register-with-taints)=[^\s"']*""")
_TESTED = re.compile(r"-[efx] /etc/eks/bootstrap\.sh")
_FLAG = re.compile(r"""(?<![\w-])(--[a-z][\w-]*)(?:[= ]["']?(?!-)([^\s"']*))?""")
_NOT_LITERAL = re.compile(r"[$`{(]")


def boot_of(template: Resource, tracer: Tracer) -> Maybe[Boot]:
    value = template["user_data"]
    text = value.unmarked().text()
    if isinstance(text, str):
        return _encoded(text)._replace(secret=value.is_sensitive)
    script = user_data.written(template, tracer.configuration)
    if isinstance(script, Unknown):
        return script
    assemblers = tracer.origin(template, "user_data", *_ASSEMBLERS).resources
    if not assemblers:
        return _read(script, is_whole=False)._replace(secret=value.is_sensitive)
    # The code has only the texts of the parts, so they are read as one script.
    form = Form.COMPRESSED if all(each["gzip"].raw is not False for each in assemblers) else Form.MIME
    return _read(f"#!\n{script}", is_whole=False)._replace(form=form, secret=value.is_sensitive)


@lru_cache(maxsize=256)
def _encoded(text: str) -> Boot:
    try:
        data = base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        return Boot(Form.NOT_BASE64)
    return Boot(Form.COMPRESSED, len(data)) if data.startswith(_GZIP) else _read(data.decode(errors="replace"), True)


def _read(text: str, is_whole: bool) -> Boot:
    """Without ``is_whole``, the cluster's own attributes are missing from it."""
    if not text.strip():
        return Boot()
    form, parts = _parts(text)
    if form is Form.TOML and (boot := _bottlerocket(text, is_whole)):
        return boot
    if form is Form.TOML:
        form, parts = Form.OTHER, [("", text)]
    scripts = "\n".join(re.sub(r"(?m)^\s*#.*", "", body) for kind, body in parts if kind != _NODE_CONFIG)
    documents, fault = _node_configs([body for kind, body in parts if kind == _NODE_CONFIG])
    specs = [mapping(each.get("spec")) for each in documents]
    given = [str(flag) for each in specs for flag in sequence(mapping(each.get("kubelet")).get("flags"))]
    given += _LISTED_FLAG.findall(scripts) if "NodeConfig" in scripts else ()
    flags = _FLAG.findall(" ".join((*given, *map("".join, _EXTRA_ARGUMENTS.findall(scripts)))).replace("\\", ""))
    # The shell may add the effect to a text that ends at its colon, or before it.
    taints = (each for each in _items(flags, "--register-with-taints") if documents or each.partition(":")[2])
    is_all = documents and not fault and not re.search("NodeConfig|nodeadm", scripts)
    return Boot(
        form,
        len(text.encode()),
        runs_bootstrap=bool(_BOOTSTRAP.search(scripts)) and not _TESTED.search(scripts),
        has_node_config=any(kind == _NODE_CONFIG for kind, _ in parts),
        node_config_fault=fault if is_whole else "",
        cluster_keys=frozenset(x for each in specs for x in mapping(each.get("cluster"))) if is_all else None,
        kubelet_flags=frozenset(name for name, _ in flags),
        labels=tuple(each.partition("=")[0] for each in _items(flags, "--node-labels")),
        taints=tuple((re.split("[=:]", x)[0], x.partition(":")[2]) for x in taints),
    )


def _parts(text: str) -> tuple[Form, list[tuple[str, str]]]:
    """The content type and the text of each."""
    if re.match(r"(?i)\s*(?:MIME-Version|Content-Type):", text):
        import email  # Deferred: most plans have no user data.

        message = email.message_from_string(text.lstrip("\r\n"))
        leaves = [each for each in message.walk() if not each.is_multipart()] if message.is_multipart() else []
        bodies = ((each.get_content_type(), each.get_payload(decode=True)) for each in leaves)
        parts = [(kind, body.decode(errors="replace")) for kind, body in bodies if isinstance(body, bytes)]
        return (Form.MIME, parts) if parts else (Form.BROKEN_MIME, [("", text)])
    if not text.lstrip().startswith(_NOT_TOML):
        return (Form.NODE_CONFIG, [(_NODE_CONFIG, text)]) if re.search("kind.{,4}NodeConfig", text) else (Form.TOML, [])
    return Form.OTHER, [("", text)]


def _node_configs(texts: list[str]) -> tuple[list[Mapping[str, Any]], str]:
    """Those that can be read, and what is wrong with another."""
    documents, fault = [], ""
    for text in texts:
        try:
            document = configuration.parse(next(filter(str.strip, re.split(r"(?m)^---\s*$", text)), ""))
        except ValueError:
            fault = "is not valid YAML"
            continue
        if document and (document.get("apiVersion"), document.get("kind")) != (_API_VERSION, "NodeConfig"):
            fault = f"lacks apiVersion: {_API_VERSION}, or kind: NodeConfig"
        documents.append(document)
    return documents, fault


def _items(flags: list[tuple[str, str]], name: str) -> Iterator[str]:
    """Those of a flag's list that the shell does not compute."""
    lists = (_NOT_LITERAL.split(value) for flag, value in flags if flag == name)
    return (each for literal, *rest in lists for each in literal.split(",")[: -1 if rest else None] if each)


def _bottlerocket(text: str, is_whole: bool) -> Boot | None:
    """None if it is not TOML."""
    import tomllib  # Deferred: most plans have no user data.

    try:
        settings = mapping(mapping(tomllib.loads(text).get("settings")).get("kubernetes"))
    except (tomllib.TOMLDecodeError, RecursionError):
        return Boot(Form.TOML) if not is_whole and "[settings" in text else None
    taints = (
        (key, str(x)) for key, each in mapping(settings.get("node-taints")).items() for x in sequence(each) or [each]
    )
    return Boot(
        Form.TOML,
        len(text.encode()),
        labels=tuple(mapping(settings.get("node-labels"))),
        taints=tuple((key, text.rpartition(":")[2]) for key, text in taints if not _NOT_LITERAL.search(text)),
    )
