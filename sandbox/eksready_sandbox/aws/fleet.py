"""The instances of Auto Scaling groups and of NodeClaims.

moto launches every instance into a group's first subnet from the template's default version, never fails, and keeps no
scaling activities. This module replaces its launch and its list of activities, and remembers what each
instance booted with.
"""

import base64
import contextlib
import gzip
import time
import uuid
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from moto.autoscaling.models import FakeAutoScalingGroup, InstanceState, autoscaling_backends
from moto.autoscaling.responses import AutoScalingResponse
from moto.core.exceptions import ServiceException
from moto.core.responses import ActionResult
from moto.ec2.models import ec2_backends

from eksready_sandbox.aws import keys
from eksready_sandbox.aws.account import Account
from eksready_sandbox.aws.reach import Interface
from eksready_sandbox.environment import ACCOUNT_ID
from eksready_sandbox.json_types import Json, dig

_FROM_SSM = "resolve:ssm:"
_QUOTA_MESSAGE = (
    "Could not launch On-Demand Instances. VcpuLimitExceeded - You have requested more vCPU capacity than your current "
    "vCPU limit allows for the instance bucket that the specified instance type belongs to. "
    "Launching EC2 instance failed."
)
_KEY_MESSAGE = (
    "Instance became unhealthy while waiting for instance to be in InService state. Termination Reason: "
    "Client.InvalidKMSKey.InvalidState: The KMS key provided is in an incorrect state"
)
# What EKS's images ask for, where the launch says nothing.
_METADATA: Json = {"HttpTokens": "required", "HttpPutResponseHopLimit": 2}


@dataclass(frozen=True)
class Launch:
    """What an instance boots with."""

    image: str
    instance_type: str
    user_data: str
    profile: str | None
    security_groups: tuple[str, ...]
    public_ip: bool | None
    metadata: Json = field(default_factory=dict)
    """EC2's `MetadataOptions`."""
    disk_keys: tuple[str, ...] = ()


@dataclass(frozen=True)
class Machine:
    """A running instance."""

    id: str
    region: str
    zone: str
    subnet_id: str
    address: str
    dns_name: str
    launch: Launch
    launched: float

    @property
    def provider_id(self) -> str:
        return f"aws:///{self.zone}/{self.id}"


@dataclass(frozen=True)
class Group:
    """An Auto Scaling group at one moment."""

    name: str
    desired: int
    maximum: int
    zones: tuple[str, ...]
    tag_keys: frozenset[str]
    launch: Launch
    machines: tuple[Machine, ...]
    failure: str | None
    """Why the latest launch failed, if it did."""


