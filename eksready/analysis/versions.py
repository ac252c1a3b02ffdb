"""Kubernetes versions."""

import re

from eksready.model.unknown import Maybe, Unknown

MOST_SKEW = 3
"""How many minor versions the kubelet and kube-proxy may trail the control plane."""

_VERSION = re.compile(r"v?1\.([0-9]{1,3})(?![0-9])")


def minor(version: Maybe[str]) -> int | None:
    """34 for ``1.34`` and for ``v1.34.0-eksbuild.2``."""
    match = None if isinstance(version, Unknown) else _VERSION.match(version)
    return int(match[1]) if match else None
