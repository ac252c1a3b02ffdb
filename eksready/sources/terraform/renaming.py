"""Pairs the resources that a renamed CDKTF construct deletes with those that it creates.

CDKTF names a resource after the IDs on its path, joined by underscores, and ends the name with a hash of that path.
"""

import re
from collections import defaultdict
from functools import cached_property
from itertools import accumulate, product

from eksready.model.changes import PlannedAction
from eksready.model.transition import Renaming
from eksready.sources.terraform.resources import PlannedResources, Resource

_NAME = re.compile(r"(?P<stem>.+)_(?P<hash>[0-9A-F]{8})")
_CLUSTER_ID = "this"
_MOST_WORDS = 10


class Renamings:
    def __init__(self, resources: PlannedResources) -> None:
        self._resources = resources

    def of(self, old: Resource, new: Resource) -> Renaming:
        """``old`` and ``new`` are the cluster, at its two addresses."""
        (old_prefix, _, old_id), (new_prefix, _, new_id) = (_stem(each).rpartition("_") for each in (old, new))
        if not old_prefix or not new_prefix or old_id != new_id:
            return Renaming()
        moves = []
        for each in self._deleted.get(old_prefix, ()):
            stem = new_prefix + _stem(each).removeprefix(old_prefix)
            successors = self._created.get((new.scope, each.type, stem, each.key), [])
            if each is not old and each.scope == old.scope and len(successors) == 1:
                moves.append((each.address, successors[0].address))
        return Renaming(tuple(moves), _construct_id(old) if old_id == _CLUSTER_ID else "")

    def _with(self, action: PlannedAction) -> list[Resource]:
        found = (each for kind in self._resources.types() for each in self._resources.all(kind))
        return [each for each in found if each.action is action and not each.is_data and _stem(each)]

    @cached_property
    def _deleted(self) -> dict[str, list[Resource]]:
        """Under each prefix of their names."""
        found = defaultdict(list)
        for each in self._with(PlannedAction.DELETE):
            for prefix in accumulate(_stem(each).split("_"), "{}_{}".format):
                found[prefix].append(each)
        return found

    @cached_property
    def _created(self) -> dict[object, list[Resource]]:
        found: dict[object, list[Resource]] = defaultdict(list)
        for each in self._with(PlannedAction.CREATE):
            found[each.scope, each.type, _stem(each), each.key].append(each)
        return found


def _stem(resource: Resource) -> str:
    match = _NAME.fullmatch(resource.block.rpartition(".")[2])
    return match["stem"] if match else ""


def _construct_id(cluster: Resource) -> str:
    """An underscore may part two IDs or be inside one, and only the hash tells which."""
    import hashlib  # Deferred: it loads OpenSSL, and few plans rename a cluster.

    *words, _ = _stem(cluster).split("_")
    for joints in product("/_", repeat=len(words) - 1) if len(words) <= _MOST_WORDS else ():
        path = "".join(word + joint for word, joint in zip(words, (*joints, "/"), strict=True)) + _CLUSTER_ID
        digest = hashlib.md5(path.encode(errors="replace"), usedforsecurity=False).hexdigest()
        if cluster.block.endswith(digest[:8].upper()):
            return path.split("/")[-2]
    return "_".join(words)