class Fleet:
    """Launches instances for moto's groups, within the quota. There is one for each process."""

    def __init__(self, account: Account, quota: Callable[[], int | None]) -> None:
        self._account = account
        self._quota = quota
        self._machines: dict[str, Machine] = {}
        self._instances: dict[str, Any] = {}
        self._activities: dict[str, list[Json]] = {}
        group_class: Any = FakeAutoScalingGroup
        group_class.replace_autoscaling_group_instances = lambda group, count, tags: self._launch(group, count, tags)
        response_class: Any = AutoScalingResponse
        response_class.describe_scaling_activities = lambda response: self._describe_activities(response)

    def groups(self, region: str) -> list[Group]:
        """Every group of a region. One that is short of instances tries again first, as the quota may have room now."""
        with self._account.lock:
            found = []
            for group in self._moto_groups(region):
                if self._failure(group) and not self._obstacle(group):
                    group.set_desired_capacity(group.desired_capacity)
                running = [state.instance.id for state in group.instance_states if state.instance.state == "running"]
                found.append(
                    Group(
                        name=group.name,
                        desired=group.desired_capacity or 0,
                        maximum=group.max_size or 0,
                        zones=tuple(group.availability_zones),
                        tag_keys=frozenset(tag["Key"] for tag in group.tags),
                        launch=self._resolved_launch(group),
                        machines=tuple(self._machines[id_] for id_ in running if id_ in self._machines),
                        failure=self._failure(group),
                    )
                )
            return found

    def launch(self, region: str, subnet_id: str, launch: Launch, tags: dict[str, str]) -> Machine:
        """Run an instance outside any group."""
        with self._account.lock:
            ec2 = ec2_backends[ACCOUNT_ID][region]
            return self._run(ec2, ec2.get_subnet(subnet_id), launch, tags)

    def is_running(self, instance_id: str) -> bool:
        """Whether an instance that the fleet launched still runs."""
        return bool(self._instances[instance_id].state == "running")

    def interface(self, machine: Machine) -> Interface:
        """An instance's network interface as it is now. Its groups and its public address can be changed."""
        instance = self._instances[machine.id]
        primary = instance.nics[0]
        groups = tuple(sorted(each.id for each in instance.security_groups or primary.group_set))
        return Interface(machine.region, machine.subnet_id, groups, machine.address, primary.public_ip)

    def serves_metadata(self, machine: Machine, hops: int) -> bool:
        """Whether a caller so many hops away gets the instance's role. The limit applies only to IMDSv2's token."""
        options = self._instances[machine.id].metadata_options
        is_near = options.http_tokens == "optional" or options.http_put_response_hop_limit >= hops
        return bool(options.http_endpoint != "disabled" and is_near)

    def terminate(self, instance_id: str) -> None:
        """End an instance that is outside any group, unless it has ended."""
        with self._account.lock:
            instance = self._instances[instance_id]
            if instance.state != "terminated":
                instance.ec2_backend.terminate_instances([instance_id])
                self._account.forget("ec2")

    def _resolved_launch(self, group: Any) -> Launch:
        launch = _launch_of(group)
        if not launch.image.startswith(_FROM_SSM):
            return launch
        reply = self._account.read("ssm", "get_parameter", group.region, Name=launch.image.removeprefix(_FROM_SSM))
        return replace(launch, image=dig(reply, "Parameter", "Value", default=launch.image))

    def _moto_groups(self, region: str) -> list[Any]:
        if region not in self._account.regions["autoscaling"]:
            return []
        return list(autoscaling_backends[ACCOUNT_ID][region].autoscaling_groups.values())

    def _failure(self, group: Any) -> str | None:
        latest = self._activities.get(group.arn, [{}])[-1]
        short = len(group.instance_states) < (group.desired_capacity or 0)
        return latest.get("StatusMessage") if short else None

    def _has_room(self, launching: Any = None) -> bool:
        quota = self._quota()
        if quota is None:
            return True
        # A group that is being created is not in moto's list yet.
        groups = {group for region in self._account.regions["autoscaling"] for group in self._moto_groups(region)}
        return sum(len(group.instance_states) for group in groups | {launching} if group) < quota

    def _obstacle(self, group: Any) -> str | None:
        """Why a group cannot launch an instance now."""
        if not self._has_room(group):
            return _QUOTA_MESSAGE
        launch = self._resolved_launch(group)
        if not all(keys.encrypts_disks(self._account, group.region, key) for key in launch.disk_keys):
            return _KEY_MESSAGE
        if (image := launch.image).startswith(_FROM_SSM):
            return f"The SSM parameter {image.removeprefix(_FROM_SSM)} was not found. Launching EC2 instance failed."
        subnets = _subnets_of(group)
        if not any(subnet.available_ip_address_count for subnet in subnets):
            return (
                f"There are not enough free addresses in subnet '{subnets[0].id}' to satisfy the requested number of "
                "instances. Launching EC2 instance failed."
            )
        return None

    def _launch(self, group: Any, count: int, tags: dict[str, str]) -> None:
        for _ in range(count):
            if obstacle := self._obstacle(group):
                description = f"Launching a new EC2 instance.  Status Reason: {obstacle}"
                self._record(group, description, StatusCode="Failed", StatusMessage=obstacle)
                return
            machine = self._run_in_group(group, {**tags, "aws:autoscaling:groupName": group.name})
            self._record(group, f"Launching a new EC2 instance: {machine.id}", StatusCode="Successful")

    def _run_in_group(self, group: Any, tags: dict[str, str]) -> Machine:
        used = Counter(state.instance.subnet_id for state in group.instance_states)
        subnet = min(_subnets_of(group), key=lambda each: (not each.available_ip_address_count, used[each.id]))
        template = group.ec2_launch_template
        machine = self._run(
            group.ec2_backend,
            subnet,
            self._resolved_launch(group),
            tags,
            launch_config=group.launch_config,
            launch_template=template and {"LaunchTemplateId": template.id, "Version": _template_version(group).number},
        )
        instance = self._instances[machine.id]
        instance.autoscaling_group = group
        group.instance_states.append(
            InstanceState(instance, protected_from_scale_in=group.new_instances_protected_from_scale_in)
        )
        return machine

    def _run(self, ec2: Any, subnet: Any, launch: Launch, tags: dict[str, str], **source: Any) -> Machine:
        public = bool(subnet.map_public_ip_on_launch) if launch.public_ip is None else launch.public_ip
        instance = ec2.run_instances(
            launch.image,
            1,
            None,
            [name for name in launch.security_groups if ec2.get_security_group_by_name_or_id(name)],
            instance_type=launch.instance_type,
            is_instance_type_default=False,
            tags={"instance": tags},
            associate_public_ip=public,
            metadata_options=_METADATA | launch.metadata,
            subnet_id=subnet.id,
            region_name=ec2.region_name,
            **source,
        ).instances[0]
        for interface in instance.nics.values():
            interface.delete_on_termination = True
        if launch.profile:
            # A profile that does not exist leaves the instance without a role, and so it never joins.
            with contextlib.suppress(ServiceException):
                ec2.associate_iam_instance_profile(instance.id, launch.profile.rpartition("/")[2])
        self._account.forget("ec2")
        self._instances[instance.id] = instance
        self._machines[instance.id] = Machine(
            id=instance.id,
            region=ec2.region_name,
            zone=subnet.availability_zone,
            subnet_id=subnet.id,
            address=instance.private_ip,
            dns_name=instance.private_dns_name,
            launch=launch,
            launched=time.monotonic(),
        )
        return self._machines[instance.id]

    def _record(self, group: Any, description: str, **outcome: str) -> None:
        now = datetime.now(UTC)
        self._activities.setdefault(group.arn, []).append(
            {
                "ActivityId": str(uuid.uuid4()),
                "AutoScalingGroupName": group.name,
                "AutoScalingGroupARN": group.arn,
                "Description": description,
                "Cause": "An instance was started in response to a difference between desired and actual capacity.",
                "StartTime": now,
                "EndTime": now,
                "Progress": 100,
                **outcome,
            }
        )

    def _describe_activities(self, response: Any) -> ActionResult:
        name = response._get_param("AutoScalingGroupName")
        activities = [
            activity
            for group in self._moto_groups(response.region)
            if name in (None, group.name)
            for activity in reversed(self._activities.get(group.arn, []))
        ]
        return ActionResult({"Activities": activities[: response._get_int_param("MaxRecords") or 100]})


