"""The resource instances in a plan."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from functools import cached_property
from typing import Any

from eksready.clock import parse_duration
from eksready.errors import InputError
from eksready.model.changes import Change, PlannedAction
from eksready.model.references import Key, ModuleInstance, ModulePath, module_path, parse_module_instance
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.model.values import Values, mapping, sequence
from eksready.sources.terraform.decoding import HOW, Document
from eksready.sources.terraform.state_values import resources_in


def _action(actions: list[Any]) -> PlannedAction:
    if "create" in actions or "read" in actions:
        return PlannedAction.REPLACE if "delete" in actions else PlannedAction.CREATE
    return (
        PlannedAction.DELETE
        if "delete" in actions
        else PlannedAction.UPDATE
        if "update" in actions
        else PlannedAction.KEEP
    )


class Resource:
    """One instance of a resource or a data source, with what the plan does to it."""

    def __init__(self, entry: Document) -> None:
        self.address: str = entry["address"]
        self.type: str = entry["type"]
        self._entry = entry
        self._change: Document = entry["change"]
        self.action = _action(self._change["actions"])
        self.scope = parse_module_instance(str(entry.get("module_address") or ""))
        self.is_data = entry.get("mode") == "data"
        self.is_new = self.action in (PlannedAction.CREATE, PlannedAction.REPLACE)
        self.kind = f"data.{self.type}" if self.is_data else self.type
        """Its type, with ``data.`` for a data source."""
        self.block = f"{self.kind}.{entry.get('name')}"
        """Its address within its module, without an index."""
        self.key: Key = index if isinstance(index := entry.get("index"), (str, int)) else None
        self.values = self._values()
        """As it will be, or as it was if it is deleted."""

    @cached_property
    def before(self) -> Values:
        # What becomes sensitive in this plan is no safer to show in its old form.
        marks = {**mapping(self._change.get("before_sensitive"))}
        marks.update((key, True) for key, mark in mapping(self._change.get("after_sensitive")).items() if mark is True)
        return Values(self._change.get("before"), None, self._change.get("before_sensitive") is True or marks)

    def _values(self) -> Values:
        change = self._change
        if change.get("after") is None and change.get("before") is not None:
            return self.before
        return Values(change.get("after"), change.get("after_unknown"), change.get("after_sensitive"))

    def __getitem__(self, name: str) -> Values:
        return self.values[name]

    def identifier(self, name: str) -> str:
        """An argument to match on and not to show. Empty if it is not known."""
        text = self.values[name].unmarked().text()
        return text if isinstance(text, str) else ""

    def former(self, name: str) -> str:
        """Like ``identifier``, before the plan."""
        return known_or(self.before[name].unmarked().text(), "")

    def as_it_was(self) -> "Resource":
        """With the same action, and the values that it has before the plan."""
        return Resource({**self._entry, "change": {**self._change, "after": None}})

    def change(self, waits_for: frozenset[str] = frozenset(), hidden_edges: bool = False) -> Change:
        paths = (sequence(path) for path in sequence(self._change.get("replace_paths")))
        block = self["timeouts"]
        names = () if block.is_null else ("create", "update", "delete")
        timeouts = {name: _duration(block[name]) for name in names}
        return Change(
            self.action,
            tainted=self._entry.get("action_reason") == "replace_because_tainted",
            create_first=self.action is PlannedAction.REPLACE and self._change["actions"][0] == "create",
            forced_by=tuple(dict.fromkeys(str(path[0]) for path in paths if path)),
            changed=self._changed() if self.action is PlannedAction.UPDATE else frozenset(),
            previous_version=self._previous_version(),
            waits_for=waits_for,
            hidden_edges=hidden_edges,
            timeouts={name: timeout for name, timeout in timeouts.items() if timeout is not None},
        )

    def _previous_version(self) -> str:
        if self._change.get("before") is None:
            return ""
        return known_or(self.before["addon_version" if self.type == "aws_eks_addon" else "version"].text(), "")

    def _changed(self) -> frozenset[str]:
        before, after = mapping(self.before.raw), mapping(self.values.raw)
        return frozenset(key for key in before.keys() | after.keys() if before.get(key) != after.get(key))


def _duration(value: Values) -> Maybe[timedelta] | None:
    text = value.text()
    if isinstance(text, Unknown):
        return Unknown(f"the timeout for {text.reason}")
    if not text:
        return None
    duration = parse_duration(text)
    return Unknown(f"the timeout for {value.name} is not a duration such as 20m") if duration is None else duration


class Instances:
    """The instances of one block, in one module instance."""

    def __init__(self) -> None:
        self.all: list[Resource] = []
        self.by_key: dict[Key, list[Resource]] = {}

    def add(self, resource: Resource) -> None:
        self.all.append(resource)
        self.by_key.setdefault(resource.key, []).append(resource)


_NO_INSTANCES = Instances()


class PlannedResources:
    """A plan's resource instances by type. The data sources are among them, as ``data.<type>``."""

    def __init__(self, document: Document) -> None:
        self._entries: dict[str, list[Document]] = defaultdict(list)
        self._made: dict[str, list[Resource]] = {}
        self._blocks: dict[str, dict[tuple[ModulePath, str], list[Resource]]] = {}
        self._scopes: dict[tuple[ModulePath, str, tuple[bool, ...]], dict[ModuleInstance, Instances]] = {}
        self._instances: dict[tuple[ModuleInstance, str], Instances] = {}
        changes = document.get("resource_changes")
        if not isinstance(changes, list | None):
            raise InputError(f"The plan is damaged: resource_changes is not a list. {HOW}")
        for number, entry in enumerate([*(changes or ()), *_data_read(document)]):
            if not _is_change(entry):
                raise InputError(f"The plan is damaged: resource_changes[{number}] is not a resource's change. {HOW}")
            # A deposed object is a leftover beside the instance itself, and what is forgotten is left as it is.
            if "deposed" not in entry and entry["change"]["actions"] != ["forget"]:
                self._entries[f"data.{entry['type']}" if entry.get("mode") == "data" else entry["type"]].append(entry)

    def types(self) -> list[str]:
        return list(self._entries)

    def all(self, kind: str) -> list[Resource]:
        if kind not in self._made:
            self._made[kind] = [Resource(entry) for entry in self._entries.get(kind, ())]
        return self._made[kind]

    def staying(self, *kinds: str) -> list[Resource]:
        """Those of these types that exist after the plan is applied."""
        return [each for kind in kinds for each in self.all(kind) if each.action is not PlannedAction.DELETE]

    def instances(self, scope: ModuleInstance, block: str) -> Instances:
        """Those of a block that exist after the plan is applied. A key of None in the scope stands for any."""
        if (found := self._instances.get((scope, block))) is None:
            found = self._instances[scope, block] = self._by_scope(scope, block).get(scope, _NO_INSTANCES)
        return found

    def _by_scope(self, scope: ModuleInstance, block: str) -> dict[ModuleInstance, Instances]:
        """For every scope that has its keys of None where this one has."""
        path, wild = module_path(scope), tuple([key is None for _, key in scope])
        if (index := self._scopes.get((path, block, wild))) is None:
            index = self._scopes[path, block, wild] = defaultdict(Instances)
            for each in self._of_block(path, block):
                index[_without_keys(each.scope, wild) if True in wild else each.scope].add(each)
        return index

    def _of_block(self, path: ModulePath, block: str) -> list[Resource]:
        kind = block.rpartition(".")[0]
        if kind not in self._blocks:
            index = self._blocks[kind] = {}
            for each in self.staying(kind):
                index.setdefault((module_path(each.scope), each.block), []).append(each)
        return self._blocks[kind].get((path, block), [])


def _without_keys(scope: ModuleInstance, wild: tuple[bool, ...]) -> ModuleInstance:
    return tuple([(name, None if is_any else key) for (name, key), is_any in zip(scope, wild, strict=True)])


def _is_change(entry: Any) -> bool:
    try:
        actions = entry["change"]["actions"]
        return type(entry["address"]) is type(entry["type"]) is str and isinstance(actions, list) and bool(actions)
    except (KeyError, TypeError):
        return False


def _data_read(document: Document) -> Iterator[Document]:
    """Data sources that have been read appear only in the prior state."""
    for module, each in resources_in(mapping(document.get("prior_state")).get("values")):
        if each.get("mode") == "data" and isinstance(each.get("type"), str):
            change = {
                "actions": ["no-op"],
                "after": each.get("values"),
                "after_sensitive": each.get("sensitive_values"),
            }
            yield {**each, "address": str(each.get("address")), "module_address": module, "change": change}
