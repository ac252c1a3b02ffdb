"""Tags on any EKS resource."""

import contextlib
from collections.abc import Iterator

from eksready_sandbox.eks.call import Call
from eksready_sandbox.eks.errors import EksError
from eksready_sandbox.json_types import Json

_ARN_KEYS = ("arn", "nodegroupArn", "fargateProfileArn", "addonArn", "accessEntryArn", "associationArn")


def tag_resource(call: Call) -> Json:
    with _tags(call) as tags:
        tags.update(call["tags"])
    return {}


def untag_resource(call: Call) -> Json:
    with _tags(call) as tags:
        for key in call["tagKeys"]:
            tags.pop(key, None)
    return {}


def list_tags_for_resource(call: Call) -> Json:
    with _tags(call) as tags:
        return {"tags": dict(tags)}


@contextlib.contextmanager
def _tags(call: Call) -> Iterator[dict[str, str]]:
    for cluster in list(call.world.clusters.values()):
        with cluster.lock:
            resources = [cluster, *cluster.nodegroups.values(), *cluster.profiles.values(), *cluster.addons.values()]
            documents = [resource.document for resource in resources]
            documents += [*(entry.document for entry in cluster.entries.values()), *cluster.associations.values()]
            for document in documents:
                if any(document.get(key) == call["resourceArn"] for key in _ARN_KEYS):
                    yield document["tags"]
                    return
    raise EksError(404, "NotFoundException", f"No resource found for ARN: {call['resourceArn']}")
