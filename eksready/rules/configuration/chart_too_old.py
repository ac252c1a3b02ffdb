from collections.abc import Iterator

from eksready.analysis import releases
from eksready.analysis.versions import minor
from eksready.catalogue import chart_of
from eksready.catalogue.system_software import CLUSTER_AUTOSCALER
from eksready.model.changes import keeps, updates
from eksready.model.cluster import Cluster, Dialect
from eksready.model.findings import Finding, Severity
from eksready.model.releases import Release
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "chart-too-old"


def check(cluster: Cluster) -> Iterator[Result]:
    target = minor(cluster.spec.version)
    if target is None:
        return
    for release in releases.in_code(cluster):
        chart = chart_of(release)
        if chart is None or (keeps(release.change) and not updates(cluster.change, "version")):
            continue
        if (least := chart.least_version(f"1.{target}")) and releases.is_before(release, least):
            advice = "read its upgrade notes, and move it to this version or a later one"
            is_code = cluster.dialect is Dialect.HCL
            yield Finding(
                NAME,
                Severity.WARNING,
                release.address,
                f"{release.name} {release.spec.version} does not support Kubernetes 1.{target}.",
                (f"that takes {least} or later",),
                fixes.setting(advice, release.address, version=least) if is_code else f"{advice}: {least}",
            )
        if release.name == CLUSTER_AUTOSCALER:
            yield from _image(cluster, release, target)


def _image(cluster: Cluster, release: Release, target: int) -> Iterator[Finding]:
    tag = releases.value(release, ("image", "tag"))
    if isinstance(tag, str) and (own := minor(tag)) is not None and own < target:
        yield Finding(
            NAME,
            Severity.WARNING,
            release.address,
            f"The image of {release.name} is made for Kubernetes 1.{own}, and the cluster's version is 1.{target}.",
            ("it simulates the scheduler of its own version, so it may misjudge which pods a new node would take",),
            fixes.values_change(cluster, release, {"image": {"tag": f"v1.{target}.0"}}),
        )


RULE = Rule(
    NAME,
    "A Helm release is older than its project supports on the cluster's Kubernetes.",
    "Karpenter and cert-manager each publish the first of their versions that supports a given version of Kubernetes, "
    "and Cluster Autoscaler has an image for each version of Kubernetes. An older one installs, and may then "
    "misbehave, so this is a warning. A release is judged when a plan creates it, changes it, or upgrades its cluster.",
    check,
    concern=Concern.REQUEST,
)
