from collections.abc import Iterator
from dataclasses import replace

from eksready.analysis import releases
from eksready.catalogue import StoredData, traits_of
from eksready.model.changes import Change, PlannedAction, creates, destroys
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.fixes import Fix, instruct
from eksready.model.releases import Release
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "release-replaced"


def check(cluster: Cluster) -> Iterator[Result]:
    if creates(cluster.change) or destroys(cluster.change):
        return
    arriving = {each.id: each for each in cluster.releases if creates(each.change)}
    for release in (*cluster.releases, *cluster.transition.uninstalled):
        change = release.change
        if change is None or release.previous is None:
            continue
        loss = _loss(replace(release, spec=release.previous))
        successor = arriving.get(release.id) if change.action is PlannedAction.DELETE else None
        is_harmful = loss not in (StoredData.NONE, StoredData.UNKNOWN)
        comes_back = change.action is PlannedAction.REPLACE or successor is not None
        if not (is_harmful or change.tainted or successor or (comes_back and loss is StoredData.UNKNOWN)):
            continue
        what = f"{'is tainted, so it ' * change.tainted}will be uninstalled{' and installed again' * comes_back}"
        evidence = (*_causes(change, successor), *([f"uninstalling it {loss}"] if loss else []))
        severity = Severity.ERROR if is_harmful and comes_back else Severity.WARNING
        yield Finding(NAME, severity, release.address, f"{release.name} {what}.", evidence, _fix(release, successor))


def _loss(old: Release) -> StoredData:
    """Helm leaves the CRDs in a chart's ``crds/``, and deletes those among its templates unless they say keep."""
    usual = traits_of(old).stored_data
    policy = releases.value(old, ("additionalAnnotations", "helm.sh/resource-policy"))
    if usual is StoredData.NODE_POOLS and isinstance(policy, str) and policy == "keep":
        return StoredData.NONE
    if usual is not StoredData.CERTIFICATES:
        return usual
    made = releases.sets_any(old, (("crds", "enabled"), ("installCRDs",)))
    if made is not True:
        return StoredData.NONE if made is False else StoredData.UNKNOWN
    is_kept = releases.value(old, ("crds", "keep")) is not False and not releases.is_before(old, "1.15.0")
    return StoredData.NONE if is_kept else usual


def _causes(change: Change, successor: Release | None) -> Iterator[str]:
    if change.tainted:
        yield "it is tainted: its install failed or timed out"
    elif successor:
        yield f"the plan installs the same release as {successor.address}"
    else:
        yield from (f"a change of {name} forces the replacement" for name in change.forced_by)


def _fix(release: Release, successor: Release | None) -> Fix:
    change = release.change
    if successor:
        return fixes.moved(release.address, successor.address)
    if change and change.tainted:
        ways = "run `eksready apply` or `eksready recover`, or get its pods ready and untaint it"
        return instruct(ways, fixes.untaint(release.address))
    if change and change.action is PlannedAction.REPLACE:
        return "undo what forces the replacement"
    return "delete those objects first, or keep the release and have Terraform forget it with a removed block"


RULE = Rule(
    NAME,
    "The plan uninstalls a Helm release that is tainted, or whose CRDs go with it.",
    "Terraform replaces a release by uninstalling it. That deletes the CRDs among its templates, and so every object "
    "of those kinds. It is an error to replace karpenter-crd or cert-manager, unless they are set to keep their "
    "CRDs.\n\n"
    "It is a warning when one of those two is removed and not installed again. It is also a warning when any other "
    "release is tainted, when a release changes its address without a `moved` block, or when the plan replaces a "
    "chart whose CRDs eksready does not know.",
    check,
    concern=Concern.CHANGE,
    holds_in_any_cluster=True,
)
