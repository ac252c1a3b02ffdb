"""A managed group's image, and the instances and disks that have to fit it."""

from collections.abc import Iterator

from eksready.analysis.acceptance.table import API, GUIDE, Fault, Neighbours, Stage, alone, among, known
from eksready.catalogue import eks_api, instances
from eksready.model.findings import Severity
from eksready.model.fixes import SetArguments
from eksready.model.requests import Kind, Request, Step, Template
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.model.wording import some

CUSTOM = "CUSTOM"
TEMPLATE = "launch_template"

_CREATE = f"{API}, CreateNodegroup"
_DEFAULT_AMI, _DEFAULT_TYPE = "AL2023_x86_64_STANDARD", "t3.medium"
# By the start of an AMI type, the least size in GiB of each device. The first is the one that disk_size sets.
_SNAPSHOTS = {"AL2": {"/dev/xvda": 20}, "BOTTLEROCKET": {"/dev/xvdb": 18, "/dev/xvda": 2}, "WINDOWS": {"/dev/sda1": 50}}


def has_own_image(group: Request) -> bool:
    """Whether it surely has."""
    return isinstance(group.template, Template) and group.template.values["image_id"].is_set


def ami_type(group: Request) -> Maybe[str]:
    """The one that EKS will use, which is CUSTOM for an image of the user's own."""
    if has_own_image(group):
        return CUSTOM
    given = group["ami_type"].text()
    if isinstance(given, Unknown) and isinstance(unsure := group.declared.get("ami_type"), Unknown):
        return unsure
    if given == "" and isinstance(group.template, Unknown):
        return group.template
    return _DEFAULT_AMI if given == "" else given


def instance_types(group: Request) -> Maybe[tuple[str, ...]]:
    if (given := group["instance_types"].strings()) != ():
        return given
    if isinstance(group.template, Unknown):
        return group.template
    name = group.template.values["instance_type"].text() if group.template else ""
    return name if isinstance(name, Unknown) else (name or _DEFAULT_TYPE,)


@alone(
    Kind.NODE_GROUP,
    "Its instance types have the architecture of its image. The defaults are t3.medium and an image for x86-64.",
    f"{_CREATE}; eksctl-io/eksctl#4973",
    TEMPLATE,
    stage=Stage.IMAGE,
)
def one_architecture(group: Request) -> Iterator[Fault]:
    image, types = ami_type(group), known(instance_types(group))
    by_cpu = {x: cpu for x in types if isinstance(cpu := instances.describe(x).architecture, str)}
    if len(set(by_cpu.values())) > 1:
        yield Fault(f"one image cannot boot both ARM and x86-64 types: {some(types)}", "put them in separate groups")
    elif by_cpu and (built_for := instances.image_architecture(known(image))) not in ("", *by_cpu.values()):
        swap = ("x86_64", "ARM_64") if built_for == "amd64" else ("ARM_64", "x86_64")
        other = "AL2_ARM_64" if image == "AL2_x86_64_GPU" else str(image).replace(*swap)
        default = "" if group.gives("ami_type") else ", the default,"
        cpu = "ARM" if built_for == "amd64" else "x86-64"
        text = f"ami_type {image}{default} does not run on {some(types)}, which is {cpu}"
        if other not in eks_api.choices("AMITypes") or not (group.gives("instance_types") or group.template):
            yield Fault(text, f"give it instance_types for {built_for}")
        else:
            code = SetArguments(group.address, {"ami_type": other})
            yield Fault(text, f"use {other}, or instance types for {built_for}", code=(code,))


@alone(
    Kind.NODE_GROUP,
    "Instances with NVIDIA or Neuron accelerators have an image with their drivers.",
    _CREATE,
    stage=Stage.IMAGE,
    only_new=True,
)
def drivers(group: Request) -> Iterator[Fault]:
    image = known_or(ami_type(group), "")
    kinds = {instances.describe(each).accelerator_kind for each in known_or(instance_types(group), ())}
    for kind in sorted(kinds & {"nvidia", "neuron"}) if image.endswith("_STANDARD") else ():
        text = f"{image} has no driver for its {kind.upper()} accelerators, so pods cannot ask for one"
        yield Fault(text, f"use {image.replace('STANDARD', kind.upper())}, unless you install it", Severity.NOTE)


@alone(
    Kind.NODE_GROUP,
    "With an image in the template, it has no version, no release_version and no ami_type but CUSTOM.",
    _CREATE,
    "version",
    "release_version",
)
def own_image_decides(group: Request) -> Iterator[Fault]:
    if not has_own_image(group) and not (group.step is Step.UPDATE and group["ami_type"].text() == CUSTOM):
        return
    names = [name for name in ("version", "release_version") if group.gives(name) and group.sends(name)]
    if group.step is not Step.UPDATE and known_or(group["ami_type"].text(), "") not in ("", CUSTOM):
        names.append("ami_type")
    if names:
        text = f"it has an image_id of its own, and also sets {' and '.join(names)}"
        yield Fault(text, "keep one of them: an image of your own decides the version and the type")


@alone(Kind.NODE_GROUP, "The ami_type CUSTOM comes with an image in the template.", _CREATE, TEMPLATE)
def custom_has_an_image(group: Request) -> Iterator[Fault]:
    if group["ami_type"].text() == CUSTOM and not has_own_image(group) and not isinstance(group.template, Unknown):
        advice = "give it a launch template with an image_id, or choose one of EKS's AMI types for a new group"
        yield Fault("its ami_type is CUSTOM, and no launch template names an image_id", advice)


@alone(Kind.NODE_GROUP, "No disk is smaller than the image's snapshot of it.", "cilium/cilium#43051", TEMPLATE)
def disks_hold_the_image(group: Request) -> Iterator[Fault]:
    image = known_or(ami_type(group), "")
    least = next((sizes for family, sizes in _SNAPSHOTS.items() if image.startswith(family)), {})
    disks = []
    if isinstance(group.template, Template):
        mappings = known_or(group.template.values["block_device_mappings"].blocks(), [])
        disks = [
            (f"the volume_size of {x['device_name'].raw}", x["device_name"].raw, x["ebs"]["volume_size"])
            for x in mappings
        ]
    elif group.template is None and least:
        disks = [("disk_size", next(iter(least)), group["disk_size"])]
    for what, device, size in disks:
        if 0 < (given := known_or(size.number(0), 0)) < least.get(str(device), 0):
            # Only Amazon Linux's size has been seen in EC2's own refusal.
            severity = Severity.ERROR if image.startswith("AL2") else Severity.WARNING
            text = f"{what} is {given} GiB, and the image needs {least[device]}"
            yield Fault(text, f"make it at least {least[device]}", severity)


@among(Kind.NODE_GROUP, "Windows does not run in an IPv6 cluster.", f"{GUIDE}, windows-support")
def windows_has_ipv4(group: Request, others: Neighbours) -> Iterator[Fault]:
    if others.is_ipv6 and known_or(ami_type(group), "").startswith("WINDOWS"):
        yield Fault("it runs Windows, and the cluster's ip_family is ipv6", "put it in an IPv4 cluster")
