"""The custom resources. Their definitions have no schema, so any field is kept and none is checked."""

from eksready_sandbox.json_types import Json, dig

API_VERSION = "karpenter.sh/v1"
POOLS = f"/apis/{API_VERSION}/nodepools"
CLAIMS = f"/apis/{API_VERSION}/nodeclaims"
POOL_LABEL = "karpenter.sh/nodepool"
AUTO_GROUP, KARPENTER_GROUP = "eks.amazonaws.com", "karpenter.k8s.aws"
CLASS_LABEL = f"{KARPENTER_GROUP}/ec2nodeclass"
AUTO_CLASSES = f"/apis/{AUTO_GROUP}/v1/nodeclasses"
KARPENTER_CLASSES = f"/apis/{KARPENTER_GROUP}/v1/ec2nodeclasses"


def definitions(*, auto: bool) -> list[Json]:
    """The CustomResourceDefinitions of Auto Mode, or of Karpenter."""
    node_class = (
        (AUTO_GROUP, "NodeClass", "nodeclasses") if auto else (KARPENTER_GROUP, "EC2NodeClass", "ec2nodeclasses")
    )
    kinds = [("karpenter.sh", "NodePool", "nodepools"), ("karpenter.sh", "NodeClaim", "nodeclaims"), node_class]
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
    }
    return [
        {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{plural}.{group}"},
            "spec": {
                "group": group,
                "scope": "Cluster",
                "names": {"kind": kind, "plural": plural},
                "versions": [version],
            },
        }
        for group, kind, plural in kinds
    ]


def is_auto(claim: Json) -> bool:
    """Whether Auto Mode, and not Karpenter, answers for a NodeClaim or a NodePool's template."""
    return bool(dig(claim, "spec", "nodeClassRef", "group") == AUTO_GROUP)


def class_name(claim: Json) -> str | None:
    """The node class of a NodeClaim or a NodePool's template."""
    name: str | None = dig(claim, "spec", "nodeClassRef", "name")
    return name


def owner_reference(pool: Json) -> Json:
    """What ties a NodeClaim to its NodePool."""
    named = {key: pool["metadata"][key] for key in ("name", "uid")}
    return {"apiVersion": API_VERSION, "kind": "NodePool", "blockOwnerDeletion": True, **named}


def new_claim(pool: Json, requirements: list[Json]) -> Json:
    """A NodeClaim from a pool's template, narrowed by further requirements."""
    name, template = pool["metadata"]["name"], dig(pool, "spec", "template", default={})
    spec = template.get("spec", {})
    return {
        "apiVersion": API_VERSION,
        "kind": "NodeClaim",
        "metadata": {
            "generateName": f"{name}-",
            "labels": {**dig(template, "metadata", "labels", default={}), POOL_LABEL: name},
            "ownerReferences": [owner_reference(pool)],
        },
        "spec": spec | {"requirements": [*spec.get("requirements", []), *requirements]},
    }
