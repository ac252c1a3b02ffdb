"""The fields that say where a pod may run, which a pod, a workload and an add-on's configuration all have."""

from eksready.sources.snapshot.shapes import NAME, PUBLIC, Keyed, Leaf, Shape, each

TAINT: Shape = {**each(NAME, "key value"), "effect": PUBLIC}
REQUIREMENT: Shape = {**each(NAME, "key values"), "operator": PUBLIC}
SELECTOR: Shape = {
    "matchLabels": Leaf.SELECTOR,
    "matchExpressions": {"key": Leaf.SELECTOR_KEY, "values": NAME, "operator": PUBLIC},
}
QUANTITIES = Keyed(PUBLIC)
RESOURCES: Shape = each(QUANTITIES, "requests limits")

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PLACEMENT: dict[str, Shape] = {
    "tolerations": {**each(NAME, "key value"), **each(PUBLIC, "operator effect tolerationSeconds")},
    "nodeSelector": Keyed(NAME),
    "affinity": {
        "nodeAffinity": {_REQUIRED: {"nodeSelectorTerms": each(REQUIREMENT, "matchExpressions matchFields")}},
        "podAntiAffinity": {_REQUIRED: {"labelSelector": SELECTOR, "topologyKey": NAME}},
    },
    "topologySpreadConstraints": {
        "labelSelector": SELECTOR,
        "topologyKey": NAME,
        **each(PUBLIC, "maxSkew minDomains whenUnsatisfiable"),
    },
}
