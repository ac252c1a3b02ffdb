"""The sweep that our own stacks run at destroy time, between the cluster's deletion and the subnets'."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from itertools import chain

from eksready.clients.aws import asking
from eksready.clock import SystemClock
from eksready.guard.console import Console
from eksready.guard.spec import Spec
from eksready.teardown import guardduty, outside, volumes
from eksready.teardown.interruption import PARTLY, if_interrupted
from eksready.teardown.removal import Found, describe
from eksready.teardown.remover import Remover
from eksready.teardown.target import Target

_PATIENCE = timedelta(minutes=3)


@if_interrupted(PARTLY)
def run(spec: Spec, write: Callable[[str], None], enforcing: bool) -> None:
    """Terraform also runs this when the node is replaced. No one was asked, so it never deletes what serves."""
    console, target = Console(write), Target.open(spec.cluster_name, spec.access, SystemClock(), spec.cluster_arn)
    if target.describe() is not None:
        console.say(f"{target.name} still exists, so nothing is swept")
        return
    if not spec.subnets:
        return
    with asking():
        subnets = target.aws.ec2.describe_subnets(Filters=[{"Name": "subnet-id", "Values": list(spec.subnets)}])
    target.vpc = next((each["VpcId"] for each in subnets["Subnets"]), "")
    find = partial(outside.leftovers, target, with_orphans=False)
    left: list[Found] = [*Remover(target, console.say).clear(find, _PATIENCE)] if enforcing else find()
    # A spec does not say whether the VPC goes too, so what GuardDuty made is only named.
    for each in chain(left, guardduty.named(target), volumes.find(target, ask_kubernetes=False)):
        console.say(describe(each))