def _subnets_of(group: Any) -> list[Any]:
    if group.vpc_zone_identifier:
        return [group.ec2_backend.get_subnet(subnet_id) for subnet_id in group.vpc_zone_identifier.split(",")]
    return [group.ec2_backend.get_default_subnets()[zone] for zone in group.availability_zones]


def _template_version(group: Any) -> Any:
    return group.ec2_launch_template.get_version(group.launch_template_version)


def _launch_of(group: Any) -> Launch:
    if group.ec2_launch_template is None:
        config = group.launch_config
        return Launch(
            image=config.image_id,
            instance_type=config.instance_type,
            user_data=decode_user_data(config.user_data),
            profile=config.instance_profile_name,
            security_groups=tuple(config.security_groups),
            public_ip=config.associate_public_ip_address,
            metadata=dict(config.metadata_options or {}),
        )
    data = _template_version(group).data
    interface = (data.get("NetworkInterfaces") or [{}])[0]
    override = (dig(group.mixed_instances_policy, "LaunchTemplate", "Overrides") or [{}])[0]
    return Launch(
        image=data.get("ImageId", ""),
        instance_type=override.get("InstanceType") or data.get("InstanceType") or "m5.large",
        user_data=decode_user_data(data.get("UserData")),
        profile=dig(data, "IamInstanceProfile", "Arn") or dig(data, "IamInstanceProfile", "Name"),
        security_groups=tuple(data.get("SecurityGroupIds") or interface.get("Groups") or ()),
        public_ip=interface.get("AssociatePublicIpAddress"),
        metadata={key: value for key, value in data.get("MetadataOptions", {}).items() if value},
        disk_keys=tuple(filter(None, (dig(each, "Ebs", "KmsKeyId") for each in data.get("BlockDeviceMappings", [])))),
    )


def decode_user_data(user_data: object) -> str:
    """The text of user data, which is in base64 and may be compressed."""
    raw = base64.b64decode(str(user_data or ""))
    return (gzip.decompress(raw) if raw.startswith(b"\x1f\x8b") else raw).decode(errors="replace")
