"""A group's user data: what EC2 and EKS take, and what nodeadm, Bottlerocket and the kubelet make of it."""

from collections.abc import Iterator

from eksready.analysis.acceptance.images import CUSTOM, TEMPLATE, ami_type
from eksready.analysis.acceptance.labels import KUBELET
from eksready.analysis.acceptance.table import GUIDE, Fault, Neighbours, Stage, alone, among, known, surely
from eksready.analysis.acceptance.templates import GROUPS
from eksready.analysis.versions import minor
from eksready.catalogue.kubelet import is_refused_by_kubelet
from eksready.model.boot import Boot, Form
from eksready.model.findings import Severity
from eksready.model.requests import Kind, Request, Template
from eksready.model.scheduling import EFFECTS
from eksready.model.unknown import known_or

_PAGE = f"{GUIDE}, launch-templates"
_NODEADM = "awslabs/amazon-eks-ami, nodeadm"
_MOST_BYTES = 16 * 1024
_CLUSTER_KEYS = ("name", "apiServerEndpoint", "certificateAuthority", "cidr")
_REMOVED_FLAGS = {
    **dict.fromkeys(("--network-plugin", "--cni-bin-dir", "--cni-conf-dir", "--dynamic-config-dir"), 24),
    "--container-runtime": 27,
    "--keep-terminated-pod-volumes": 31,
    "--pod-infra-container-image": 35,
}
_AS_MIME = (
    "put each script in a part of a multipart/mixed document, as cloudinit_config does with gzip = false, and start "
    "every header and boundary in the first column"
)


def _boot(group: Request) -> Boot:
    """Empty where it is not shown."""
    return known_or(group.template.boot, Boot()) if isinstance(group.template, Template) else Boot()


def _image(group: Request) -> str:
    return known_or(ami_type(group), "") if group.kind is Kind.NODE_GROUP else CUSTOM


@alone(GROUPS, "User data is base64, of at most 16 KiB.", "EC2 API reference, RequestLaunchTemplateData", TEMPLATE)
def ec2_takes_it(group: Request) -> Iterator[Fault]:
    boot = _boot(group)
    if boot.form is Form.NOT_BASE64:
        yield Fault(f"its template's user data is {boot.form}", "wrap it in base64encode()")
    elif boot.size > _MOST_BYTES:
        yield Fault(f"its template's user data has {boot.size} bytes, and {_MOST_BYTES} fit", "move some into an AMI")


@alone(
    Kind.NODE_GROUP,
    "User data that EKS merges with its own is MIME multipart, or TOML for Bottlerocket.",
    _PAGE,
    TEMPLATE,
)
def eks_can_merge_it(group: Request) -> Iterator[Fault]:
    image = _image(group)
    if not isinstance(group.template, Template) or not image.startswith(("AL2", "BOTTLEROCKET")):
        return
    form, is_linux = known(group.template.boot).form, image.startswith("AL2")
    if form not in (Form.EMPTY, Form.NOT_BASE64, Form.MIME if is_linux else Form.TOML):
        wanted = "MIME multipart" if is_linux else "valid TOML"
        text = f"the user data of {group.template.address} is {form}, and for {image} it has to be {wanted}"
        yield Fault(text, _AS_MIME if is_linux else "write Bottlerocket's settings, such as [settings.kubernetes]")


@alone(
    Kind.NODE_GROUP,
    "AL2023 has no bootstrap.sh, and only AL2023 reads a NodeConfig.",
    f"{GUIDE}, al2023; {_NODEADM}",
    TEMPLATE,
    stage=Stage.NODE,
)
def script_suits_the_image(group: Request) -> Iterator[Fault]:
    boot, image = _boot(group), _image(group)
    # EKS's own NodeConfig still joins the node, so only what the user meant to set is lost.
    if boot.runs_bootstrap and image.startswith("AL2023"):
        text = "its user data runs /etc/eks/bootstrap.sh, which on AL2023 only fails, so its settings are lost"
        yield Fault(text, "write them as a NodeConfig, in a part of type application/node.eks.aws", Severity.WARNING)
    elif boot.has_node_config and image.startswith("AL2_"):
        text = "its user data has a NodeConfig, which Amazon Linux 2 does not read"
        yield Fault(text, "use an AL2023 ami_type", Severity.WARNING)


