"""The addresses that pods take from their nodes' subnets: one each, with no warm pool."""

from collections import defaultdict
from typing import Any

from moto.ec2.models import ec2_backends
from moto.ec2.models.subnets import Subnet

from eksready_sandbox.aws.account import Account
from eksready_sandbox.aws.fleet import Fleet, Machine
from eksready_sandbox.environment import ACCOUNT_ID


class Addresses:
    """Makes moto's AvailableIpAddressCount fall as pods start. There is one for each process."""

    def __init__(self, account: Account, fleet: Fleet) -> None:
        self._account = account
        self._held: dict[str, dict[str, int]] = defaultdict(dict)
        """By subnet and instance."""
        subnet_class: Any = Subnet
        without_pods = subnet_class.available_ip_address_count.fget

        def available(subnet: Any) -> int:
            held = sum(count for instance, count in self._held[subnet.id].items() if fleet.is_running(instance))
            return max(int(without_pods(subnet)) - held, 0)

        subnet_class.available_ip_address_count = property(available)

    def hold(self, machine: Machine, count: int) -> None:
        """Say how many addresses an instance's pods have."""
        with self._account.lock:
            if self._held[machine.subnet_id].get(machine.id, 0) != count:
                self._held[machine.subnet_id][machine.id] = count
                self._account.forget("ec2")

    def take(self, machine: Machine) -> bool:
        """Give an instance one more, if its subnet has any."""
        with self._account.lock:
            if not ec2_backends[ACCOUNT_ID][machine.region].get_subnet(machine.subnet_id).available_ip_address_count:
                return False
            self.hold(machine, self._held[machine.subnet_id].get(machine.id, 0) + 1)
            return True
