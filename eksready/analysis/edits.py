"""Which edits made in the cluster an add-on's configuration does not repeat."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from eksready.catalogue import traits_of
from eksready.model.addons import Addon
from eksready.model.configuration import lookup
from eksready.model.edits import EditedObject, Edits
from eksready.model.unknown import known_or
from eksready.model.wording import some


def at_stake(addon: Addon, edits: Edits) -> list[EditedObject]:
    """The objects, each with only the edits that applying the add-on could undo."""
    found = []
    for item in edits.objects:
        same = set(_repeated(addon, item))
        if rest := tuple(each for each in item.edits if each.path not in same):
            found.append(replace(item, edits=rest))
    return found


def described(item: EditedObject) -> str:
    """The fields and who set them, without their values."""
    paths: dict[str, list[str]] = {}
    for each in item.edits:
        paths.setdefault(each.manager, []).append(each.path)
    return f"{item}: " + "; ".join(f"{some(found)} (set by {manager})" for manager, found in paths.items())


def _repeated(addon: Addon, item: EditedObject) -> Iterator[str]:
    """The paths of the fields whose value is the configuration's own."""
    values: Mapping[str, Any] = known_or(addon.spec.configuration, {})
    corefile = values.get("corefile")
    if isinstance(corefile, str) and corefile.split() == str(lookup(item.manifest, ("data", "Corefile"))).split():
        yield ".data.Corefile"
    traits = traits_of(addon).workload(item.name)
    if traits is None or traits.kind != item.kind:
        return
    fields = {
        traits.replicas_key: ("spec", "replicas"),
        **{key: ("spec", "template", "spec", key) for key in ("tolerations", "nodeSelector")},
    }
    for key, path in fields.items():
        wanted = lookup(values, (*traits.prefix, key))
        if wanted is not None and wanted == lookup(item.manifest, path):
            yield "." + ".".join(path)
    variables = lookup(values, (*traits.prefix, "env"))
    for container in lookup(item.manifest, ("spec", "template", "spec", "containers")) or ():
        for each in container.get("env") or ():
            if isinstance(variables, Mapping) and "value" in each and variables.get(each["name"]) == each["value"]:
                yield f'.spec.template.spec.containers[name="{container["name"]}"].env[name="{each["name"]}"]'
