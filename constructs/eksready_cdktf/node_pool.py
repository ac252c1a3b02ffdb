"""A Karpenter node pool, as the two Kubernetes objects that describe it."""

from collections.abc import Mapping, Sequence
from typing import Any

from eksready.model import compute, configuration, pools, scheduling
from eksready.model.unknown import Maybe, Unknown
from eksready_cdktf import arguments, default_version, node_pool_options, terraform
from eksready_cdktf.binding import Construct
from eksready_cdktf.compute import Site
from eksready_cdktf.helm_release import HelmRelease
from eksready_cdktf.images import Image
from eksready_cdktf.node_pool_options import CAPACITY_TYPE, Json, NodePoolOptions, allowed

_ALIAS = r"(al2023|bottlerocket)@(latest|v\d[\w.-]*)"
_FAMILIES = {"al2023": "AL2023", "bottlerocket": "Bottlerocket"}


class NodePool(Construct):
    """A NodePool of Karpenter, and an EC2NodeClass of the same name. Made by ``Karpenter.add_node_pool``.

    ``name`` is its nodes' label ``karpenter.sh/nodepool``. ``release`` is the ``HelmRelease`` that holds both objects.
    """

    release: HelmRelease

    def __init__(
        self, scope: Construct, name: str, *, owner: str, site: Site, profile: str, options: NodePoolOptions
    ) -> None:
        for key in options:
            arguments.one_of(f"{owner}: an option", key, NodePoolOptions.__annotations__)
        own_pool = _own_spec(f"{owner}: node_pool_spec", options.get("node_pool_spec", {}))
        own_class = _own_spec(f"{owner}: node_class_spec", options.get("node_class_spec", {}))
        self._pool = configuration.merge(node_pool_options.pool_spec(owner, name, site, options), own_pool)
        node_pool_options.check_template(f"{owner}: node_pool_spec", self._pool["template"])
        options = _with_own_system(owner, options, own_class)
        bottlerocket = _is_bottlerocket(owner, options)
        node_class = node_pool_options.class_spec(owner, site, options, bottlerocket=bottlerocket)
        super().__init__(scope, f"pool-{name}")
        self.name = name
        if "amiSelectorTerms" not in own_class:
            node_class |= self._images(owner, site, options)
        if not _aliases(configuration.merge(node_class, own_class)):
            node_class["amiFamily"] = _FAMILIES["bottlerocket" if bottlerocket else "al2023"]
        self._class = configuration.merge({**node_class, "instanceProfile": profile}, own_class)
        if "role" in self._class:
            raise ValueError(
                f"{owner}: the controller cannot write to IAM, so a role fails. Write add_karpenter(node_role=...)."
            )
        for key in self._disk_keys:  # The controller's policy names them.
            arguments.key_arn(f"{owner}: kmsKeyID", key)
        reserves = "capacityReservationSelectorTerms" in self._class
        if "reserved" in allowed(self._requirements, CAPACITY_TYPE) and not reserves:
            raise ValueError(
                f"{owner}: it asks for reserved capacity, and Karpenter uses only the reservations that are named. "
                "Write node_class_spec={'capacityReservationSelectorTerms': [{'id': 'cr-...'}]}."
            )

    def _images(self, owner: str, site: Site, options: NodePoolOptions) -> Json:
        """Karpenter replaces every node when its image changes, so the default changes only with the cluster."""
        if alias := options.get("ami_alias"):
            return {"amiSelectorTerms": [{"alias": alias}]}
        if (image_id := options.get("image_id")) is not None:
            ids = [arguments.matching(f"{owner}: image_id", image_id, r"ami-[0-9a-f]+", "an AMI's ID")]
        else:
            images = node_pool_options.images(owner, self._requirements, options.get("os"))
            version = str(site.resource.version_input)
            ids = [default_version.kept_image(self, x.architecture, x.parameter(version)) for x in images]
        return {"amiSelectorTerms": [{"id": x} for x in ids]}

    @property
    def _objects(self) -> list[Json]:
        name = {"metadata": {"name": self.name}}
        return [
            {"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", **name, "spec": self._class},
            {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", **name, "spec": self._pool},
        ]

    @property
    def _requirements(self) -> Sequence[Mapping[str, Any]]:
        return list(self._pool["template"]["spec"]["requirements"])

    @property
    def _may_use_spot(self) -> bool:
        listed = allowed(self._requirements, CAPACITY_TYPE)
        return not listed or "spot" in listed or terraform.has_tokens(listed)

    @property
    def _disk_keys(self) -> list[str]:
        disks = self._class["blockDeviceMappings"]
        found = (configuration.lookup(each, ("ebs", "kmsKeyID")) for each in disks) if isinstance(disks, list) else ()
        return [each for each in found if each]

    def _model(self) -> compute.NodePool:
        template = self._pool["template"]
        given = template["spec"].get("taints") or ()
        taints: Maybe[tuple[scheduling.Taint, ...]] = Unknown("its taints are known only to Terraform")
        if not terraform.has_tokens(given):
            taints = tuple(scheduling.Taint(each["key"], each.get("value", ""), each["effect"]) for each in given)
        chosen = Unknown("the pool chooses it")
        labels: dict[str, Maybe[str]] = {}
        for key in (each["key"] for each in self._requirements if each["operator"] != "DoesNotExist"):
            values = allowed(self._requirements, key)
            labels[key] = values[0] if len(values) == 1 and not terraform.has_tokens(values) else chosen
        for key, value in (configuration.lookup(template, ("metadata", "labels")) or {}).items():
            labels[key] = Unknown("it is known only to Terraform") if terraform.has_tokens(value) else value
        return pools.declared(self.name, labels, taints)


def _own_spec(what: str, given: Mapping[str, Any]) -> Json:
    spec = arguments.json_mapping(what, given)
    if "spec" in spec:
        raise ValueError(f"{what} has the key spec. Write only what is under that.")
    return spec


def _aliases(node_class: Json) -> list[str]:
    terms = node_class.get("amiSelectorTerms")
    return [x["alias"] for x in terms if isinstance(x, Mapping) and "alias" in x] if isinstance(terms, list) else []


def _with_own_system(owner: str, options: NodePoolOptions, own_class: Json) -> NodePoolOptions:
    """The images, the disks and the user data all follow a system that only ``node_class_spec`` names."""
    if "amiSelectorTerms" in own_class and (options.get("ami_alias") or options.get("image_id")):
        raise ValueError(f"{owner}: node_class_spec has amiSelectorTerms. Leave out ami_alias and image_id.")
    named = [str(each).partition("@")[0].lower() for each in (*_aliases(own_class), own_class.get("amiFamily"))]
    system = next((each for each in named if each in _FAMILIES), None)
    if system is None:
        return options
    if (os := options.get("os")) not in (None, system):
        raise ValueError(f"{owner}: os is {os!r}, and node_class_spec is for {system}. Keep one of them.")
    return {**options, "os": system}


def _is_bottlerocket(owner: str, options: NodePoolOptions) -> bool:
    os, alias = options.get("os"), options.get("ami_alias")
    bottlerocket = Image.for_kind(owner, "m", "amd64", os).bottlerocket
    if alias is None:
        return bottlerocket
    arguments.matching(f"{owner}: ami_alias", alias, _ALIAS, "one like 'al2023@latest' or 'bottlerocket@v1.52.0'")
    if options.get("image_id") is not None:
        raise ValueError(f"{owner}: ami_alias and image_id are both set. Keep one of them.")
    family = alias.partition("@")[0]
    if terraform.has_tokens(family):
        if os is None:
            raise ValueError(f"{owner}: ami_alias is a token, and the disks depend on the system. Write os too.")
        return bottlerocket
    if os not in (None, family):
        raise ValueError(f"{owner}: os is {os!r} and ami_alias is {alias!r}. Keep one of them.")
    return family == "bottlerocket"
