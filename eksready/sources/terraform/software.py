"""Software that a plan installs in a cluster by other means than an EKS add-on."""

from typing import NamedTuple

from eksready.catalogue import CATALOGUE, charts
from eksready.catalogue.system_software import recognise
from eksready.model.installations import DAEMON_SET, DEPLOYMENT, Installation, InstallationSpec
from eksready.model.unknown import Unknown, known_or
from eksready.sources.terraform.resources import PlannedResources, Resource


class ObjectIdentity(NamedTuple):
    """Of the object that a manifest makes. A part is empty if it is not known."""

    api_version: str
    kind: str
    namespace: str
    name: str


def installed(resources: PlannedResources) -> dict[Resource, str]:
    """The plan's Helm releases and manifests that install well-known software, each with its name."""
    found = {each: of_release(each) for each in resources.staying("helm_release")}
    found |= dict.fromkeys(namesakes(resources), "")
    found |= {each: _of_object(*identity) for each, identity in manifests(resources).items()}
    return {each: name for each, name in found.items() if name}


def manifests(resources: PlannedResources) -> dict[Resource, ObjectIdentity]:
    found = {
        each: ObjectIdentity(*map(each.identifier, ("api_version", "kind", "namespace", "name")))
        for each in resources.staying("kubectl_manifest")
    }
    for each in resources.staying("kubernetes_manifest"):
        manifest = each["manifest"].unmarked()
        parts = (
            manifest["apiVersion"],
            manifest["kind"],
            manifest["metadata"]["namespace"],
            manifest["metadata"]["name"],
        )
        found[each] = ObjectIdentity(*(known_or(part.text(), "") for part in parts))
    return found


def is_in_folder(release: Resource) -> bool:
    """Whether its chart is a local folder. ``a/b`` may be a repository's alias and a chart's name."""
    path = "/".join(filter(None, (release.identifier("repository"), release.identifier("chart"))))
    return (path.startswith((".", "/")) or path.count("/") > 1) and "://" not in path and not path.endswith(".tgz")


def of_release(release: Resource) -> str:
    """The well-known software that it installs, or nothing."""
    chart = release.identifier("chart")
    # A chart of the user's own may wrap the real one, and then only the release's name tells.
    is_own = not chart or (is_in_folder(release) and not chart.endswith(("-crd", "-crds")))
    by_name = charts.installed_by_chart(release.identifier("name")) if is_own else ""
    return charts.installed_by_chart(chart) or by_name


def namesakes(resources: PlannedResources) -> list[Resource]:
    """The releases of folders that are named after software which another release installs from its published chart.

    Such a folder holds objects for that software, such as Karpenter's pools or cert-manager's issuers.
    """
    releases = {each: name for each in resources.staying("helm_release") if (name := of_release(each))}
    published = {name for each, name in releases.items() if not is_in_folder(each)}
    return [each for each, name in releases.items() if name in published and is_in_folder(each)]


def _of_object(api_version: str, kind: str, namespace: str, name: str) -> str:
    if kind not in (DEPLOYMENT, DAEMON_SET):
        return charts.served_by(api_version)
    catalogued = (x.name for x in CATALOGUE.values() if (own := x.workload(name)) and own.kind == kind)
    return recognise(kind, namespace, name, {}) or next(catalogued, "")


def installation(software: str) -> Installation:
    unread = Unknown("what a manifest installs, or a release whose cluster is not known, is not read")
    return Installation(software, software, InstallationSpec(version=unread, configuration=unread, identity=unread))
