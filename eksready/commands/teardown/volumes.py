"""The EBS volumes that hold a cluster's data. They are listed, and never deleted."""

from collections.abc import Iterator

from eksready.clients.kubernetes import KubernetesError
from eksready.commands.teardown import ownership
from eksready.commands.teardown.inventory import Inventory
from eksready.commands.teardown.ownership import Resource
from eksready.commands.teardown.removal import Kept, Unchecked
from eksready.commands.teardown.target import Target
from eksready.model.manifests import Json

_DRIVERS = ("ebs.csi.aws.com", "ebs.csi.eks.amazonaws.com")


def find(target: Target, *, ask_kubernetes: bool) -> Iterator[Kept | Unchecked]:
    """Those with the cluster's tag, and those that a PersistentVolume names, which need have none."""
    claims: dict[str, str] = {}
    try:
        if ask_kubernetes:
            claims = {key: x for key, x in target.connection.kubernetes.read("PersistentVolume", _claim) if key}
    except KubernetesError as error:
        if error.status != 403:
            raise
        yield Unchecked("PersistentVolumes", str(error))
    inventory = Inventory(target)
    found = {x["VolumeId"]: x for x in inventory.tagged_volumes() if not _goes_with_its_node(x)}
    found |= {x["VolumeId"]: x for x in inventory.volumes_by_id(sorted(claims.keys() - found.keys()))}
    for identifier, each in found.items():
        claim = claims.get(identifier) or _claim_in_tags(each)
        if identifier in target.spared:
            fate = "which is left to Terraform"
        elif _goes_with_its_node(each):
            fate = "which EC2 deletes with its instance"
        else:
            fate = "which eksready never deletes"
        reason = f"{each['Size']} GiB of data{f' for the claim {claim}' if claim else ''}, {fate}"
        yield Kept(f"volume {identifier}", reason, blocks=False)


def _claim(volume: Json) -> tuple[str, str]:
    """The id of a PersistentVolume's EBS volume, and its claim. Either may be empty."""
    spec = volume.get("spec") or {}
    csi, claim = spec.get("csi") or {}, spec.get("claimRef") or {}
    built_in = (spec.get("awsElasticBlockStore") or {}).get("volumeID", "")  # Such as aws://us-east-1a/vol-0123.
    handle = csi.get("volumeHandle", "") if csi.get("driver") in _DRIVERS else built_in
    return handle.rpartition("/")[2], "/".join(filter(None, (claim.get("namespace"), claim.get("name"))))


def _claim_in_tags(volume: Resource) -> str:
    tags = ownership.tags_of(volume)
    return "/".join(filter(None, (tags.get(f"kubernetes.io/created-for/pvc/{x}") for x in ("namespace", "name"))))


def _goes_with_its_node(volume: Resource) -> bool:
    return any(each.get("DeleteOnTermination") for each in volume.get("Attachments") or ())
