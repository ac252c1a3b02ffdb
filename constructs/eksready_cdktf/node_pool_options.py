"""The options of a Karpenter node pool, and the NodePool and EC2NodeClass that they come to."""

import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, TypedDict

from eksready.catalogue import instances
from eksready.model import configuration, scheduling
from eksready_cdktf import arguments, nodes, terraform, user_data
from eksready_cdktf.compute import Site
from eksready_cdktf.images import Image
from eksready_cdktf.taint import Taint
from eksready_cdktf.template import disks_of

Json = dict[str, Any]

ARCHITECTURE, CAPACITY_TYPE = "kubernetes.io/arch", "karpenter.sh/capacity-type"
_TYPE, _AWS = "node.kubernetes.io/instance-type", "karpenter.k8s.aws"
_CHOOSE_INSTANCES = {_TYPE, f"{_AWS}/instance-category", f"{_AWS}/instance-family"}
_COMPARISONS = ("Gt", "Lt", "Gte", "Lte")
_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist", *_COMPARISONS)
_ASK_FOR_SOME = ("In", "Exists", "Gt", "Gte")
_POLICIES = ("WhenEmptyOrUnderutilized", "WhenEmpty", "Balanced")
_RESERVED_LABEL = r"([^/]*\.)?(karpenter\.sh|karpenter\.k8s\.aws)/.*|kubernetes\.io/hostname"
_RESERVED_REQUIREMENT = r"([^/]*\.)?karpenter\.sh/(?!capacity-type$).*|kubernetes\.io/hostname"
_RESERVED_TAG = r"kubernetes\.io/cluster.*|eks:eks-cluster-name|karpenter\.sh/node(pool|claim)|.*aws/ec2nodeclass"


class NodePoolOptions(TypedDict, total=False):
    """The keyword options of ``add_node_pool``."""

    instance_types: Sequence[str]
    """Default: any of ``instance_categories``."""
    instance_categories: Sequence[str]
    """Default: ``c``, ``m`` and ``r``, from their fifth generation on."""
    architectures: Sequence[str]
    """``amd64`` or ``arm64``. Default: those of ``instance_types``, or else ``amd64``."""
    capacity_types: Sequence[str]
    """``on-demand``, ``spot`` or ``reserved``. Default: ``on-demand``."""
    requirements: Sequence[Mapping[str, Any]]
    """As Karpenter writes them. One takes the place of any default for its key."""
    limits: Mapping[str, str | float]
    """The most that its nodes may have in all. Empty for no limit. Default: ``{"cpu": 1000}``."""
    weight: int
    """From 1 to 100. Karpenter tries the heaviest pool first. Default: none, which is the lightest."""
    labels: Mapping[str, str] | None
    taints: Sequence[Taint]
    startup_taints: Sequence[Taint]
    """Those that an agent removes from each new node."""
    consolidation: str
    """``WhenEmptyOrUnderutilized``, ``WhenEmpty`` or ``Balanced``. Default: the first."""
    consolidate_after: timedelta | None
    """How long a node's pods must be steady first. None turns consolidation off. Default: 5 minutes."""
    disruption_budgets: Sequence[Mapping[str, Any]]
    """As Karpenter writes them. Default: ``[{"nodes": "10%"}]``."""
    expire_after: timedelta | None
    """The age at which a node is replaced, or None for never. Default: 30 days."""
    os: str | None
    """``al2023`` or ``bottlerocket``. Default: ``al2023``."""
    ami_alias: str | None
    """Such as ``al2023@latest`` or ``bottlerocket@v1.52.0``. Default: the newest at creation and at each upgrade."""
    image_id: str | None
    """Your own AMI, built on ``os``."""
    user_data: str | Sequence[str] | None
    """As for a node group, or one MIME document. Karpenter merges it with its own."""
    max_pods: int | None
    """Default: what the instance's addresses allow, or 110 with prefix delegation or IPv6."""
    disk_size: float
    """In GiB, of encrypted gp3. Default: 50."""
    disk_key: arguments.HasArn | str | None
    """A KMS key. Default: the account's key for EBS."""
    imds_hop_limit: int
    """Default: 1, which keeps the node's credentials from pods that are not on the host's network."""
    subnet_ids: Sequence[str] | None
    """Default: the VPC's private subnets."""
    security_group_ids: Sequence[str]
    """Beside the cluster's security group."""
    tags: Mapping[str, str] | None
    """Beside the cluster's. They reach the instances and their volumes."""
    node_pool_spec: Mapping[str, Any]
    """Merged last into the NodePool's ``spec``, for what has no option. A list replaces ours."""
    node_class_spec: Mapping[str, Any]
    """Likewise for the EC2NodeClass."""


