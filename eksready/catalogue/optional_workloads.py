"""The catalogued workloads that a healthy add-on can be without."""

from eksready.model.configuration import Path

SWITCHES: dict[str, Path] = {
    "ebs-csi-node": ("node", "enableLinux"),
    "fluent-bit": ("containerLogs", "enabled"),
    "cert-manager-cainjector": ("cainjector", "enabled"),
}
"""By workload, the key of the add-on's configuration that leaves it out when it is false."""

NOT_ALWAYS_THERE = frozenset({"cloudwatch-agent", "dcgm-server"})
"""An operator makes the first, under a name and a kind that the user may choose. Only some builds have the second."""
