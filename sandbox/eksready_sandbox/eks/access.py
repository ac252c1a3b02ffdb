"""Access entries and their policies."""

import re
import time
import uuid

from eksready_sandbox.aws.iam import role_name
from eksready_sandbox.controllers.rbac import POLICY_ROLES
from eksready_sandbox.eks.call import Call
from eksready_sandbox.eks.errors import in_use, invalid_parameter, invalid_request, not_found
from eksready_sandbox.eks.refusals import access_entry
from eksready_sandbox.eks.state import AccessEntry, Cluster
from eksready_sandbox.json_types import Json

_POLICY_PREFIX = "arn:aws:eks::aws:cluster-access-policy/"
_PRINCIPAL = re.compile(r"arn:aws:iam::(?P<account>\d{12}):(?P<kind>role|user|root)(/.+)?")
_NODE_USERNAMES = {
    "EC2_LINUX": "system:node:{{EC2PrivateDNSName}}",
    "EC2_WINDOWS": "system:node:{{EC2PrivateDNSName}}",
    "FARGATE_LINUX": "system:node:{{SessionName}}",
    "HYBRID_LINUX": "system:node:{{SessionName}}",
    "EC2": "system:node:{{SessionName}}",
}


def create_access_entry(call: Call) -> Json:
    cluster, principal, kind = _cluster(call), call["principalArn"], call.get("type", "STANDARD")
    if principal in cluster.entries:
        raise in_use("The specified access entry resource is already in use on this cluster.")
    if kind != "STANDARD" and kind not in _NODE_USERNAMES:
        raise invalid_parameter(f"The type parameter is not valid: {kind}")
    access_entry.check_principal(kind, principal)
    access_entry.check_identity(kind, call.parameters)
    entry = _add_entry(cluster, principal, kind)
    entry.document.update({key: value for key, value in call.echo().items() if value})
    return {"accessEntry": entry.document}


def describe_access_entry(call: Call) -> Json:
    return {"accessEntry": _entry(call).document}


def update_access_entry(call: Call) -> Json:
    entry = _entry(call)
    # The AWS provider sends back what EKS itself gave the entry, such as a node's `system:nodes`.
    changes = {key: value for key, value in call.echo().items() if value != entry.document.get(key)}
    access_entry.check_identity(entry.document["type"], changes)
    entry.document.update(call.echo(), modifiedAt=time.time())
    return {"accessEntry": entry.document}


def delete_access_entry(call: Call) -> Json:
    del call.cluster.entries[_entry(call).document["principalArn"]]
    return {}


def list_access_entries(call: Call) -> Json:
    policy = call.get("associatedPolicyArn")
    entries = _cluster(call).entries
    return call.page("accessEntries", sorted(arn for arn in entries if not policy or policy in entries[arn].policies))


def associate_access_policy(call: Call) -> Json:
    entry, scope = _entry(call), call["accessScope"]
    access_entry.check_association(entry.document["type"], call["policyArn"], scope)
    if not call["policyArn"].startswith(f"{_POLICY_PREFIX}Amazon"):
        raise not_found("The specified policyArn could not be found.")
    policy = _associate(entry, call["policyArn"], scope)
    return {"clusterName": call["clusterName"], "principalArn": call["principalArn"], "associatedAccessPolicy": policy}


def disassociate_access_policy(call: Call) -> Json:
    if _entry(call).policies.pop(call["policyArn"], None) is None:
        raise not_found("The specified policyArn is not associated with the access entry.")
    return {}


def list_associated_access_policies(call: Call) -> Json:
    page = call.page("associatedAccessPolicies", _entry(call).policies.values())
    return {"clusterName": call["clusterName"], "principalArn": call["principalArn"], **page}


def list_access_policies(call: Call) -> Json:
    return call.page("accessPolicies", [{"name": name, "arn": _POLICY_PREFIX + name} for name in POLICY_ROLES])


def admit_creator(cluster: Cluster, principal: str) -> None:
    """Make the cluster's creator an administrator. In CONFIG_MAP mode the entry works but cannot be seen."""
    entry = _add_entry(cluster, principal, "STANDARD")
    _associate(entry, f"{_POLICY_PREFIX}AmazonEKSClusterAdminPolicy", {"type": "cluster"})


def admit_compute(cluster: Cluster, role: str, kind: str) -> None:
    """Add the entry that a managed node group or Fargate profile needs, unless the role has one.

    In CONFIG_MAP mode it lies idle until the mode changes.
    """
    if role not in cluster.entries:
        _add_entry(cluster, role, kind).automatic = True


def _add_entry(cluster: Cluster, principal: str, kind: str) -> AccessEntry:
    match = _PRINCIPAL.fullmatch(principal)
    if not match:
        raise invalid_parameter(f"The principalArn parameter format is not valid: {principal}")
    name = role_name(principal)
    session = f"arn:aws:sts::{match['account']}:assumed-role/{name}/{{{{SessionName}}}}"
    document = {
        "clusterName": cluster.name,
        "principalArn": principal,
        "accessEntryArn": cluster.child_arn(
            "access-entry", f"{match['kind']}/{match['account']}/{name}/{uuid.uuid4()}"
        ),
        "type": kind,
        "username": _NODE_USERNAMES.get(kind, session if match["kind"] == "role" else principal),
        "kubernetesGroups": [] if kind == "STANDARD" else ["system:nodes"],
        "createdAt": time.time(),
        "modifiedAt": time.time(),
        "tags": {},
    }
    entry = cluster.entries[principal] = AccessEntry(document)
    return entry


def _associate(entry: AccessEntry, policy_arn: str, scope: Json) -> Json:
    now = time.time()
    policy = {
        "policyArn": policy_arn,
        "accessScope": {"namespaces": [], **scope},
        "associatedAt": now,
        "modifiedAt": now,
    }
    entry.policies[policy_arn] = policy
    return policy


def _cluster(call: Call) -> Cluster:
    if call.cluster.authentication_mode == "CONFIG_MAP":
        raise invalid_request(
            "The cluster's authentication mode must be set to one of [API, API_AND_CONFIG_MAP] "
            "to perform this operation."
        )
    return call.cluster


def _entry(call: Call) -> AccessEntry:
    if entry := _cluster(call).entries.get(call["principalArn"]):
        return entry
    raise not_found("The specified principalArn could not be found.")