def pool_spec(owner: str, name: str, site: Site, options: NodePoolOptions) -> Json:
    labels = arguments.node_labels(owner, options.get("labels"))
    for key in labels:
        if re.fullmatch(_RESERVED_LABEL, key):
            raise ValueError(f"{owner}: the label {key} is Karpenter's to set. Ask for it in requirements.")
    if options.get("expire_after") == timedelta():
        raise ValueError(
            f"{owner}: expire_after is zero, so each node would be replaced at once. Write None for never."
        )
    node: Json = {
        "nodeClassRef": {"group": _AWS, "kind": "EC2NodeClass", "name": name},
        "requirements": _requirements(owner, site, options),
        "expireAfter": _duration(f"{owner}: expire_after", options.get("expire_after", timedelta(days=30))),
    }
    for key, given in (("taints", options.get("taints", ())), ("startupTaints", options.get("startup_taints", ()))):
        if taints := nodes.checked_taints(owner, given):
            node[key] = [{"key": x.key, "effect": x.effect, **({"value": x.value} if x.value else {})} for x in taints]
    spec: Json = {
        "template": {**({"metadata": {"labels": labels}} if labels else {}), "spec": node},
        "disruption": _disruption(owner, options),
    }
    if limits := _limits(owner, options.get("limits", {"cpu": 1000})):
        spec["limits"] = limits
    if "weight" in options:
        spec["weight"] = arguments.number(f"{owner}: weight", options["weight"], 1, 100)
    return spec


def check_template(owner: str, template: Any) -> None:
    """The parts of a merged NodePool that synth reads, since they decide which pods its nodes take."""
    node = arguments.json_mapping(f"{owner}: template", template).get("spec")
    node = arguments.json_mapping(f"{owner}: template.spec", node)
    for each in _mappings(f"{owner}: requirements", node["requirements"]):
        _requirement(owner, each)
    if (labels := configuration.lookup(template, ("metadata", "labels"))) is not None:
        arguments.json_mapping(f"{owner}: labels", labels)
    if (taints := node.get("taints")) and not terraform.has_tokens(taints):
        for each in _mappings(f"{owner}: taints", taints):
            arguments.label_key(f"{owner}: a taint's key", each.get("key"))
            arguments.one_of(f"{owner}: a taint's effect", each.get("effect"), scheduling.EFFECTS.values())


def class_spec(owner: str, site: Site, options: NodePoolOptions, *, bottlerocket: bool) -> Json:
    """Without its images and its instance profile."""
    size = arguments.number(f"{owner}: disk_size", options.get("disk_size", 50), 20, 16384)
    disk = {"volumeType": "gp3", "encrypted": True, "deleteOnTermination": True}
    if (key := options.get("disk_key")) is not None:
        disk["kmsKeyID"] = arguments.key_arn(f"{owner}: disk_key", key)
    disks = disks_of(size, bottlerocket=bottlerocket)
    groups = arguments.items(f"{owner}: security_group_ids", options.get("security_group_ids", ()), "[group.id]")
    tags = arguments.tags(owner, {**site.account.tags, **arguments.tags(owner, options.get("tags"))})
    for tag in arguments.tags(owner, options.get("tags")):
        if re.fullmatch(_RESERVED_TAG, tag):
            raise ValueError(f"{owner}: the tag {tag} is Karpenter's to set. Remove it.")
    hops = arguments.whole_number(f"{owner}: imds_hop_limit", options.get("imds_hop_limit", 1), 1, 64)
    spec: Json = {
        # By ID, since two clusters of one name would share a discovery tag, and since the tags may be off.
        "subnetSelectorTerms": _by_id(nodes.checked_subnets(owner, site, options.get("subnet_ids"))),
        "securityGroupSelectorTerms": _by_id(
            [site.security_group_id, *arguments.strings(f"{owner}: security_group_ids", groups, "[group.id]")]
        ),
        "blockDeviceMappings": [
            {"deviceName": device, "ebs": {**disk, "volumeSize": f"{terraform.as_text(gib)}Gi"}}
            for device, gib in disks.items()
        ],
        "metadataOptions": {
            "httpEndpoint": "enabled",
            "httpTokens": "required",
            "httpPutResponseHopLimit": hops,
            "httpProtocolIPv6": "enabled" if site.ipv6 else "disabled",
        },
    }
    if tags := {key: value for key, value in tags.items() if not re.fullmatch(_RESERVED_TAG, key)}:
        spec["tags"] = tags
    if (max_pods := options.get("max_pods")) is not None:
        spec["kubelet"] = {"maxPods": arguments.whole_number(f"{owner}: max_pods", max_pods, 1, 1000)}
    elif site.prefixes:
        spec["kubelet"] = {"maxPods": user_data.PODS_WITH_PREFIXES}
    if given := options.get("user_data"):
        parts = arguments.strings(f"{owner}: user_data", [given] if isinstance(given, str) else given, "[script]")
        spec["userData"] = user_data.for_pool(owner, parts, bottlerocket=bottlerocket)
    return spec


