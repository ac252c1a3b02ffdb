"""Answers the live source's calls to AWS from a snapshot, and opens no session."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

from botocore.exceptions import ClientError

from eksready.clients.aws import Aws, AwsError
from eksready.model.cluster import NOT_SAVED
from eksready.sources.snapshot.aws_fields import CALLS
from eksready.sources.snapshot.file import AwsCall, Failure, key_of
from eksready.sources.snapshot.shapes import TIME, Leaf, rewritten

_Reply = dict[str, Any]

# botocore names some of its exceptions otherwise than AWS does.
_CODES = {"NoSuchEntityException": "NoSuchEntity"}


class SavedAws(Aws):
    def __init__(self, region: str, calls: Iterable[AwsCall] = ()) -> None:
        self._region = region
        self._calls = {key_of(each.call, each.parameters): each for each in calls}

    @property
    def region(self) -> str:
        return self._region

    def shared(self, service: str) -> Any:
        return self.client(service)

    def client(self, service: str) -> Any:
        return _Client(self._region, lambda operation, parameters: self._answer(f"{service}:{operation}", parameters))

    def _answer(self, call: str, parameters: dict[str, Any]) -> _Reply:
        saved = self._find(call, parameters)
        operation = call.partition(":")[2].title().replace("_", "")
        if saved is None:
            raise AwsError(f"{operation}: {NOT_SAVED}")
        if failure := saved.failure:
            if not failure.code:
                raise AwsError(failure.message)
            raise _error(failure.code)({"Error": {"Code": failure.code, "Message": failure.message}}, operation)
        reply: _Reply = rewritten(CALLS[call], saved.reply, _as_botocore_has_it)
        return reply

    def _find(self, call: str, parameters: dict[str, Any]) -> AwsCall | None:
        """A plan can lead to calls that were never made, about things that other calls have described."""
        if saved := self._calls.get(key_of(call, parameters)):
            return saved
        if call == "eks:describe_addon_versions" and (everything := self._calls.get(key_of(call, {}))):
            addons = [
                each for each in everything.reply.get("addons", ()) if each["addonName"] == parameters["addonName"]
            ]
            return AwsCall(call, parameters, {"addons": addons}, everything.failure)
        if call == "eks:describe_addon" and (listed := self._calls.get(key_of("eks:list_addons", _whose(parameters)))):
            return None if listed.failure or parameters["addonName"] in listed.reply["addons"] else _no_such_addon(call)
        if call == "eks:describe_addon_configuration":
            return AwsCall(call, parameters)  # As for a version without a schema. The shipped facts may have it.
        if call == "ec2:describe_subnets":
            subnets = self._by_id(call, parameters, "SubnetId", lambda reply: reply.get("Subnets", ()))
            return None if subnets is None else AwsCall(call, parameters, {"Subnets": subnets})
        if call == "ec2:describe_instances":
            instances = self._by_id(call, parameters, "InstanceId", _instances)
            return (
                None if instances is None else AwsCall(call, parameters, {"Reservations": [{"Instances": instances}]})
            )
        return None

    def _by_id(
        self, call: str, parameters: dict[str, Any], key: str, items: Callable[[_Reply], Iterable[_Reply]]
    ) -> list[_Reply] | None:
        """None unless each has been described, or was asked for and does not exist."""
        answered = [each for each in list(self._calls.values()) if each.call == call and not each.failure]
        known = {item[key]: item for each in answered for item in items(each.reply)}
        asked = {name for each in answered for name in _ids(each.parameters)}
        wanted = _ids(parameters)
        return [known[x] for x in wanted if x in known] if wanted and {*known, *asked}.issuperset(wanted) else None


def _whose(parameters: dict[str, Any]) -> dict[str, Any]:
    return {"clusterName": parameters["clusterName"]}


def _no_such_addon(call: str) -> AwsCall:
    return AwsCall(call, {}, failure=Failure("the cluster had no such add-on", "ResourceNotFoundException"))


def _ids(parameters: dict[str, Any]) -> list[str]:
    """Those that a call asks for, if it has no other filter."""
    match parameters.get("Filters"):
        case [{"Name": "subnet-id" | "instance-id", "Values": values}]:
            return list(values)
    return list(parameters.get("InstanceIds", ()))


def _instances(reply: _Reply) -> Iterator[_Reply]:
    return (instance for each in reply.get("Reservations", ()) for instance in each["Instances"])


def _as_botocore_has_it(leaf: Leaf, text: str) -> str | datetime:
    return datetime.fromisoformat(text) if leaf is TIME else text


@cache
def _error(code: str) -> type[ClientError]:
    return type("SavedError", (ClientError,), {})


class _Exceptions:
    def __getattr__(self, name: str) -> type[ClientError]:
        return _error(_CODES.get(name, name))


class _Client:
    """As much of a botocore client as the live source uses. A paginator gives everything on one page."""

    exceptions = _Exceptions()

    def __init__(self, region: str, answer: Callable[[str, dict[str, Any]], _Reply]) -> None:
        self.meta = SimpleNamespace(region_name=region)
        self._answer = answer

    def __getattr__(self, operation: str) -> Callable[..., _Reply]:
        return lambda **parameters: self._answer(operation, parameters)

    def get_paginator(self, operation: str) -> Any:
        return SimpleNamespace(paginate=partial(self._pages, operation))

    def _pages(self, operation: str, **parameters: Any) -> Iterator[_Reply]:
        yield self._answer(operation, parameters)
