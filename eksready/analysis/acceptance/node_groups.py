"""A managed node group's sizes, versions and remote access."""

import re
from collections.abc import Iterator

from eksready.analysis.acceptance.images import CUSTOM, ami_type, has_own_image
from eksready.analysis.acceptance.table import API, MEASURED, Fault, Neighbours, alone, among, known, surely
from eksready.analysis.versions import MOST_SKEW, minor
from eksready.catalogue import eks_api
from eksready.model.findings import Severity
from eksready.model.fixes import AddBlock, Block, SetArguments
from eksready.model.requests import Kind, Request, Step
from eksready.model.unknown import known_or
from eksready.model.values import sequence

_CREATE = f"{API}, CreateNodegroup"
_MOST_TYPES, _MOST_GROUPS, _MOST_NODES = 20, 30, 450
_DATED = r"-20[0-9.]{6,}\Z"


@alone(
    Kind.NODE_GROUP,
    "min_size is at most desired_size, which is at most max_size, which is at least 1.",
    f"{_CREATE}; {MEASURED}",
    "scaling_config",
)
def sizes_in_order(group: Request) -> Iterator[Fault]:
    sizes = group["scaling_config"]
    least, wanted, most = (known_or(sizes[name].number(-1), -1) for name in ("min_size", "desired_size", "max_size"))
    is_kept = group.step is Step.UPDATE and not group.sends("scaling_config.desired_size")
    how = ". If Terraform ignores desired_size, scale the group first with `aws eks update-nodegroup-config`" * is_kept
    if 0 <= most < max(least, eks_api.least("Capacity")):
        floor = f", below its min_size of {least}" * (most < least)
        yield Fault(f"max_size is {most}{floor}", f"make it at least {max(least, wanted, 1)}")
    elif 0 <= wanted < least:
        code = () if is_kept else (AddBlock(Block("scaling_config", {"desired_size": least}), group.address),)
        yield Fault(f"min_size is {least}, above its desired_size of {wanted}", f"raise desired_size{how}", code=code)
    elif 0 <= most < wanted:
        yield Fault(f"max_size is {most}, below its desired_size of {wanted}", f"make it at least {wanted}{how}")


@alone(
    Kind.NODE_GROUP,
    "max_unavailable is at most max_size, and is not given with a percentage.",
    "hashicorp/terraform-provider-aws#26535",
    "update_config",
)
def pace_fits(group: Request) -> Iterator[Fault]:
    pace, most = group["update_config"], known_or(group["scaling_config.max_size"].number(0), 0)
    if pace["max_unavailable"].raw and pace["max_unavailable_percentage"].raw:
        yield Fault("it has max_unavailable both as a number and as a percentage", "keep one of them")
    elif 0 < most < (count := known_or(pace["max_unavailable"].number(0), 0)):
        yield Fault(f"max_unavailable is {count}, above its max_size of {most}", f"make it at most {most}")


@alone(Kind.NODE_GROUP, "It has at most 20 instance types.", _CREATE)
def few_types(group: Request) -> Iterator[Fault]:
    if (count := len(sequence(group["instance_types"].raw))) > _MOST_TYPES:
        yield Fault(f"it has {count} instance types, and {_MOST_TYPES} is the most", "split them between groups")


@among(
    Kind.NODE_GROUP,
    "A new group has the cluster's version. The API says so; a group up to three behind has been seen accepted.",
    f"{_CREATE}; {MEASURED}",
    only_new=True,
)
def version_is_the_clusters(group: Request, others: Neighbours) -> Iterator[Fault]:
    # One that is ahead of the cluster is upgrade-out-of-order's.
    wanted, own = others.version, minor(group["version"].text())
    if wanted and own and own < wanted and group.step is Step.CREATE and not has_own_image(group):
        yield Fault(
            f"its version is 1.{own}, and the cluster's is 1.{wanted}",
            "use the cluster's version",
            surely(wanted - own > MOST_SKEW),
            (SetArguments(group.address, {"version": f"1.{wanted}"}),),
        )


