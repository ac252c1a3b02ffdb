"""Keeps what a source has marked sensitive out of all that is printed and logged.

A source marks an add-on with ``AddonSpec.secret``. The cluster does not know which of its values are secret, and
repeats them in pods, taints and error messages. So ``Secrets`` takes them out by value, just before the text is shown.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from typing import Any

from eksready.model import hcl
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding
from eksready.model.installations import Workload
from eksready.model.scheduling import EFFECTS, PodSpec
from eksready.model.unknown import Unknown

WITHHELD = "(withheld)"

# One secret marks a whole configuration. These words of Kubernetes are never the secret, and a fix needs them.
_VOCABULARY = frozenset(
    {*EFFECTS, *EFFECTS.values(), "Equal", "Exists", "DoesNotExist", "NotIn", "CriticalAddonsOnly", "true", "false"}
)
_STRUCTURE = frozenset({"tolerations", "key", "operator", "value", "effect"})
"""Keys that Kubernetes chose, and that a sentence may need as words."""
_SHORTEST = 3
_LONGEST_WORD = 6
"""Up to this length a secret is taken out only where it stands alone, since it may be part of any word."""


def strings_in(value: object) -> Iterator[str]:
    """The strings at the leaves of a JSON value."""
    pending = [value]
    while pending:
        each = pending.pop()
        if isinstance(each, str):
            yield each
        elif isinstance(each, Mapping | list | tuple):
            pending += each.values() if isinstance(each, Mapping) else each


def without_secrets(cluster: Cluster) -> Cluster:
    """The cluster with a stand-in for each secret configuration, and for what that has made of the pods."""
    return replace(cluster, addons=tuple(map(_blinded, cluster.addons)))


class Secrets:
    """The values to withhold, and copies of texts, findings and audit entries without them."""

    def __init__(self) -> None:
        self._values: set[str] = set()
        self._pattern: re.Pattern[str] | None = None

    def add(self, values: Iterable[str]) -> None:
        self._include(each for each in values if len(each.strip()) >= _SHORTEST)

    def note(self, cluster_name: str, *views: Addon) -> None:
        """Adds the strings of one add-on's secret configuration. ``views`` are the add-on as planned and as seen."""
        found = strings_in([each for addon in views for each in _secret_configurations(addon)])
        self.add(set(found) - _public(cluster_name, views))

    def note_every_word(self, cluster_name: str, addon: Addon) -> None:
        """Adds its keys, numbers and shortest strings too. That is for text which is known to be drawn from it."""
        words = {*_words_in(list(_secret_configurations(addon))), addon.spec.malformed if addon.spec.secret else ""}
        self._include(each for each in words - _STRUCTURE - _public(cluster_name, [addon]) if each.strip())

    def _include(self, values: Iterable[str]) -> None:
        if new := set(values) - _VOCABULARY - self._values:
            self._values |= new
            spellings = sorted({x for each in self._values for x in _spellings(each)}, key=len, reverse=True)
            self._pattern = re.compile("|".join(map(_matcher, spellings)))

    def text(self, text: str) -> str:
        return self._pattern.sub(WITHHELD, text) if self._pattern else text

    def finding(self, finding: Finding) -> Finding:
        evidence = tuple(map(self.text, finding.evidence))
        return replace(finding, message=self.text(finding.message), evidence=evidence, fix=self._data(finding.fix))

    def _data(self, part: Any) -> Any:
        """A copy of a fix, or of a part of one. Its keys and numbers become text when it is shown, so they count."""
        if is_dataclass(part) and not isinstance(part, type):
            return replace(part, **{each.name: self._data(getattr(part, each.name)) for each in fields(part)})
        if isinstance(part, Mapping):
            return {self.text(key): self._data(each) for key, each in part.items()}
        if isinstance(part, list | tuple):
            return type(part)(map(self._data, part))
        shown = self.text(str(part))
        return part if isinstance(part, Enum | bool | None) or shown == str(part) else shown

    def value(self, value: Any) -> Any:
        """A copy of a JSON value."""
        if isinstance(value, Mapping):
            return {key: self.value(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [self.value(each) for each in value]
        return self.text(value) if isinstance(value, str) else value


def _secret_configurations(addon: Addon) -> Iterator[object]:
    if addon.spec.secret:
        yield addon.spec.written
        yield from (addon.spec.configuration, addon.status.configuration if addon.status else None)
    if addon.has_secrets:
        yield addon.transition.previous_configuration


def _public(cluster_name: str, views: Iterable[Addon]) -> set[str]:
    return {cluster_name, *(x for each in views for x in (each.name, each.spec.namespace, *each.spec.public))}


def _words_in(value: object) -> Iterator[str]:
    pending = [value]
    while pending:
        each = pending.pop()
        if isinstance(each, Mapping):
            pending += (*each, *each.values())
        elif isinstance(each, list | tuple):
            pending += each
        elif isinstance(each, str | int | float) and not isinstance(each, bool):
            yield str(each)


def _blinded(addon: Addon) -> Addon:
    if not addon.has_secrets:
        return addon
    stand_in = {WITHHELD: WITHHELD}
    previous = addon.transition.previous_configuration and stand_in
    addon = replace(addon, transition=replace(addon.transition, previous_configuration=previous))
    if not addon.spec.secret:
        return addon
    spec, status = addon.spec, addon.status
    values = spec.configuration if isinstance(spec.configuration, Unknown) else stand_in
    if status:
        workloads = status.workloads if isinstance(status.workloads, Unknown) else tuple(map(_bare, status.workloads))
        status = replace(status, configuration=stand_in, workloads=workloads)
    spec = replace(spec, configuration=values, written=spec.written and stand_in, malformed=spec.malformed and WITHHELD)
    return replace(addon, spec=spec, status=status)


def _bare(workload: Workload) -> Workload:
    spec = PodSpec(workload.pod.namespace)
    pods = tuple(replace(each, spec=spec, unschedulable=each.unschedulable and WITHHELD) for each in workload.pods)
    return replace(workload, pod=spec, pods=pods)


def _spellings(secret: str) -> set[str]:
    """As it is, and as a fix, a message or a message inside a message quotes it."""
    found = {secret, secret.strip(), hcl.scalar(secret)[1:-1]}
    for _ in range(2):
        found |= {json.dumps(each, ensure_ascii=only)[1:-1] for each in found for only in (True, False)}
    return found


def _matcher(spelling: str) -> str:
    escaped = re.escape(spelling)
    return escaped if len(spelling) > _LONGEST_WORD else rf"(?<![\w-]){escaped}(?![\w-])"
