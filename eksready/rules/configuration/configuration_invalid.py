from collections.abc import Iterator

from eksready.analysis.scheduling_faults import configuration_faults
from eksready.model.changes import keeps
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Link, NotChecked, Severity
from eksready.model.unknown import Unknown
from eksready.rules.rule import Concern, Result, Rule

NAME = "configuration-invalid"


def check(cluster: Cluster) -> Iterator[Result]:
    for addon in cluster.addons:
        if addon.applied:
            continue
        if addon.spec.malformed:
            message = f"EKS will refuse the configuration of {addon.name}."
            evidence = (f"configuration_values: {addon.spec.malformed}",)
            fix = "write the values as an object inside jsonencode()"
            yield Finding(NAME, Severity.ERROR, addon.address, message, evidence, fix)
        elif isinstance(addon.spec.configuration, Unknown):
            yield NotChecked(NAME, addon.address, addon.spec.configuration.reason)
        elif faults := tuple(f"{path}: {fault}" for path, fault in configuration_faults(addon)):
            message = f"Kubernetes will refuse the configuration of {addon.name}."
            yield Finding(NAME, Severity.ERROR, addon.address, message, faults, "correct the values named above")
    for release in (each for each in cluster.releases if not each.applied and not keeps(each.change)):
        if faults := tuple(f"{path}: {fault}" for path, fault in configuration_faults(release)):
            # Helm reads true and 1 in a set as YAML does, and not as the text that Terraform has.
            hint = ', with type = "string" on an entry of set whose value is a number or true' * bool(
                release.spec.set_keys
            )
            severity = Severity.WARNING if release.spec.doubt else Severity.ERROR
            message = f"Kubernetes will refuse the values of {release.name}."
            yield Finding(NAME, severity, release.address, message, faults, f"correct the values named above{hint}")


RULE = Rule(
    NAME,
    "An add-on's configuration, or a Helm release, has a value that will be refused.",
    "`configuration_values` must be a JSON or YAML mapping. EKS's schemas accept almost any toleration, selector or "
    "affinity, so a mistake in one of those shows only when Kubernetes is given the workload. The usual mistake is to "
    "spell a taint's effect as a node group does (`NO_SCHEDULE`), where a toleration needs Kubernetes's spelling "
    "(`NoSchedule`).",
    check,
    link=Link.REQUEST,
    concern=Concern.REQUEST,
    holds_in_any_cluster=True,
)
