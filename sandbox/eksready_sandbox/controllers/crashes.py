"""Why CoreDNS, and the containers that call AWS, exit."""

from dataclasses import dataclass

from eksready_sandbox.controllers import coredns, paths
from eksready_sandbox.controllers.context import Context, Host
from eksready_sandbox.controllers.credentials import NO_METADATA, REGION_VARIABLES, Call, call_error, has_metadata
from eksready_sandbox.controllers.processes import KARPENTER, Process, program_of
from eksready_sandbox.json_types import Json, dig
from eksready_sandbox.karpenter import calls
from eksready_sandbox.kube.objects import is_ready


@dataclass(frozen=True)
class Crash:
    """Why a container exits."""

    message: str
    """Its termination message."""
    event: tuple[str, str] | None = None
    """The reason and the message of a warning about its pod."""


def crash(context: Context, pod: Json, host: Host) -> Crash | None:
    """Why a pod's container exits, if it does."""
    service_account = pod["spec"].get("serviceAccountName")
    if service_account == "ebs-csi-controller-sa":
        error = call_error(context, pod, host, Call("ec2:DescribeAvailabilityZones"))
        return Crash(f"Failed health check (verify network connection and IAM credentials): {error}") if error else None
    if service_account == "aws-node":
        return _cni(context, pod, host) if context.settings.check_node_role else None
    # CoreDNS and the two controllers exit only as they start. Later, what fails is tried again.
    is_running = "running" in dig(pod, "status", "containerStatuses", default=[{}])[0].get("state", {})
    if not is_running and service_account == "coredns":
        error = coredns.parse_error(coredns.corefile_of(context, pod) or "")
        return Crash(error) if error else None
    if is_running or not (program := program_of(pod)):
        return None
    message = (_karpenter if program == KARPENTER else _load_balancer_controller)(Process(context, pod, host))
    return Crash(message) if message else None


def _cni(context: Context, pod: Json, host: Host) -> Crash | None:
    assign = "ec2:AssignIpv6Addresses" if context.cluster.is_ipv6 else "ec2:AssignPrivateIpAddresses"
    for call in (Call("ec2:DescribeNetworkInterfaces"), Call(assign, resource=None)):
        error = call_error(context, pod, host, call)
        if error and "UnauthorizedOperation" in error:
            text = f"Unauthorized operation: failed to call {call.action} due to missing permissions."
            return Crash(error, ("MissingIAMPermissions", text))
        # Once it has started, it has addresses in hand and outlasts an outage of the network.
        if error and not (is_ready(pod) and error.endswith(paths.TIMEOUT)):
            return Crash(f"Checking for IPAM connectivity... {error}")
    return None


def _knows_region(process: Process) -> bool:
    is_set = any(process.variable(name) is not None for name in REGION_VARIABLES)
    return is_set or has_metadata(process.context, process.pod, process.host)


def _karpenter(process: Process) -> str | None:
    if not _knows_region(process):
        return f"panic: unable to determine region from IMDS: {NO_METADATA}"
    if error := process.error([Call("ec2:DescribeInstanceTypes")]):
        return f"ec2 api connectivity check failed: {error}"
    if process.variable("CLUSTER_ENDPOINT") is None and (error := calls.describe_cluster_error(process)):
        return f"failed detecting cluster endpoint: {error}"
    return None


def _load_balancer_controller(process: Process) -> str | None:
    lead = "unable to initialize AWS cloud:"
    if not process.flag("aws-region") and not _knows_region(process):
        return f"{lead} failed to introspect region from EC2Metadata, specify --aws-region instead: {NO_METADATA}"
    if process.flag("aws-vpc-id"):
        return None
    if process.flag("aws-vpc-tags"):
        error = process.error([Call("ec2:DescribeVpcs")])
        return error and f"{lead} failed to get VPC ID: failed to fetch VPC ID with tags: {error}"
    if has_metadata(process.context, process.pod, process.host):
        return None
    return f"{lead} failed to get VPC ID: failed to fetch VPC ID from instance metadata: {NO_METADATA}"