@alone(
    Kind.NODE_GROUP,
    "Its version is a minor one, its release is one of its image's, and its template's version is a number.",
    _CREATE,
    "version",
    "release_version",
    "launch_template.version",
)
def versions_are_well_formed(group: Request) -> Iterator[Fault]:
    def sent(path: str) -> str:
        return known_or(group[path].text(), "") if group.gives(path) and group.sends(path) else ""

    version, release, image = sent("version"), sent("release_version"), known_or(ami_type(group), "")
    if version and not re.fullmatch(r"1\.[0-9]{2}", version):
        yield Fault(f"its version is {version}", 'write a minor version in quotes, such as "1.36"')
    if release and image != CUSTOM and not re.fullmatch(r"[0-9]+\.[0-9.]+-[\w.]+", release):
        yield Fault(f"its release_version is {release}", "write a release's full name, such as 1.36.1-20260701")
    elif image.startswith("BOTTLEROCKET") and re.search(_DATED, release):
        yield Fault(f"release_version {release} is not one of Bottlerocket", "write one of its own, or leave it out")
    if not re.fullmatch(r"[0-9]*|\$(Latest|Default)", chosen := sent("launch_template.version")):
        yield Fault(f"the version of its launch template is {chosen}", "write the template's latest_version")


@among(
    Kind.NODE_GROUP,
    "A cluster has 30 groups of 450 nodes, unless its quotas are raised.",
    "AWS's quotas",
    only_new=True,
)
def within_the_quotas(group: Request, others: Neighbours) -> Iterator[Fault]:
    groups, advice = others.of(Kind.NODE_GROUP), "have the quota raised, if it has not been"
    if (most := known_or(group["scaling_config.max_size"].number(0), 0)) > _MOST_NODES:
        yield Fault(f"max_size is {most}, and the default quota is {_MOST_NODES}", advice, Severity.NOTE)
    if len(groups) > _MOST_GROUPS and group is groups[-1]:
        text = f"the cluster has {len(groups)} managed groups, and the default quota is {_MOST_GROUPS}"
        yield Fault(text, advice, Severity.NOTE)


@among(
    Kind.NODE_GROUP,
    "A release of Amazon Linux or Windows is one of the group's Kubernetes version.",
    "eksctl-io/eksctl#7976",
    "release_version",
    "version",
)
def release_fits_version(group: Request, others: Neighbours) -> Iterator[Fault]:
    if not group.gives("release_version") or group["release_version"].is_sensitive or has_own_image(group):
        return
    release = known(group["release_version"].text())
    # Bottlerocket's releases have numbers of their own, with a commit in place of the date.
    image = known_or(ami_type(group), "" if re.search(_DATED, release) else "BOTTLEROCKET")
    if image.startswith("BOTTLEROCKET") or (of_release := minor(release)) is None:
        return
    is_sent, wanted = group.sends("release_version"), minor(group["version"].text())
    if wanted is None and group.omits("version"):
        wanted = others.version
    # An update that names no version may move the group to the cluster's.
    moves = group.step is Step.UPDATE and not group.gives("version") and of_release == others.version
    if wanted and of_release != wanted and not moves:
        text = f"release_version {release} is for Kubernetes 1.{of_release}, and the group's version is 1.{wanted}"
        advice = f"use a release that starts with 1.{wanted}, or leave release_version out for the newest"
        if not is_sent:
            text += ", so the apply after this one asks for that release again"
        yield Fault(text, advice, surely(is_sent and not (group.step is Step.EITHER and group.omits("version"))))


@alone(Kind.NODE_GROUP, "Source groups for remote access come with an SSH key.", "public error reports")
def remote_access_has_a_key(group: Request) -> Iterator[Fault]:
    access = group["remote_access"]
    if access["source_security_group_ids"].is_set and not access["ec2_ssh_key"].is_set:
        yield Fault("remote_access has source groups, and no ec2_ssh_key", "give it a key, or remove the block")
