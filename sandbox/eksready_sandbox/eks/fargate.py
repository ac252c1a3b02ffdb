"""Fargate profile operations."""

import time
import uuid

from eksready_sandbox.eks import access
from eksready_sandbox.eks.call import Call
from eksready_sandbox.eks.errors import in_use, not_found
from eksready_sandbox.eks.refusals import fargate_profile
from eksready_sandbox.eks.state import Resource
from eksready_sandbox.json_types import Json


def create_fargate_profile(call: Call) -> Json:
    cluster, name = call.active_cluster, call["fargateProfileName"]
    if name in cluster.profiles:
        raise in_use(f"A Fargate Profile already exists with this name in this cluster: {name}")
    fargate_profile.check(call)
    access.admit_compute(cluster, call["podExecutionRoleArn"], "FARGATE_LINUX")
    document = {
        "tags": {},
        "subnets": cluster.document["resourcesVpcConfig"]["subnetIds"],
        **call.echo(),
        "fargateProfileArn": cluster.child_arn("fargateprofile", f"{name}/{uuid.uuid4()}"),
        "createdAt": time.time(),
        "status": "CREATING",
        "health": {"issues": []},
    }
    cluster.profiles[name] = Resource(document)
    return {"fargateProfile": document}


def describe_fargate_profile(call: Call) -> Json:
    return {"fargateProfile": _profile(call).document}


def list_fargate_profiles(call: Call) -> Json:
    return call.page("fargateProfileNames", sorted(call.cluster.profiles))


def delete_fargate_profile(call: Call) -> Json:
    _profile(call).report("DELETING")
    return describe_fargate_profile(call)


def _profile(call: Call) -> Resource:
    if profile := call.cluster.profiles.get(call["fargateProfileName"]):
        return profile
    raise not_found(f"No Fargate Profile found with name: {call['fargateProfileName']}.")
