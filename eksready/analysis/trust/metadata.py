"""Can a pod without a role of its own get its node's from the instance metadata service?"""

from eksready.analysis.answers import Answer, Barrier
from eksready.analysis.commands import aws, runnable
from eksready.catalogue import traits_of
from eksready.model.compute import Launcher, NodeGroup
from eksready.model.configuration import at_any_depth
from eksready.model.installations import Installation
from eksready.model.unknown import Unknown, known_or

_EFFECT = "which keeps {} from pods that are off the host network"
_FIX = "raise the hop limit to 2"


def reaches(installation: Installation, group: NodeGroup, region: str, what: str = "the node's role") -> Answer:
    """A pod's network is one hop further from the service than the node's, and only IMDSv2's token counts hops."""
    values = known_or(installation.spec.configuration, {})
    if traits_of(installation).host_network or any(at_any_depth(values, "hostNetwork")):
        return True
    metadata, effect = group.spec.metadata, _EFFECT.format(what)
    if metadata is None:
        return _by_default(group, effect)
    if metadata.requires_tokens is False or known_or(metadata.hop_limit, 0) > 1:
        return True
    if isinstance(metadata.hop_limit, Unknown):
        return metadata.hop_limit
    cause = f"{metadata.owner} has a metadata hop limit of 1, {effect}"
    doubt = "its image may allow IMDSv1" if isinstance(metadata.requires_tokens, Unknown) else ""
    advice = f"{_FIX} in the launch template of group {group.name}"
    if group.kind is not Launcher.GROUP:
        return Barrier(cause, f"{_FIX} in metadataOptions of {metadata.owner}, which replaces its nodes", doubt)
    if not metadata.instance:
        return Barrier(cause, advice, doubt)
    words = ("ec2", "modify-instance-metadata-options", "--instance-id", metadata.instance)
    command = aws(region, *words, "--http-put-response-hop-limit", "2")
    in_code = "metadata_options of the aws_launch_template"
    return Barrier(cause, runnable(f"{advice}, and on each instance that it has now", in_code, command), doubt)


def _by_default(group: NodeGroup, effect: str) -> Answer:
    if group.spec.has_template:
        return Unknown(f"the metadata hop limit of node group {group.name} was not read")
    # EKS's default image is AL2023, and a plan shows a type that is left out as unknown.
    if not (known_or(group.spec.ami_type, "") or "AL2023").startswith("AL2023"):
        return True
    cause = f"without a launch template, AL2023 nodes such as those of {group.name} have a hop limit of 1, {effect}"
    return Barrier(cause, f"{_FIX} with a launch template for the group", "the EKS user guide also gives 2 for that")
