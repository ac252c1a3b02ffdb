"""Follows ``terraform apply -json``: what to show, and what is running."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import IO, Any

_HOOKS = ("apply_start", "apply_complete", "apply_errored")
_OF_AN_INTERRUPT = ("execution halted", "Interrupt received", "Stopping operation", "Request cancelled")
_OF_A_FAILED_INSTALL = "was created but has a failed status"
_OF_A_TIMEOUT = ("context deadline exceeded", "timed out waiting", "would exceed context deadline")
_COUNTED = {"create": "added", "update": "changed", "delete": "destroyed"}
_ACTION_HOOKS = ("action_start", "action_complete", "action_errored")


def invocation_name(action: str, resource: str = "", event: str = "") -> str:
    """One run of a Terraform ``action`` block, named alike from a plan and from an apply's events."""
    return f"{action} ({event} of {resource})" if resource else action


@dataclass
class Progress:
    """How far one apply has got, according to its events."""

    running: dict[str, str] = field(default_factory=dict)
    """The action under way at each address."""
    completed: dict[str, str] = field(default_factory=dict)
    """The id of each resource that has been created or updated."""
    errored: set[str] = field(default_factory=set)
    invoked: set[str] = field(default_factory=set)
    """The runs of ``action`` blocks that have begun. While they last they are in ``running`` too."""
    changes: int = 0
    """Goes up whenever ``running`` changes."""
    done: set[tuple[str, str]] = field(default_factory=set)
    """Each action that has completed, such as ``create`` or ``delete``, with its address."""
    imported: int = 0
    halted: frozenset[str] = frozenset()
    """The addresses that eksready's own interrupt has cut short. Terraform's errors about that are no news."""
    left_behind: set[str] = field(default_factory=set)
    """The Helm releases that the provider says it has installed, and that have failed."""
    timed_out: set[str] = field(default_factory=set)
    _partial: bytes = b""

    def read(self, output: IO[bytes]) -> Iterator[str]:
        """Takes in what Terraform has written since the last call, and yields the lines for the user."""
        *lines, self._partial = (self._partial + output.read()).split(b"\n")
        for line in lines:
            try:
                event = json.loads(line)
            except ValueError:
                event = None
            if isinstance(event, dict):
                self._track(event)
                yield from () if self._follows_from_our_interrupt(event) else _describe(event)
            else:
                yield line.decode(errors="replace")

    def _follows_from_our_interrupt(self, event: Mapping[str, Any]) -> bool:
        if not self.halted:
            return False
        diagnostic = event.get("diagnostic") or {}
        address = diagnostic.get("address") or ((event.get("hook") or {}).get("resource") or {}).get("addr")
        if address:
            return address in self.halted and event.get("type") != "apply_complete"
        return str(diagnostic.get("summary") or event.get("@message")).strip().startswith(_OF_AN_INTERRUPT)

    def _track(self, event: Mapping[str, Any]) -> None:
        if event.get("type") == "change_summary":
            self.imported = event["changes"].get("import", 0)
        if (diagnostic := event.get("diagnostic") or {}).get("address"):
            said = f"{diagnostic.get('summary')} {diagnostic.get('detail')}"
            self.left_behind |= {diagnostic["address"]} if _OF_A_FAILED_INSTALL in said else set()
            self.timed_out |= {diagnostic["address"]} if any(x in said for x in _OF_A_TIMEOUT) else set()
        if event.get("type") in _ACTION_HOOKS:
            self._track_action(event["type"], event["hook"])
        if event.get("type") not in _HOOKS:
            return
        hook = event["hook"]
        address, action = hook["resource"]["addr"], hook.get("action", "")
        self.changes += 1
        if event["type"] == "apply_start":
            self.running[address] = action
            return
        self.running.pop(address, None)
        if event["type"] == "apply_errored":
            self.errored.add(address)
            return
        self.done.add((action, address))
        if action != "delete":
            self.completed[address] = hook.get("id_value", "")

    def _track_action(self, kind: str, hook: Mapping[str, Any]) -> None:
        trigger = hook.get("lifecycle") or {}
        resource = (trigger.get("resource") or {}).get("addr", "")
        name = invocation_name(hook["action"]["addr"], resource, trigger.get("trigger_event", ""))
        self.changes += 1
        self.invoked.add(name)
        if kind == "action_start":
            self.running[name] = "invoke"
            return
        self.running.pop(name, None)
        if kind == "action_errored":
            self.errored.add(name)


def _describe(event: Mapping[str, Any]) -> Iterator[str]:
    kind = event.get("type")
    if kind == "diagnostic":
        diagnostic = event["diagnostic"]
        yield from ("", *str(event["@message"]).splitlines())
        if diagnostic.get("address"):
            yield f"  with {diagnostic['address']}"
        yield from str(diagnostic.get("detail", "")).splitlines()
    elif kind == "outputs":
        for name, output in event["outputs"].items():
            if output.get("sensitive") or "value" in output:
                yield f"{name} = {'<sensitive>' if output.get('sensitive') else json.dumps(output['value'])}"
    # A summary counts one pass, so the command gives its own.
    elif kind not in ("version", "planned_change", "resource_drift", "change_summary"):
        yield from str(event.get("@message", "")).splitlines()


def totals(done: Collection[tuple[str, str]], imported: int = 0) -> str:
    """Counts completed actions as Terraform does at the end of an apply."""
    counts = Counter(action for action, _ in done)
    parts = [f"{counts[action]} {word}" for action, word in _COUNTED.items()]
    return ", ".join((*([f"{imported} imported"] if imported else []), *parts))
