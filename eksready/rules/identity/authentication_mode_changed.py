from collections.abc import Iterator

from eksready.model.changes import creates
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "authentication-mode-changed"

_MODES = ("CONFIG_MAP", "API_AND_CONFIG_MAP", "API")


def check(cluster: Cluster) -> Iterator[Result]:
    before, after = cluster.transition.before, cluster.transition.after
    if not before or not after or creates(cluster.change):
        return
    old, new = before.authentication_mode, after.authentication_mode
    if old not in _MODES or new not in _MODES or old == new:
        return
    steps = _MODES.index(new) - _MODES.index(old)
    refused = f"EKS will refuse to take cluster {cluster.name} from authentication mode {old} to {new}."
    if steps < 0:
        fix = fixes.setting("keep the mode that it has", cluster.address, authentication_mode=old)
        yield Finding(NAME, Severity.ERROR, cluster.address, refused, ("the mode only moves towards API",), fix)
    elif steps > 1:
        advice = "apply this first, and make an access entry for each mapping in aws-auth"
        fix = fixes.setting(advice, cluster.address, authentication_mode=_MODES[1])
        yield Finding(NAME, Severity.ERROR, cluster.address, refused, ("the mode moves one step at a time",), fix)
    elif new == "API":
        yield Finding(
            NAME,
            Severity.WARNING,
            cluster.address,
            f"Cluster {cluster.name} will stop reading aws-auth, and that cannot be undone.",
            ("people and nodes that only aws-auth maps lose their access",),
            fixes.setting(
                "until each mapping in aws-auth has an access entry, keep both",
                cluster.address,
                authentication_mode=old,
            ),
        )


RULE = Rule(
    NAME,
    "The plan turns aws-auth off, or changes the authentication mode in a way that EKS refuses.",
    "The authentication mode can go only from CONFIG_MAP to API_AND_CONFIG_MAP to API, one step at a time and never "
    "back. Any other change is an error. The last step is a warning, because it locks out everyone who is mapped only "
    "in the aws-auth ConfigMap and has no access entry.",
    check,
    concern=Concern.CLUSTER,
)
