"""Add-on operations."""

import json
import time
import uuid

from eksready_sandbox.addons.catalogue import workloads_of
from eksready_sandbox.addons.versions import check_configuration
from eksready_sandbox.eks import pod_identity
from eksready_sandbox.eks.call import Call, update_parameters
from eksready_sandbox.eks.errors import in_use, invalid_parameter, not_found
from eksready_sandbox.eks.state import Addon, Cluster
from eksready_sandbox.json_types import Json, dig
from eksready_sandbox.settings import NEVER_UPDATED_IN


def create_addon(call: Call) -> Json:
    cluster, name = call.active_cluster, call["addonName"]
    if name in cluster.addons:
        raise in_use("Addon already exists.")
    listing = call.world.addon_versions.listing(name)
    version = _supported_version(call, call.get("addonVersion"))
    _check_values(call, version, call.get("configurationValues", ""))
    namespace = dig(call.parameters, "namespaceConfig", "namespace") or listing.get("defaultNamespace", "kube-system")
    document = {
        "tags": {},
        **call.echo("resolveConflicts", "podIdentityAssociations"),
        "addonArn": cluster.child_arn("addon", f"{name}/{uuid.uuid4()}"),
        "addonVersion": version,
        "namespaceConfig": {"namespace": namespace},
        "createdAt": time.time(),
    }
    # On creation there is nothing of EKS's to preserve against.
    addon = Addon(document, resolve_conflicts="OVERWRITE" if _conflict_mode(call) == "OVERWRITE" else "NONE")
    _set_identities(cluster, addon, call.get("podIdentityAssociations", []))
    addon.report("CREATING")
    cluster.addons[name] = addon
    return {"addon": document}


def describe_addon(call: Call) -> Json:
    return {"addon": named_addon(call).document}


def list_addons(call: Call) -> Json:
    return call.page("addons", sorted(call.cluster.addons))


def update_addon(call: Call) -> Json:
    cluster, addon, settings = call.active_cluster, named_addon(call), call.world.settings
    if addon.status in (*NEVER_UPDATED_IN, *settings.update_refused_in):
        raise in_use(f"Addon {call['addonName']} cannot be updated as it is currently in {addon.status} state")
    running = [other.update for other in cluster.addons.values() if other.update]
    if settings.concurrent_update_limit is not None and len(running) >= settings.concurrent_update_limit:
        raise in_use(
            f"Cannot update addon: cluster {cluster.name} already has {len(running)} addon updates in progress"
        )
    document, mode = addon.document, _conflict_mode(call)
    version = document["addonVersion"]
    if call.get("addonVersion", version) != version:
        version = _supported_version(call, call["addonVersion"])
    values = call.get("configurationValues", document.get("configurationValues", ""))
    _check_values(call, version, values)

    before = _intent(cluster, addon)
    if call.get("podIdentityAssociations") is not None:
        _set_identities(cluster, addon, call["podIdentityAssociations"])
    document["addonVersion"] = version
    # Values that are left out are kept, but a role that is left out is removed.
    for key, value in (("configurationValues", values), ("serviceAccountRoleArn", call.get("serviceAccountRoleArn"))):
        document.pop(key, None)
        if value:
            document[key] = value
    addon.update_is_empty = _intent(cluster, addon) == before
    parameters = update_parameters(call.echo("clusterName", "addonName"))
    addon.update = cluster.start_update("AddonUpdate", parameters, addon=call["addonName"])
    addon.resolve_conflicts, addon.needs_apply, addon.since = mode, True, time.monotonic()
    addon.report("UPDATING")
    return {"update": addon.update.document}


def delete_addon(call: Call) -> Json:
    addon = named_addon(call)
    if addon.status != "DELETING":
        addon.preserve = call.get("preserve", False)
        addon.report("DELETING")
    return {"addon": addon.document}


def describe_addon_versions(call: Call) -> Json:
    offer, found = call.world.addon_versions, []
    for name in offer.names():
        if call.get("addonName", name) != name:
            continue
        listing = offer.listing(name, call.get("kubernetesVersion"))
        filters = (("types", "type"), ("publishers", "publisher"), ("owners", "owner"))
        if listing["addonVersions"] and all(listing[key] in call.get(many, [listing[key]]) for many, key in filters):
            found.append(listing)
    return call.page("addons", found)


def describe_addon_configuration(call: Call) -> Json:
    name, version = call["addonName"], call["addonVersion"]
    schema = call.world.addon_versions.schema(name, version)
    if schema is None:
        raise not_found("Addon or version specified is not supported")
    identities = {
        workload.service_account: workload.policies for workload in workloads_of(name) if workload.policies is not None
    }
    return {
        "addonName": name,
        "addonVersion": version,
        "configurationSchema": json.dumps(schema),
        "podIdentityConfiguration": [
            {
                "serviceAccount": account,
                "recommendedManagedPolicies": [f"arn:aws:iam::aws:policy/{p}" for p in policies],
            }
            for account, policies in identities.items()
        ],
    }


def named_addon(call: Call) -> Addon:
    """The add-on that a call names."""
    if addon := call.cluster.addons.get(call["addonName"]):
        return addon
    raise not_found(f"No addon: {call['addonName']} found in cluster: {call.cluster.name}")


def _conflict_mode(call: Call) -> str:
    mode: str = call.get("resolveConflicts") or "NONE"
    if mode not in ("NONE", "OVERWRITE", "PRESERVE"):
        raise invalid_parameter(f"resolveConflicts must be NONE, OVERWRITE or PRESERVE, not {mode}")
    return mode


def _supported_version(call: Call, wanted: str | None) -> str:
    offer, name, kubernetes = call.world.addon_versions, call["addonName"], call.cluster.version
    default = offer.default_version(name, kubernetes)
    if default is None:
        raise invalid_parameter(f"Addon {name} specified is not supported in {kubernetes} kubernetes version")
    if wanted and all(entry["addonVersion"] != wanted for entry in offer.listing(name, kubernetes)["addonVersions"]):
        raise invalid_parameter("Addon version specified is not supported")
    return wanted or default


def _check_values(call: Call, version: str, text: str) -> None:
    try:
        check_configuration(text, call.world.addon_versions.schema(call["addonName"], version))
    except ValueError as error:
        raise invalid_parameter(str(error)) from error


def _intent(cluster: Cluster, addon: Addon) -> object:
    fields = [addon.document.get(key) for key in ("addonVersion", "configurationValues", "serviceAccountRoleArn")]
    return fields, cluster.roles_of(addon)


def _set_identities(cluster: Cluster, addon: Addon, wanted: list[Json]) -> None:
    document, owned = addon.document, cluster.associations_of(addon)
    namespace = document["namespaceConfig"]["namespace"]
    roles = {identity["serviceAccount"]: identity["roleArn"] for identity in wanted}
    for account in roles.keys() - owned.keys():
        if existing := cluster.association_for(namespace, account):
            raise in_use(f"Association already exists: {existing['associationId']}")
    for account in owned.keys() - roles.keys():
        del cluster.associations[owned[account]["associationId"]]
    for account, role in roles.items():
        fields = {"namespace": namespace, "serviceAccount": account, "ownerArn": document["addonArn"]}
        (owned.get(account) or pod_identity.associate(cluster, fields | {"roleArn": role}))["roleArn"] = role
    document["podIdentityAssociations"] = [a["associationArn"] for a in cluster.associations_of(addon).values()]
