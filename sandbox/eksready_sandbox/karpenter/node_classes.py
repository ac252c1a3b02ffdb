"""An EC2NodeClass's life: what it selects, whether the controller may launch with it, and its finalizer."""

import contextlib
import zlib

from botocore.exceptions import ClientError

from eksready_sandbox.aws import iam
from eksready_sandbox.controllers.context import Context
from eksready_sandbox.controllers.credentials import Call
from eksready_sandbox.controllers.processes import Process
from eksready_sandbox.environment import ACCOUNT_ID
from eksready_sandbox.json_types import Json, dig
from eksready_sandbox.karpenter import calls, offers
from eksready_sandbox.karpenter.kinds import KARPENTER_CLASSES, KARPENTER_GROUP, class_name, is_auto
from eksready_sandbox.kube.client import MERGE
from eksready_sandbox.kube.objects import Verdict, conditions_from, is_deleted

FINALIZER = f"{KARPENTER_GROUP}/termination"
_TRUE = Verdict("True")
# The controller puts the error of a call only in its log.
_AWAITED = Verdict("Unknown", "AwaitingReconciliation", "object is awaiting reconciliation")


class NodeClasses:
    """The node classes of a cluster in which Karpenter's own pod runs."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.mirror = context.mirror(KARPENTER_CLASSES)

    def reconcile(self, process: Process, claims: list[Json]) -> None:
        for item in self.mirror.all():
            name = item["metadata"]["name"]
            path, is_held = f"{KARPENTER_CLASSES}/{name}", FINALIZER in item["metadata"].get("finalizers", [])
            if is_deleted(item):
                is_used = any(class_name(claim) == name and not is_auto(claim) for claim in claims)
                if is_held and not is_used and self._clean_up(process, item):
                    self.mirror.put(self._context.set_finalizer(path, item, FINALIZER, present=False))
                continue
            if not is_held:
                item = self._context.set_finalizer(path, item, FINALIZER, present=True)
            status = self._status(process, item)
            if any(dig(item, "status", key) != value for key, value in status.items()):
                item = self._context.kube.request("PATCH", f"{path}/status", {"status": status}, MERGE)
            self.mirror.put(item)

    def _status(self, process: Process, item: Json) -> Json:
        def ask(needed: list[Call], found: object = True, kind: str = "") -> Verdict:
            if error := process.error(needed):
                process.log(f"EC2NodeClass {item['metadata']['name']}: {error}")
                return _AWAITED
            return _TRUE if found else Verdict("False", f"{kind}sNotFound", f"{kind}Selector did not match any {kind}s")

        subnets, groups = offers.subnets(self._context, item), offers.security_groups(self._context, item)
        profile = dig(item, "spec", "instanceProfile") or self._own_profile(process, item)
        verdicts = {
            "AMIsReady": ask(calls.images(process, item)),
            "SubnetsReady": ask([Call("ec2:DescribeSubnets")], subnets, "Subnet"),
            "SecurityGroupsReady": ask([Call("ec2:DescribeSecurityGroups")], groups, "SecurityGroup"),
            "InstanceProfileReady": _TRUE if profile else _AWAITED,
        }
        if (worst := _worst(verdicts)) == "True":
            verdicts["ValidationSucceeded"] = self._validate(process, item, profile)
        else:
            verdicts["ValidationSucceeded"] = Verdict(worst, "DependenciesNotReady", "Awaiting the other conditions")
        worst = _worst(verdicts)
        blamed = ", ".join(f"{kind}={worst}" for kind, verdict in verdicts.items() if verdict.status == worst)
        verdicts["Ready"] = _TRUE if worst == "True" else Verdict(worst, "UnhealthyDependents", blamed)
        places = [{"id": x["SubnetId"], "zone": x["AvailabilityZone"]} for x in subnets]
        return {
            "conditions": conditions_from(item, verdicts),
            "subnets": sorted(places, key=lambda each: each["id"]) or None,
            "securityGroups": [{"id": each} for each in sorted(groups)] or None,
            "instanceProfile": profile,
        }

    def _validate(self, process: Process, item: Json, profile: str | None) -> Verdict:
        """The controller tries each call of a launch as a dry run."""
        lead, spec = f"EC2NodeClass {item['metadata']['name']}:", item.get("spec", {})
        aliases = [term.get("alias", "") for term in spec.get("amiSelectorTerms", [])]
        is_al2023 = spec.get("amiFamily") == "AL2023" or any(each.startswith("al2023@") for each in aliases)
        if is_al2023 and (error := calls.describe_cluster_error(process)):
            process.log(f"{lead} {error}")
            return Verdict("False", "ClusterCIDRResolutionFailed", "Failed to detect the cluster CIDR")
        if (role := iam.profile_role(self._context.world.account, profile)) is None:
            process.log(f"{lead} the instance profile {profile} does not exist, or has no role")
            return _AWAITED
        for action in calls.LAUNCH_ACTIONS:
            if error := process.error(calls.launch(process, action, calls.tags(process, item, "dry-run"), role)):
                process.log(f"{lead} {error}")
                reason = f"{action.removeprefix('ec2:')}AuthCheckFailed"
                return Verdict("False", reason, f"Controller isn't authorized to call {action}")
        return _TRUE

    def _own_profile(self, process: Process, item: Json) -> str | None:
        """The one that the controller keeps for a class's role, once it has been able to make it."""
        account, name, role = self._context.world.account, _own_name(process, item), dig(item, "spec", "role")
        if role is None:
            return None
        if iam.role_name(iam.profile_role(account, name) or "") == iam.role_name(role):
            return name
        arn = dig(account.read("iam", "get_role", RoleName=iam.role_name(role)), "Role", "Arn")
        error = arn and process.error(calls.make_profile(process, item, _profile_arn(name), arn))
        if error or not arn:
            process.log(f"EC2NodeClass {item['metadata']['name']}: {error or f'the role {role} does not exist'}")
            return None
        self._delete_profile(name)
        account.client("iam").create_instance_profile(InstanceProfileName=name)
        account.client("iam").add_role_to_instance_profile(InstanceProfileName=name, RoleName=iam.role_name(role))
        return name

    def _delete_profile(self, name: str) -> None:
        account = self._context.world.account
        if role := iam.profile_role(account, name):
            client = account.client("iam")
            client.remove_role_from_instance_profile(InstanceProfileName=name, RoleName=iam.role_name(role))
        with contextlib.suppress(ClientError):
            account.client("iam").delete_instance_profile(InstanceProfileName=name)

    def _clean_up(self, process: Process, item: Json) -> bool:
        account, region, name = self._context.world.account, self._context.cluster.region, _own_name(process, item)
        has_profile = account.read("iam", "get_instance_profile", InstanceProfileName=name) is not None
        profile, has_template = _profile_arn(name) if has_profile else None, _has_template(process, item)
        if error := process.error(calls.clean_up(process, item, profile, has_template=has_template)):
            process.log(f"EC2NodeClass {item['metadata']['name']}: {error}")
            return False
        if has_profile:
            self._delete_profile(name)
        if has_template:
            account.client("ec2", region).delete_launch_template(LaunchTemplateName=_template_name(process, item))
        return True


