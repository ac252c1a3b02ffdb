from collections.abc import Iterator

from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.rules.rule import Result, Rule

NAME = "configuration-respelled"


def check(cluster: Cluster) -> Iterator[Result]:
    for addon in cluster.addons:
        if addon.transition.respelled:
            message = f"{addon.name} is updated although its configuration means the same as before."
            evidence = ("only the spacing, the order of keys or the notation of configuration_values differs",)
            fix = "if this shows in every plan, write the values with jsonencode(), which has one spelling"
            yield Finding(NAME, Severity.NOTE, addon.address, message, evidence, fix)


RULE = Rule(
    NAME,
    "The text of configuration_values changes, and its meaning does not.",
    "The provider compares the text of `configuration_values`, and not its meaning. So a change of spacing, key order "
    "or notation updates the add-on, and can do so in every plan. This is a note.",
    check,
)
