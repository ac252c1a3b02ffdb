from collections.abc import Iterator

from eksready.catalogue import traits_of
from eksready.model.addons import Addon
from eksready.model.changes import PlannedAction, creates
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.fixes import Fix, instruct
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "addon-exists"


def check(cluster: Cluster) -> Iterator[Result]:
    leaving = {each.name: each for each in cluster.transition.departing}
    first: dict[str, Addon] = {}
    for addon in cluster.addons:
        twin = first.setdefault(addon.name, addon)
        if addon.change is None:
            continue
        is_new = addon.change.action is PlannedAction.CREATE and not creates(cluster.change)
        if twin is not addon and (creates(addon.change) or creates(twin.change)):
            yield _refused(addon, f"{twin.address} is the same add-on of the same cluster", "remove one of the two")
        elif is_new and (old := leaving.get(addon.name)):
            yield Finding(
                NAME,
                Severity.ERROR if traits_of(addon).needs_preserve else Severity.WARNING,
                addon.address,
                f"{addon.name} changes its address, so it is deleted and created, in no set order.",
                (f"{old.address} is the same add-on",),
                fixes.moved(old.address, addon.address),
            )
        elif is_new and addon.status and addon.status.phase != "DELETING":
            block = fixes.import_addon(addon.address, cluster.name, addon.name)
            yield _refused(addon, f"the cluster has it, and it is {addon.status.phase}", instruct("import it", block))


def _refused(addon: Addon, why: str, fix: Fix) -> Finding:
    message = f"EKS will refuse to create {addon.name}, because it already exists."
    return Finding(NAME, Severity.ERROR, addon.address, message, (why,), fix)


RULE = Rule(
    NAME,
    "The plan creates an add-on that the cluster already has.",
    "A cluster has one add-on of each name, and the provider does not adopt one that is already there. The rule finds "
    "an add-on that is declared twice, and one whose address has changed without a `moved` block. With `--live`, it "
    "also finds an add-on that was created outside Terraform.",
    check,
    concern=Concern.CHANGE,
)
