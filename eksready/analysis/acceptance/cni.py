"""The settings that the VPC CNI refuses as it starts, and the instances that its modes need."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from eksready.analysis.acceptance.images import TEMPLATE, instance_types
from eksready.analysis.acceptance.table import GUIDE, Fault, Neighbours, Stage, among, surely
from eksready.catalogue import instances
from eksready.catalogue.system_software import CUSTOM_NETWORKING, POD_ENI
from eksready.model.changes import ENI_CONFIG, creates
from eksready.model.configuration import LATE, is_withheld, lookup
from eksready.model.findings import Severity
from eksready.model.requests import Kind, Request, Step
from eksready.model.unknown import known_or
from eksready.model.wording import some

_NAME, _VALUES = "vpc-cni", "configuration_values"
_SOURCE = "aws/amazon-vpc-cni-k8s, cmd/aws-vpc-cni/main.go and ipamd.go"
_PREFIXES = "ENABLE_PREFIX_DELEGATION"
_MOST_MTU = 9001


def _values(others: Neighbours) -> Mapping[str, Any]:
    addon = others.model.addon(_NAME)
    return known_or(addon.spec.configuration, {}) if addon else {}


def _env(values: Mapping[str, Any] | None) -> dict[str, str]:
    found = (values or {}).get("env")
    return {str(key): str(value) for key, value in found.items()} if isinstance(found, Mapping) else {}


def _own_env(addon: Request, others: Neighbours) -> dict[str, str]:
    """Empty for another add-on. It lacks the values that are known only after apply, or that a snapshot lacks."""
    env = _env(_values(others)) if addon["addon_name"].text() == _NAME else {}
    return {key: value for key, value in env.items() if value != LATE and not is_withheld(value)}


def _is_on(env: Mapping[str, str], name: str) -> bool:
    return env.get(name, "").lower() in ("1", "t", "true")


def _is_off(env: Mapping[str, str], name: str) -> bool:
    return env.get(name, "").lower() in ("0", "f", "false")


def _number(text: str) -> int:
    """Below zero if it is not a whole number."""
    return int(text) if re.fullmatch(r"[0-9]{1,9}", text) else -1


@among(Kind.ADDON, "Each of the VPC CNI's settings is one that it takes.", _SOURCE, _VALUES, stage=Stage.NODE)
def settings_are_valid(addon: Request, others: Neighbours) -> Iterator[Fault]:
    env, least_mtu = _own_env(addon, others), 1280 if others.is_ipv6 else 576
    for name, value in env.items():
        advice = ""
        if name in ("AWS_VPC_ENI_MTU", "POD_MTU") and not least_mtu <= _number(value) <= _MOST_MTU:
            advice = f"write a whole number from {least_mtu} to {_MOST_MTU}"
        elif name == "AWS_VPC_K8S_CNI_VETHPREFIX" and (len(value) > 4 or value in ("eth", "lo", "vlan")):
            advice = "write up to 4 characters, and not eth, lo or vlan"
        elif name == "AWS_VPC_K8S_PLUGIN_LOG_FILE" and value == "stdout":
            advice = "write stderr, or a path"
        elif name == "IP_COOLDOWN_PERIOD" and _number(value) < 0:
            advice = "write a whole number of seconds"
        elif name == "POD_SECURITY_GROUP_ENFORCING_MODE" and _is_on(env, POD_ENI):
            advice = "" if value in ("strict", "standard") else "write strict or standard"
        if advice and value:
            yield Fault(f"aws-node exits on this value of {name}", advice)


@among(Kind.ADDON, "With prefix delegation, one of the warm targets is above 0.", _SOURCE, _VALUES, stage=Stage.NODE)
def something_is_warm(addon: Request, others: Neighbours) -> Iterator[Fault]:
    env = _own_env(addon, others) and _env(_values(others))
    targets = (env.get("WARM_PREFIX_TARGET", "1"), env.get("WARM_IP_TARGET", "0"), env.get("MINIMUM_IP_TARGET", "0"))
    if _is_on(env, _PREFIXES) and set(targets) == {"0"}:
        text = "aws-node exits when prefix delegation is on and WARM_PREFIX_TARGET is 0"
        yield Fault(text, "set it to 1, or set WARM_IP_TARGET or MINIMUM_IP_TARGET")


@among(
    Kind.ADDON,
    "The CNI serves one IP family, and IPv6 only with prefixes and without custom networking.",
    _SOURCE,
    _VALUES,
    stage=Stage.NODE,
)
def one_family(addon: Request, others: Neighbours) -> Iterator[Fault]:
    env = _own_env(addon, others)
    has_ipv6 = _is_on(env, "ENABLE_IPv6") or (others.is_ipv6 and not _is_off(env, "ENABLE_IPv6"))
    if has_ipv6 and _is_on(env, "ENABLE_IPv4"):
        yield Fault("aws-node exits when IPv4 and IPv6 are both on", "leave both to the cluster's ip_family")
    if has_ipv6 and _is_off(env, _PREFIXES):
        yield Fault("aws-node exits when IPv6 is on and prefix delegation is off", f"remove {_PREFIXES}")
    if has_ipv6 and _is_on(env, CUSTOM_NETWORKING):
        yield Fault("aws-node exits when IPv6 and custom networking are both on", f"remove {CUSTOM_NETWORKING}")


@among(Kind.ADDON, "Custom networking has an ENIConfig.", f"{GUIDE}, cni-custom-network", _VALUES, stage=Stage.NODE)
def custom_networking(addon: Request, others: Neighbours) -> Iterator[Fault]:
    cluster, values = others.model, _values(others)
    if not _is_on(_own_env(addon, others), CUSTOM_NETWORKING) or lookup(values, ("eniConfig", "create")):
        return
    cni = cluster.addon(_NAME)
    was_on = cni is not None and _is_on(_env(cni.transition.previous_configuration), CUSTOM_NETWORKING)
    # A cluster that exists may have had the setting, and its ENIConfigs, before it had the add-on.
    is_first = addon.step is Step.UPDATE or creates(cluster.change)
    if is_first and not was_on and not any(each.software in ("", ENI_CONFIG) for each in cluster.installers):
        yield Fault(
            "custom networking is on, and nothing here makes the ENIConfig that gives pods their addresses",
            "set eniConfig in the add-on's configuration, with create, region and a subnet for each zone",
            Severity.WARNING,
        )


@among(
    Kind.NODE_GROUP,
    "IPv6 needs Nitro instances. So does prefix delegation, without which the CNI gives single addresses.",
    _SOURCE,
    TEMPLATE,
    stage=Stage.NODE,
)
def prefixes_need_nitro(group: Request, others: Neighbours) -> Iterator[Fault]:
    types = known_or(instance_types(group), ()) if others.is_ipv6 or _is_on(_env(_values(others)), _PREFIXES) else ()
    if old := [each for each in types if instances.describe(each).nitro is False]:
        text = f"IPv6 and prefix delegation need Nitro, which {some(old)} lacks"
        yield Fault(text, "use a newer instance type", surely(others.is_ipv6))


@among(
    Kind.ADDON,
    "Security groups for pods need a node that is not of the t family.",
    f"{GUIDE}, eks-networking-add-ons",
    _VALUES,
    stage=Stage.NODE,
)
def trunking(addon: Request, others: Neighbours) -> Iterator[Fault]:
    cluster = others.model
    if _is_on(_own_env(addon, others), POD_ENI) and not cluster.unseen_compute and not cluster.node_pools:
        types = [name for each in cluster.node_groups for name in known_or(each.spec.instance_types, ("",))]
        if types and all(re.match(r"t\d", each) for each in types):
            text = f"{POD_ENI} is on, and no node can take a pod with a security group: {some(sorted(set(types)))}"
            yield Fault(text, "add nodes of another family, such as m6i", Severity.WARNING)