def allowed(requirements: Sequence[Mapping[str, Any]], key: str) -> list[str]:
    """The values that are listed for a label. Empty if it is not limited to a list."""
    return [value for x in requirements if x["key"] == key and x["operator"] == "In" for value in x["values"]]


def images(owner: str, requirements: Sequence[Mapping[str, Any]], os: str | None) -> list[Image]:
    """One for each architecture. Karpenter tells AMIs that are given by ID apart by nothing else."""
    kinds = [each for key in sorted(_CHOOSE_INSTANCES) for each in allowed(requirements, key)]
    kinds = [each for each in kinds if not terraform.has_tokens(each)] or ["m"]
    listed = allowed(requirements, ARCHITECTURE)
    architectures = listed if listed and not terraform.has_tokens(listed) else ["amd64", "arm64"]
    found = []
    for architecture in architectures:
        suited = {Image.for_kind(owner, each, architecture, os) for each in kinds}
        if len(suited) > 1:
            raise ValueError(f"{owner}: {kinds} need different images. Put them in separate pools, or write ami_alias.")
        found.append(suited.pop())
    return found


def _requirements(owner: str, site: Site, options: NodePoolOptions) -> list[Json]:
    own = [_requirement(owner, x) for x in _mappings(f"{owner}: requirements", options.get("requirements", ()))]
    wanted: dict[str, Sequence[str]] = {}
    if "instance_types" in options:
        if "instance_categories" in options:
            raise ValueError(f"{owner}: instance_types and instance_categories are both set. Keep one of them.")
        wanted[_TYPE] = nodes.checked_types(owner, options["instance_types"])
    elif "instance_categories" in options:
        what = f"{owner}: instance_categories"
        wanted[f"{_AWS}/instance-category"] = [
            arguments.matching(f"{what}: an item", each, r"[a-z]+", "the letters before the generation, such as 'm'")
            for each in arguments.strings(what, options["instance_categories"], '["c", "m"]', 1)
        ]
    if "architectures" in options:
        wanted[ARCHITECTURE] = _choices(f"{owner}: architectures", options["architectures"], ("amd64", "arm64"))
    if "capacity_types" in options:
        markets = ("on-demand", "spot", "reserved")
        wanted[CAPACITY_TYPE] = _choices(f"{owner}: capacity_types", options["capacity_types"], markets)
    given = [*(_one_of(key, values) for key, values in wanted.items()), *own]
    keys = {each["key"] for each in given}
    defaults = [
        _one_of("kubernetes.io/os", ["linux"]),
        _one_of(ARCHITECTURE, _architectures(owner, given)),
        _one_of(CAPACITY_TYPE, ["on-demand"]),
    ]
    if not any(allowed(given, key) for key in _CHOOSE_INSTANCES):
        if any(re.search("/instance-(gpu|accelerator)-", x["key"]) and x["operator"] in _ASK_FOR_SOME for x in own):
            raise ValueError(f"{owner}: the default categories have no accelerators. Write instance_categories=['g'].")
        defaults.append(_one_of(f"{_AWS}/instance-category", ["c", "m", "r"]))
        defaults.append({"key": f"{_AWS}/instance-generation", "operator": "Gt", "values": ["4"]})
    if site.prefixes:
        # Only Nitro instances take prefixes. Those on bare metal have no hypervisor.
        defaults.append({"key": f"{_AWS}/instance-hypervisor", "operator": "NotIn", "values": ["xen"]})
    return [*(each for each in defaults if each["key"] not in keys), *given]


def _architectures(owner: str, given: Sequence[Json]) -> list[str]:
    """Those of the instances that are named, which must not all be ruled out."""
    named = [*allowed(given, _TYPE), *(f"{each}.large" for each in allowed(given, f"{_AWS}/instance-family"))]
    if terraform.has_tokens(named):
        return ["amd64", "arm64"]
    found = sorted({"arm64" if instances.describe(each).architecture == "arm64" else "amd64" for each in named})
    asked = allowed(given, ARCHITECTURE)
    if found and asked and not terraform.has_tokens(asked) and not set(found) & set(asked):
        raise ValueError(f"{owner}: its instance types are {found[0]}, and architectures is {asked}. Leave that out.")
    return found or ["amd64"]


