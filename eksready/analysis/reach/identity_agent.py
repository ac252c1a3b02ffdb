"""Whether an add-on's pods call the Pod Identity agent directly. Its address is link-local, so a proxy cannot."""

from collections.abc import Mapping
from ipaddress import ip_address, ip_network
from typing import Any

from eksready.analysis.answers import Answer, Barrier
from eksready.model.cluster import Cluster
from eksready.model.configuration import LATE, lookup
from eksready.model.installations import Identity, Installation
from eksready.model.unknown import Unknown, known_or

_AGENT = {"ipv4": "169.254.170.23", "ipv6": "fd00:ec2::23"}


def is_direct(cluster: Cluster, installation: Installation) -> Answer:
    """The values are not quoted, since a proxy's URL may hold a password."""
    if installation.spec.identity is not Identity.POD_IDENTITY:
        return True
    values, family = known_or(installation.spec.configuration, {}), cluster.spec.ip_family
    proxy, exceptions = _setting(values, "http_proxy"), _setting(values, "no_proxy")
    if proxy == "":
        return True
    if isinstance(proxy, Unknown) or isinstance(exceptions, Unknown) or isinstance(family, Unknown):
        return Unknown("whether its pods use a proxy for the Pod Identity agent")
    agent = _AGENT.get(family, _AGENT["ipv4"])
    if any(_covers(each.strip().lower(), agent) for each in exceptions.split(",")):
        return True
    return Barrier(
        f"its configuration sets a proxy, and no_proxy leaves out the Pod Identity agent's address, {agent}",
        f"add {agent} to no_proxy in its configuration",
        "a proxy that runs on the same node can reach the agent",
    )


def _setting(values: Mapping[str, Any], name: str) -> str | Unknown:
    """As the EBS driver takes it: from ``proxy``, unless its controller's own variables set it again."""
    variables = lookup(values, ("controller", "env")) or []
    if not isinstance(variables, list) or not all(isinstance(each, Mapping) for each in variables):
        return Unknown("its variables are not known")
    if lookup(values, ("controller", "envFrom")) or LATE in (values.get("proxy"), *(x.get("name") for x in variables)):
        return Unknown("its variables are not known")
    given = [each.get("value", LATE) for each in variables if str(each.get("name")).lower() == name]
    text = ",".join(str(each) for each in given or [lookup(values, ("proxy", name))] if each)
    return Unknown(f"{name} is not known") if LATE in text or "${" in text or "$(" in text else text


def _covers(entry: str, address: str) -> bool:
    """As Go reads an entry: everything, an address with or without a port, or a range."""
    host = entry.removesuffix(":80").strip("[]")
    try:
        return ip_address(address) in ip_network(host, strict=False)
    except ValueError:
        return host == "*"
