"""Which of EKS's images suits a group's instances."""

from collections.abc import Sequence
from dataclasses import dataclass

from eksready.catalogue import eks_api, instances
from eksready_cdktf import arguments, terraform

_SYSTEMS = ("AL2023_", "BOTTLEROCKET_")


@dataclass(frozen=True)
class Image:
    ami_type: str

    @classmethod
    def checked(cls, owner: str, types: Sequence[str], os: str | None, ami_type: str | None) -> "Image":
        bottlerocket = _is_bottlerocket(owner, os)
        suited = {cls(_suited(each, bottlerocket)) for each in types if not terraform.has_tokens(each)}
        if ami_type is None:
            if len(suited) > 1:
                raise ValueError(f"{owner}: instance_types {types} need different images. Put them in separate groups.")
            return suited.pop() if suited else cls(_suited("m6i.large", bottlerocket))
        supported = [each for each in eks_api.choices("AMITypes") if each.startswith(_SYSTEMS)]
        image = cls(arguments.one_of(f"{owner}: ami_type", ami_type, supported))
        if os and image.bottlerocket != bottlerocket:
            raise ValueError(f"{owner}: os is {os!r} and ami_type is {ami_type!r}. Keep one of them.")
        return image

    @classmethod
    def for_kind(cls, owner: str, kind: str, architecture: str, os: str | None) -> "Image":
        """For an instance type, a family or a category."""
        return cls(_suited(kind, _is_bottlerocket(owner, os), architecture))

    @property
    def bottlerocket(self) -> bool:
        return self.ami_type.startswith("BOTTLEROCKET")

    @property
    def architecture(self) -> str:
        return "arm64" if "ARM_64" in self.ami_type else "x86_64"

    def parameter(self, version: str) -> str:
        """The public SSM parameter that holds the ID of the newest release."""
        variants = self.ami_type.lower().partition("_64")[2].replace("_", "-")
        if self.bottlerocket:
            return f"/aws/service/bottlerocket/aws-k8s-{version}{variants}/{self.architecture}/latest/image_id"
        folder = f"{version}/amazon-linux-2023/{self.architecture}/{variants[1:]}"
        return f"/aws/service/eks/optimized-ami/{folder}/recommended/image_id"


def _is_bottlerocket(owner: str, os: str | None) -> bool:
    return arguments.one_of(f"{owner}: os", os or "al2023", ("al2023", "bottlerocket")) == "bottlerocket"


def _suited(instance_type: str, bottlerocket: bool, architecture: str = "") -> str:
    cpu = "ARM_64" if (architecture or instances.describe(instance_type).architecture) == "arm64" else "x86_64"
    nvidia = instance_type.startswith(("p", "g")) and not instance_type.startswith("g4ad")
    if bottlerocket:
        return f"BOTTLEROCKET_{cpu}{'_NVIDIA' if nvidia else ''}"
    neuron = instance_type.startswith(("inf", "trn"))
    return f"AL2023_{cpu}_{'NVIDIA' if nvidia else 'NEURON' if neuron else 'STANDARD'}"