def _one_of(key: str, values: Sequence[str]) -> Json:
    return {"key": key, "operator": "In", "values": list(values)}


def _choices(what: str, values: Sequence[str], choices: Sequence[str]) -> list[str]:
    given = dict.fromkeys(arguments.strings(what, values, repr([choices[0]]), 1))
    return [x if terraform.has_tokens(x) else arguments.one_of(f"{what}: an item", x, choices) for x in given]


def _requirement(owner: str, given: Json) -> Json:
    what = f"{owner}: a requirement's"
    for key in given:
        arguments.one_of(f"{what} field", key, ("key", "operator", "values", "minValues"))
    if re.fullmatch(_RESERVED_REQUIREMENT, arguments.label_key(f"{what} key", given.get("key"))):
        raise ValueError(f"{what} key is {given['key']}, which Karpenter does not let a pool ask for. Remove it.")
    operator = arguments.one_of(f"{what} operator", given.get("operator"), _OPERATORS)
    if operator in ("Exists", "DoesNotExist"):
        return given
    values = arguments.strings(f"{what} values", given.get("values"), '["4"]', 1)
    if operator in _COMPARISONS and not terraform.has_tokens(values):
        arguments.matching(f"{what} value for {operator}", ", ".join(values), r"\d+", "one whole number, such as '4'")
    if operator == "In" and "minValues" in given and not terraform.is_list_token(values):
        arguments.number(f"{what} minValues", given["minValues"], 1, len(values))
    return given


def _disruption(owner: str, options: NodePoolOptions) -> Json:
    budgets = _mappings(f"{owner}: disruption_budgets", options.get("disruption_budgets", [{"nodes": "10%"}]))
    after = options.get("consolidate_after", timedelta(minutes=5))
    return {
        "consolidationPolicy": arguments.one_of(
            f"{owner}: consolidation", options.get("consolidation", _POLICIES[0]), _POLICIES
        ),
        "consolidateAfter": _duration(f"{owner}: consolidate_after", after),
        "budgets": [_budget(owner, each) for each in budgets],
    }


def _budget(owner: str, given: Json) -> Json:
    what = f"{owner}: a budget's"
    for key in given:
        arguments.one_of(f"{what} field", key, ("nodes", "reasons", "schedule", "duration"))
    if ("schedule" in given) != ("duration" in given):
        raise ValueError(f"{owner}: a budget has only one of schedule and duration. Write both.")
    if "schedule" in given:
        cron = r"@(annually|yearly|monthly|weekly|daily|midnight|hourly)|\S+(\s+\S+){4}"
        arguments.matching(f"{what} schedule", given["schedule"], cron, "five cron fields in UTC, or '@daily'")
        arguments.matching(f"{what} duration", given["duration"], r"(\d+h|(\d+h)?\d+m)(0s)?", "'8h', '30m' or '1h30m'")
    if "reasons" in given:
        _choices(f"{what} reasons", given["reasons"], ("Drifted", "Empty", "Underutilized"))
    count = given.get("nodes")
    count = terraform.as_text(count) if isinstance(count, int | float) else count
    return {**given, "nodes": arguments.matching(f"{what} nodes", count, r"(100|\d\d?)%|\d+", "'10%' or '2'")}


def _limits(owner: str, limits: Mapping[str, Any]) -> dict[str, str]:
    quantity, expected = r"\d+(\.\d+)?([KMGTPE]i|[mkMGTPE])?", "a quantity, such as 100 or '400Gi'"
    return {
        arguments.label_key(f"{owner}: a limit's name", name): arguments.matching(
            f"{owner}: the limit {name}", terraform.as_text(x) if isinstance(x, int | float) else x, quantity, expected
        )
        for name, x in arguments.mapping(f"{owner}: limits", limits, "{'cpu': 100}").items()
    }


def _duration(what: str, value: timedelta | None) -> str:
    if value is None:
        return "Never"
    if not isinstance(value, timedelta) or value < timedelta():
        raise ValueError(f"{what} is {value!r}. Write timedelta(hours=1), or None for never.")
    seconds = int(value.total_seconds())
    size, unit = next(each for each in ((3600, "h"), (60, "m"), (1, "s")) if seconds % each[0] == 0)
    return f"{seconds // size}{unit}"


def _mappings(what: str, values: Sequence[Mapping[str, Any]]) -> list[Json]:
    items = arguments.items(what, values, "[{...}], as Karpenter writes it")
    return [arguments.json_mapping(f"{what}: an item", each) for each in items]


def _by_id(ids: Sequence[str]) -> Any:
    if terraform.is_list_token(ids):
        return terraform.as_objects(ids, "id")
    return [{"id": each} for each in ids]