def keep_launch_template(process: Process, item: Json) -> None:
    """Each class that has launched has one, which only its finalizer deletes."""
    if not _has_template(process, item):
        labels = calls.tags(process, item) | {f"{KARPENTER_GROUP}/cluster": calls.cluster_name(process)}
        pairs = [{"Key": key, "Value": value} for key, value in labels.items()]
        process.context.world.account.client("ec2", process.context.cluster.region).create_launch_template(
            LaunchTemplateName=_template_name(process, item),
            LaunchTemplateData={"MetadataOptions": {"HttpTokens": "required"}},
            TagSpecifications=[{"ResourceType": "launch-template", "Tags": pairs}],
        )


def _has_template(process: Process, item: Json) -> bool:
    account, region = process.context.world.account, process.context.cluster.region
    templates = account.items("ec2", "describe_launch_templates", "LaunchTemplates", region)
    return any(each["LaunchTemplateName"] == _template_name(process, item) for each in templates)


def _own_name(process: Process, item: Json) -> str:
    return f"{calls.cluster_name(process)}_{zlib.crc32(item['metadata']['uid'].encode())}"


def _template_name(process: Process, item: Json) -> str:
    return f"{KARPENTER_GROUP}/{_own_name(process, item)}"


def _profile_arn(name: str) -> str:
    return f"arn:aws:iam::{ACCOUNT_ID}:instance-profile/{name}"


def _worst(verdicts: dict[str, Verdict]) -> str:
    return min((each.status for each in verdicts.values()), key=["False", "Unknown", "True"].index)
