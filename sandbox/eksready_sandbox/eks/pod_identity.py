"""Pod Identity associations."""

import time
import uuid

from eksready_sandbox.eks.call import Call
from eksready_sandbox.eks.errors import in_use, not_found
from eksready_sandbox.eks.state import Cluster
from eksready_sandbox.json_types import Json

_SUMMARY = ("clusterName", "namespace", "serviceAccount", "associationArn", "associationId", "ownerArn")


def create_pod_identity_association(call: Call) -> Json:
    return {"association": associate(call.active_cluster, call.echo())}


def describe_pod_identity_association(call: Call) -> Json:
    return {"association": _association(call)}


def update_pod_identity_association(call: Call) -> Json:
    association = _association(call)
    association.update(call.echo(), modifiedAt=time.time())
    return {"association": association}


def delete_pod_identity_association(call: Call) -> Json:
    return {"association": call.cluster.associations.pop(_association(call)["associationId"])}


def list_pod_identity_associations(call: Call) -> Json:
    summaries = [
        {key: association[key] for key in _SUMMARY if key in association}
        for association in call.cluster.associations.values()
        if all(call.get(key, association[key]) == association[key] for key in ("namespace", "serviceAccount"))
    ]
    return call.page("associations", summaries)


def associate(cluster: Cluster, fields: Json) -> Json:
    """Create an association."""
    if existing := cluster.association_for(fields["namespace"], fields["serviceAccount"]):
        raise in_use(f"Association already exists: {existing['associationId']}")
    identifier = f"a-{uuid.uuid4().hex[:17]}"
    cluster.associations[identifier] = {
        "tags": {},
        "disableSessionTags": False,
        **fields,
        "clusterName": cluster.name,
        "associationId": identifier,
        "associationArn": cluster.child_arn("podidentityassociation", identifier),
        "createdAt": time.time(),
        "modifiedAt": time.time(),
    }
    return cluster.associations[identifier]


def _association(call: Call) -> Json:
    if association := call.cluster.associations.get(call["associationId"]):
        return association
    raise not_found(f"No pod identity association found for ID: {call['associationId']}")