@alone(
    GROUPS,
    "A NodeConfig is valid. With an image of your own, it has the cluster's name, endpoint, certificate and range.",
    f"{_PAGE}; {_NODEADM}",
    TEMPLATE,
    stage=Stage.NODE,
)
def node_config_is_whole(group: Request) -> Iterator[Fault]:
    boot, image = _boot(group), _image(group)
    if boot.node_config_fault and image.startswith(("AL2023", CUSTOM)):
        yield Fault(f"the NodeConfig in its user data {boot.node_config_fault}", "correct it", surely(image != CUSTOM))
    lacking = [] if boot.cluster_keys is None else [each for each in _CLUSTER_KEYS if each not in boot.cluster_keys]
    if image == CUSTOM and lacking:
        # An image may bring a NodeConfig of its own.
        text = f"EKS adds nothing to the user data of your own image, and its NodeConfig lacks {', '.join(lacking)}"
        yield Fault(text, "give spec.cluster those, from the cluster's attributes", Severity.WARNING)


@alone(GROUPS, "User data gives the kubelet only labels that it may set.", KUBELET, TEMPLATE, stage=Stage.NODE)
def script_labels(group: Request) -> Iterator[Fault]:
    boot = _boot(group)
    for key in filter(is_refused_by_kubelet, boot.labels):
        text = f"its user data sets {'a label that' if boot.secret else f'the label {key}, which'} is reserved"
        yield Fault(f"{text}, so the kubelet exits", "use a prefix of your own, or node.kubernetes.io/", _of(group))


@alone(
    GROUPS,
    "User data spells a taint's effect as Kubernetes does, and gives each taint once.",
    "awsdocs/amazon-eks-user-guide#618",
    TEMPLATE,
    stage=Stage.NODE,
)
def script_taints(group: Request) -> Iterator[Fault]:
    taints = _boot(group).taints
    if len(set(taints)) < len(taints):
        yield Fault("two taints in its user data have the same key and effect", "keep one of them", Severity.WARNING)
    if any(effect not in EFFECTS.values() for _, effect in taints):
        advice = f"end each taint with a colon and one of {', '.join(EFFECTS.values())}"
        yield Fault("its user data has a taint whose effect the kubelet does not know", advice, _of(group))


@among(
    GROUPS,
    "User data gives the kubelet no flag that its version has dropped.",
    f"{GUIDE}, kubernetes-versions-standard; public error reports",
    TEMPLATE,
    "version",
    stage=Stage.NODE,
)
def flags_exist(group: Request, others: Neighbours) -> Iterator[Fault]:
    is_own = _image(group) == CUSTOM
    version = (None if is_own else minor(group["version"].text())) or others.version or 0
    for flag in sorted(_boot(group).kubelet_flags & _REMOVED_FLAGS.keys()):
        if version >= _REMOVED_FLAGS[flag]:
            # An image of one's own may have an older kubelet.
            text = f"its user data gives the kubelet {flag}, which went in Kubernetes 1.{_REMOVED_FLAGS[flag]}"
            yield Fault(text, "remove the flag", Severity.WARNING if is_own else _of(group))


def _of(group: Request) -> Severity:
    """On EKS's own image, what a script passes to bootstrap.sh may never reach the kubelet."""
    return surely(_image(group) == CUSTOM or _boot(group).has_node_config or _boot(group).form is Form.TOML)


@alone(
    Kind.NODE_GROUP,
    "The instance metadata service is on, since nodes learn from it who they are.",
    _NODEADM,
    TEMPLATE,
    stage=Stage.NODE,
)
def metadata_is_on(group: Request) -> Iterator[Fault]:
    template = group.template
    if isinstance(template, Template) and template.values.at("metadata_options.http_endpoint").raw == "disabled":
        advice = 'set http_endpoint = "enabled". A hop limit of 1 keeps pods away from it'
        yield Fault(f"{template.address} turns the instance metadata service off", advice)
