"""The commands in a fix, as a user would copy them."""

import re
import shlex
from functools import cache

import botocore.session
import jmespath
from botocore import xform_name

_PROGRAMS = ("aws", "kubectl", "eksready", "helm", "env")
_OF_THE_CLI = {"--region", "--profile", "--query", "--output"}


def commands(fix):
    """Those on lines of their own and those in code spans, each as its words."""
    advice, *code = fix.split("\n")
    lines = (*re.findall(r"`([^`]+)`", advice), *code)
    return [shlex.split(each) for each in lines if each.partition(" ")[0] in _PROGRAMS]


@cache
def _service(name):
    session = botocore.session.get_session()
    return session.get_service_model(name), session.get_paginator_model(name)


def check_aws(words):
    """The operation exists, has these flags and needs no other, and any query parses."""
    _, service, command, *rest = words
    model, paginators = _service(service)
    (operation,) = (each for each in model.operation_names if xform_name(each, "-") == command)
    shape = model.operation_model(operation).input_shape
    members = {f"--{xform_name(each, '-')}": each for each in shape.members}
    if (service, command) == ("eks", "update-nodegroup-version"):
        members["--kubernetes-version"] = members.pop("--version")  # The CLI keeps --version for itself.
    flags = {each for each in rest if each.startswith("--")}
    if "--max-items" in flags:
        assert paginators.get_paginator(operation)
    assert flags - _OF_THE_CLI - {"--max-items"} <= members.keys()
    assert set(shape.required_members) <= {members.get(each) for each in flags}
    assert "--region" in flags
    if "--query" in flags:
        jmespath.compile(rest[rest.index("--query") + 1])
