"""Names and tags."""

import re
from collections.abc import Iterator

from eksready.analysis.acceptance.table import API, GUIDE, MEASURED, Fault, Neighbours, alone, among, surely
from eksready.catalogue import eks_api
from eksready.model.requests import Kind, Request
from eksready.model.unknown import known_or
from eksready.model.values import mapping

_NAMES = {
    Kind.CLUSTER: "name",
    Kind.NODE_GROUP: "node_group_name",
    Kind.FARGATE_PROFILE: "fargate_profile_name",
}
_TAGGED = (*_NAMES, Kind.ADDON, Kind.ACCESS_ENTRY, Kind.POD_IDENTITY, Kind.IDENTITY_PROVIDER)
_LONGEST_GROUP_NAME = 63


def _name(request: Request) -> str:
    return known_or(request[_NAMES[request.kind]].text(), "")


@alone(
    (Kind.CLUSTER, Kind.NODE_GROUP, Kind.FARGATE_PROFILE),
    "Its name has letters, digits, `-` and `_`, and starts with a letter or a digit.",
    f"{API}, CreateCluster; {MEASURED}",
)
def name_is_valid(request: Request) -> Iterator[Fault]:
    name = _name(request) or known_or(request["node_group_name_prefix"].text(), "")
    longest = _LONGEST_GROUP_NAME if request.kind is Kind.NODE_GROUP else eks_api.most("ClusterName")
    if name and not (re.fullmatch(r"[^\W_][\w-]*", name) and len(name) <= longest):
        advice = f"write up to {longest} letters, digits, - and _, starting with a letter or a digit"
        yield Fault(f"{name} cannot be its name", advice)


@alone(Kind.FARGATE_PROFILE, "Its name does not start with `eks-`.", "pulumi/pulumi-eks#426")
def name_is_not_reserved(profile: Request) -> Iterator[Fault]:
    if _name(profile).startswith("eks-"):
        yield Fault("AWS reserves the names that start with eks-", "choose another name")


@among(
    (Kind.NODE_GROUP, Kind.FARGATE_PROFILE),
    "No other of its kind in the cluster has its name.",
    f"{API}, CreateNodegroup",
)
def name_is_free(request: Request, others: Neighbours) -> Iterator[Fault]:
    if twin := others.twin(request, _name):
        yield Fault(f"{twin.address} is also named {_name(request)}", "give each its own name")


@alone(
    (*_TAGGED[1:], Kind.ACCESS_POLICY),
    "It waits for its cluster, and names it by its name.",
    f"{API}, ResourceNotFoundException",
)
def cluster_comes_first(request: Request) -> Iterator[Fault]:
    advice = "take cluster_name from the name of the aws_eks_cluster"
    if request.races_its_cluster:
        yield Fault("it does not wait for its cluster, which does not exist yet", advice)
    elif known_or(request["cluster_name"].text(), "").startswith("arn:"):
        yield Fault("its cluster_name is an ARN", advice)


@alone(
    _TAGGED,
    "It has at most 50 tags, with keys of 128 characters and values of 256, and none starts with `aws:`.",
    f"{API}, TagResource; {GUIDE}, eks-using-tags",
    "tags",
    "tags_all",
)
def tags_are_valid(request: Request) -> Iterator[Fault]:
    tags = mapping(request["tags"].raw) | mapping(request["tags_all"].raw)
    # The provider copies sensitive tags to tags_all without their mark.
    if not tags or request["tags"].is_sensitive or request["tags_all"].is_sensitive:
        return
    own = {key: str(value or "") for key, value in tags.items() if not key.lower().startswith("aws:")}
    if len(own) > (most := eks_api.most("TagMap")):
        yield Fault(f"it has {len(own)} tags, with the provider's default_tags, and {most} is the most", "remove some")
    longest_key, longest_value = eks_api.most("TagKey"), eks_api.most("TagValue")
    for key, value in own.items():
        # In a stack that has not been planned, a text may be an expression.
        if (not 0 < len(key) <= longest_key or len(value) > longest_value) and "${" not in key + value:
            advice = f"write a key of 1 to {longest_key} characters, and a value of up to {longest_value}"
            yield Fault(f"the tag {key[:longest_key]} is too long, or has no key", advice)
    for key in (each for each in tags if each not in own):
        # The provider leaves out those in small letters, and then plans them for ever.
        yield Fault(f"the tag {key} has AWS's own prefix", "rename it", surely(not key.startswith("aws:")))
