"""The labels that a kubelet may give its own node. With any other in `--node-labels`, it exits at the start."""

from collections.abc import Iterable

_RESERVED = (".kubernetes.io", ".k8s.io")
_OPEN = (".kubelet.kubernetes.io", ".node.kubernetes.io")
_ALLOWED = {
    "kubernetes.io": ("arch", "hostname", "os"),
    "beta.kubernetes.io": ("arch", "instance-type", "os"),
    "failure-domain.beta.kubernetes.io": ("region", "zone"),
    "topology.kubernetes.io": ("region", "zone"),
}


def are_allowed(keys: Iterable[str]) -> bool:
    """Whether a kubelet starts with these labels."""
    return all(
        not f".{domain}".endswith(_RESERVED) or f".{domain}".endswith(_OPEN) or name in _ALLOWED.get(domain, ())
        for domain, _, name in (key.rpartition("/") for key in keys)
    )
