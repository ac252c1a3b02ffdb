"""The two controllers whose work the sandbox does, found by what their charts put in a pod and not by any name."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass

from eksready_sandbox.controllers import credentials
from eksready_sandbox.controllers.context import Context, Host
from eksready_sandbox.controllers.credentials import Call
from eksready_sandbox.json_types import Json, dig
from eksready_sandbox.kube.objects import is_deleted, is_ready, variables_of

KARPENTER, LOAD_BALANCER_CONTROLLER = "karpenter", "aws-load-balancer-controller"


def program_of(pod: Json) -> str | None:
    """Which of the two a pod, or a pod template, runs. Its image may come from a mirror, under any name."""
    container = pod["spec"]["containers"][0]
    repository = container["image"].partition("@")[0]
    if "KARPENTER_SERVICE" in variables_of(container) or f"/{KARPENTER}/controller:" in repository:
        return KARPENTER
    is_named = container["name"] == LOAD_BALANCER_CONTROLLER or f"/{LOAD_BALANCER_CONTROLLER}:" in repository
    return LOAD_BALANCER_CONTROLLER if is_named and _flag(container, "cluster-name") is not None else None


@dataclass(frozen=True)
class Process:
    """A controller in one pod: how it is configured, and what AWS says to it."""

    context: Context
    pod: Json
    host: Host

    def variable(self, name: str) -> str | None:
        """None if it is not set. One that comes from a Secret or the like is empty."""
        return variables_of(self.pod["spec"]["containers"][0]).get(name)

    def flag(self, name: str) -> str | None:
        """The value of `--NAME`, or None if it is not given."""
        return _flag(self.pod["spec"]["containers"][0], name)

    def error(self, calls: Iterable[Call]) -> str | None:
        """That of the first call that would fail."""
        return credentials.call_error(self.context, self.pod, self.host, *calls, by_name=True)

    def log(self, message: str) -> None:
        """What the controller would only write to its log goes to the server's, once."""
        line = f"{self.pod['metadata']['namespace']}/{self.pod['metadata']['name']}: {message}"
        if line not in self.context.logged:
            self.context.logged.add(line)
            logging.warning("%s", line)


def leader(context: Context, program: str) -> Process | None:
    """A program's oldest ready pod, which does its work."""
    if all(program_of(each["spec"]["template"]) != program for each in context.workloads["Deployment"].all()):
        return None
    pods = [pod for pod in context.pods.all() if program_of(pod) == program and is_ready(pod) and not is_deleted(pod)]
    for pod in sorted(pods, key=lambda pod: (pod["metadata"]["creationTimestamp"], pod["metadata"]["name"])):
        if host := context.hosts.get(pod["spec"]["nodeName"]):
            return Process(context, pod, host)
    return None


def has_placeholder(context: Context, program: str) -> bool:
    """Whether a ready Deployment has only the program's name. It stands for a controller that lacks nothing."""
    return any(
        each["metadata"]["name"] == program
        and dig(each, "status", "readyReplicas")
        and program_of(each["spec"]["template"]) is None
        for each in context.workloads["Deployment"].all()
    )


def _flag(container: Json, name: str) -> str | None:
    words: list[str] = [*container.get("command", []), *container.get("args", []), ""]
    for index, word in enumerate(words):
        key, equals, value = word.partition("=")
        if key == f"--{name}":
            return value if equals else words[index + 1]
    return None
