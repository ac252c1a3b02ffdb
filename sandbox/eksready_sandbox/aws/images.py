"""EKS-optimized AMIs and their public SSM parameters, which moto lacks."""

import hashlib
from collections.abc import Iterator
from typing import Any

from eksready_sandbox.eks.versions import KUBERNETES_VERSIONS, release_version

_FLAVOURS = (
    ("x86_64", "standard"),
    ("x86_64", "nvidia"),
    ("x86_64", "neuron"),
    ("arm64", "standard"),
    ("arm64", "nvidia"),
)


def image_id(version: str, architecture: str = "x86_64", variant: str = "standard") -> str:
    """The AMI for a Kubernetes version."""
    return "ami-" + hashlib.sha256(f"{version}/{architecture}/{variant}".encode()).hexdigest()[:17]


def version_of(image: str) -> str | None:
    """The Kubernetes version of one of these AMIs."""
    return next((v for v in KUBERNETES_VERSIONS for flavour in _FLAVOURS if image_id(v, *flavour) == image), None)


def moto_images() -> list[dict[str, Any]]:
    """The AMIs in the form of moto's MOTO_AMIS_PATH file. They replace its own thousand, which are slow to load."""
    return [
        {
            "ami_id": image_id(version, architecture, variant),
            "name": f"amazon-eks-node-al2023-{architecture}-{variant}-{version}-v{release_version(version)[-8:]}",
            "description": f"EKS-optimized Kubernetes node based on Amazon Linux 2023 (k8s: {version})",
            "owner_id": "602401143452",
            "public": True,
            "architecture": architecture,
            "virtualization_type": "hvm",
            "state": "available",
            "root_device_type": "ebs",
            "root_device_name": "/dev/xvda",
        }
        for version in KUBERNETES_VERSIONS
        for architecture, variant in _FLAVOURS
    ]


def public_parameters() -> Iterator[tuple[str, str]]:
    """The name and value of each SSM parameter."""
    for version in KUBERNETES_VERSIONS:
        for architecture, variant in _FLAVOURS:
            folder = f"/aws/service/eks/optimized-ami/{version}/amazon-linux-2023/{architecture}/{variant}/recommended"
            yield f"{folder}/image_id", image_id(version, architecture, variant)
            yield f"{folder}/release_version", release_version(version)
