"""What EC2 refuses to delete while something uses it. moto deletes almost anything."""

from collections.abc import Callable
from typing import Any

from moto.ec2.exceptions import DependencyViolationError, EC2ClientError
from moto.ec2.models import EC2Backend


def enforce() -> None:
    """Put a check before each of moto's deletions."""
    for check in (
        _delete_subnet,
        _delete_security_group,
        _delete_vpc,
        _detach_internet_gateway,
        _delete_network_interface,
    ):
        _guard(check.__name__.removeprefix("_"), check)


def _guard(method: str, check: Callable[..., None]) -> None:
    original = getattr(EC2Backend, method)

    def guarded(*arguments: Any, **keywords: Any) -> Any:
        check(*arguments, **keywords)
        return original(*arguments, **keywords)

    setattr(EC2Backend, method, guarded)


def _interfaces(ec2: Any) -> list[Any]:
    # moto keeps the primary interface of an instance that RunInstances made, after the instance has gone.
    return [each for each in ec2.enis.values() if not (each.instance and each.instance.state == "terminated")]


def _delete_subnet(ec2: Any, subnet_id: str) -> None:
    if any(each.subnet.id == subnet_id for each in _interfaces(ec2)):
        raise DependencyViolationError(f"The subnet '{subnet_id}' has dependencies and cannot be deleted.")


def _delete_security_group(ec2: Any, name: str | None = None, group_id: str | None = None) -> None:
    if any(group.id == group_id or group.name == name for each in _interfaces(ec2) for group in each.group_set):
        raise DependencyViolationError(f"resource {group_id or name} has a dependent object")


def _delete_vpc(ec2: Any, vpc_id: str) -> None:
    has_groups = any(group.name != "default" for group in ec2.groups.get(vpc_id, {}).values())
    if has_groups or any(gateway.vpc and gateway.vpc.id == vpc_id for gateway in ec2.internet_gateways.values()):
        raise DependencyViolationError(f"The vpc '{vpc_id}' has dependencies and cannot be deleted.")


def _detach_internet_gateway(ec2: Any, internet_gateway_id: str, vpc_id: str) -> None:
    if any(each.public_ip and each.subnet.vpc_id == vpc_id for each in _interfaces(ec2)):
        raise DependencyViolationError(
            f"Network {vpc_id} has some mapped public address(es). "
            "Please unmap those public address(es) before detaching the gateway."
        )


def _delete_network_interface(ec2: Any, eni_id: str) -> None:
    if eni_id in ec2.enis and ec2.enis[eni_id].requester_managed:
        raise EC2ClientError("InvalidParameterValue", f"Network interface '{eni_id}' is currently in use.")
