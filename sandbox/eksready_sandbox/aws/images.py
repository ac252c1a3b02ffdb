"""EKS-optimized AMIs and their public SSM parameters, which moto lacks."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from eksready_sandbox.eks.versions import KUBERNETES_VERSIONS, release_version

BOTTLEROCKET_RELEASE = "1.52.0-b7ac6e1a"
_ARCHITECTURES = ("x86_64", "arm64")
_VARIANTS = ("standard", "nvidia", "neuron", "bottlerocket", "bottlerocket-nvidia", "bottlerocket-fips")


@dataclass(frozen=True)
class Image:
    """An AMI."""

    version: str
    architecture: str = "x86_64"
    variant: str = "standard"

    @property
    def id(self) -> str:
        return "ami-" + hashlib.sha256(f"{self.version}/{self.architecture}/{self.variant}".encode()).hexdigest()[:17]

    @property
    def is_bottlerocket(self) -> bool:
        return self.variant.startswith("bottlerocket")

    @property
    def name(self) -> str:
        if self.is_bottlerocket:
            architecture = self.architecture.replace("arm64", "aarch64")
            return f"bottlerocket-{self._flavour}-{architecture}-v{BOTTLEROCKET_RELEASE}"
        date = release_version(self.version)[-8:]
        return f"amazon-eks-node-al2023-{self.architecture}-{self.variant}-{self.version}-v{date}"

    @property
    def parameters(self) -> dict[str, str]:
        """Its public SSM parameters."""
        if self.is_bottlerocket:
            folder = f"/aws/service/bottlerocket/{self._flavour}/{self.architecture}/latest"
            return {f"{folder}/image_id": self.id, f"{folder}/image_version": BOTTLEROCKET_RELEASE}
        kind = f"amazon-linux-2023/{self.architecture}/{self.variant}"
        folder = f"/aws/service/eks/optimized-ami/{self.version}/{kind}/recommended"
        return {f"{folder}/image_id": self.id, f"{folder}/release_version": release_version(self.version)}

    @property
    def _flavour(self) -> str:
        return f"aws-k8s-{self.version}{self.variant.removeprefix('bottlerocket')}"


IMAGES = {
    image.id: image
    for image in (Image(v, a, kind) for v in KUBERNETES_VERSIONS for a in _ARCHITECTURES for kind in _VARIANTS)
    if (image.architecture, image.variant) != ("arm64", "neuron")
}


def moto_images() -> list[dict[str, Any]]:
    """The AMIs in the form of moto's MOTO_AMIS_PATH file. They replace its own thousand, which are slow to load."""
    return [
        {
            "ami_id": image.id,
            "name": image.name,
            "description": f"EKS-optimized Kubernetes node (k8s: {image.version})",
            "owner_id": "602401143452",
            "public": True,
            "architecture": image.architecture,
            "virtualization_type": "hvm",
            "state": "available",
            "root_device_type": "ebs",
            "root_device_name": "/dev/xvda",
        }
        for image in IMAGES.values()
    ]


def public_parameters() -> Iterator[tuple[str, str]]:
    """The name and value of each SSM parameter."""
    for image in IMAGES.values():
        yield from image.parameters.items()
