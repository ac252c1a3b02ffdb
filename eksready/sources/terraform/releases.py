"""Software that a plan installs in a cluster by other means than an EKS add-on."""

from eksready.model.installations import Installation, InstallationSpec
from eksready.model.unknown import Unknown
from eksready.sources.terraform.resources import Resources

_NAMED_BY = {
    "helm_release": ("chart", "name"),
    "kubectl_manifest": ("api_version", "namespace", "name"),
    "kubernetes_manifest": ("manifest",),
}
_WORDS = {
    "karpenter": "karpenter",
    "cert-manager": "cert-manager",
    "cilium": "cilium",
    "calico": "calico",
    "tigera": "calico",
    "vpc-cni": "vpc-cni",
    "pod-identity-agent": "eks-pod-identity-agent",
    "aws-ebs-csi-driver": "aws-ebs-csi-driver",
    "aws-efs-csi-driver": "aws-efs-csi-driver",
    "mountpoint-s3": "aws-mountpoint-s3-csi-driver",
}


def installed(resources: Resources) -> set[str]:
    found = set()
    for kind, names in _NAMED_BY.items():
        for each in resources.staying(kind):
            text = " ".join(each.identifier(name) or str(each[name]["apiVersion"].raw) for name in names)
            found |= {software for word, software in _WORDS.items() if word in text}
    return found


def installation(software: str) -> Installation:
    unread = Unknown("what Helm or a manifest installs is not read")
    return Installation(software, software, InstallationSpec(version=unread, configuration=unread, identity=unread))
