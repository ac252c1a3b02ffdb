"""Says what a run will create and cost, and gets a yes that cannot be given by accident."""

import sys
from collections.abc import Sequence

from acceptance import shape
from acceptance.account import Caller
from acceptance.output import say
from acceptance.run import Run
from eksready.errors import InputError

VARIABLE = "TEST_AWS_ACCOUNT"

# Rough On-Demand prices in us-east-1, in US dollars an hour.
_BILLED = {
    "1 EKS cluster, with a public endpoint": 0.10,
    f"{shape.NODES} {shape.INSTANCE_TYPE} instances, with {shape.DISK_GIB} GiB disks": shape.NODES * 0.044,
    "1 NAT gateway, with its address": 0.05,
}


def show(caller: Caller, run: Run, scenarios: Sequence[str]) -> None:
    say("This creates resources that COST MONEY, and then deletes them.\n")
    say(f"  Account    {caller.account}, as {caller.arn}")
    say(f"  Region     {caller.region}")
    say(f"  Scenarios  {', '.join(scenarios)}, on Kubernetes {run.version}")
    say(f"  Tag        {shape.TAG}={run.name}")
    say("  Creates    a VPC with its subnets and routes, IAM roles, an Auto Scaling group, and")
    for what, price in _BILLED.items():
        say(f"               {what:48}${price:.2f} an hour")
    say("  Takes      about an hour, clean-up included")
    say(f"  Costs      about ${sum(_BILLED.values()):.2f} an hour and a few cents of traffic, until it is cleaned up")
    say("\nThe prices and the duration are estimates. Prices are for us-east-1, and yours may be higher.\n")


def require(account: str, given: str) -> None:
    """Returns only if the account's id was given or typed."""
    if not given:
        if not (sys.stdin and sys.stdin.isatty()):
            raise InputError(f"There is no terminal to ask, so nothing was created. To agree, set {VARIABLE}={account}")
        print("Type the account's id to go on: ", end="", flush=True)
        given = sys.stdin.readline()
    if given.strip() != account:
        raise InputError(f"{given.strip()!r} is not the id of the account in use ({account}), so nothing was created.")
