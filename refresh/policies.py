"""AWS managed policies that clusters, nodes and add-ons commonly have, from moto's copy of them all."""

import json
from importlib.metadata import version
from typing import Any

from moto.iam.aws_managed_policies import aws_managed_policies_data

from eksready.catalogue import CATALOGUE
from eksready.catalogue.facts import Table
from eksready.model.iam import statements, strings

_BESIDE_THE_CATALOGUES = (
    "AWSXRayDaemonWriteAccess",
    "AdministratorAccess",
    "AmazonEBSCSIDriverEKSClusterScopedPolicy",
    "AmazonEC2ContainerRegistryFullAccess",
    "AmazonEC2ContainerRegistryPowerUser",
    "AmazonEC2ContainerRegistryPullOnly",
    "AmazonEC2ContainerRegistryReadOnly",
    "AmazonEC2FullAccess",
    "AmazonEC2ReadOnlyAccess",
    "AmazonEC2RoleforSSM",
    "AmazonEKSBlockStoragePolicy",
    "AmazonEKSBlockStoragePolicyV2",
    "AmazonEKSClusterPolicy",
    "AmazonEKSComputePolicy",
    "AmazonEKSFargatePodExecutionRolePolicy",
    "AmazonEKSLoadBalancingPolicy",
    "AmazonEKSNetworkingPolicy",
    "AmazonEKSServicePolicy",
    "AmazonEKSVPCResourceController",
    "AmazonEKSWorkerNodeMinimalPolicy",
    "AmazonEKSWorkerNodePolicy",
    "AmazonElasticContainerRegistryPublicReadOnly",
    "AmazonRoute53FullAccess",
    "AmazonS3FullAccess",
    "AmazonS3ReadOnlyAccess",
    "AmazonSSMManagedInstanceCore",
    "AmazonSSMPatchAssociation",
    "AmazonSageMakerHyperPodInferenceAccess",
    "CloudWatchLogsFullAccess",
    "ElasticLoadBalancingFullAccess",
    "PowerUserAccess",
)


def tables() -> dict[str, Table]:
    published = json.loads(aws_managed_policies_data)
    of_addons = (x.rpartition("/")[2] for each in CATALOGUE.values() for x in (*each.policies, *each.narrower_policies))
    rows = {name: _row(name, published[name]) for name in (*_BESIDE_THE_CATALOGUES, *of_addons)}
    # moto does not date its copy, which is at least as new as the last change in it.
    as_of = max(each["UpdateDate"] for each in published.values())[:10]
    source = f"AWS's managed policies, as copied in moto {version('moto')} (github.com/getmoto/moto, Apache-2.0)"
    return {"policies": Table(as_of, source, rows)}


def _row(name: str, policy: dict[str, Any]) -> dict[str, Any]:
    found = list(statements(policy["Document"]))
    if any(x["Effect"] == "Deny" and not x.get("Condition") and "*" in strings(x.get("Resource")) for x in found):
        raise ValueError(f"{name} denies an action outright, and the table holds only what is allowed")
    allowing = [each for each in found if each["Effect"] == "Allow"]
    actions = {"Action": sorted({action for each in allowing for action in strings(each.get("Action"))})}
    all_but = [{"NotAction": sorted(strings(each["NotAction"]))} for each in allowing if "NotAction" in each]
    return {"path": policy["Path"], "allows": [actions, *all_but]}
