"""Reach, through the live source, against the sandbox on random networks. EKSREADY_PATH_SEEDS=300 tries that many."""

from dataclasses import replace
from ipaddress import ip_network
from itertools import permutations
from types import SimpleNamespace

from eksready.analysis.answers import all_of
from eksready.analysis.reach import api, inside, services, sites
from eksready.model import topology
from eksready.model.topology import Attachment, Named
from eksready.sources.live.network import read_network
from eksready_sandbox.aws import reach
from tests.agreement.random_networks import PORTS, SERVICES, RandomNetwork
from tests.agreement.verdicts import SEEDS, hold
from tests.support.account import account

# The sandbox reads a whole region at a time, so a long run is spread over several.
REGIONS = ("eu-north-1", "eu-west-2", "eu-west-3", "ap-south-1", "sa-east-1", "ca-central-1", "us-west-1", "us-east-2")
PER_REGION = 20


def questions(seed):
    region, box = REGIONS[seed // PER_REGION % len(REGIONS)], account()
    made = RandomNetwork(box.client("ec2", region), region, seed)
    aws = SimpleNamespace(ec2=made.ec2, region=region, client=lambda name: box.client(name, region))
    survey = sites.Survey(read_network(aws, made.vpc))
    ends = []
    for subnet in made.private:
        groups, is_public = made.some_groups(), made.chance(0.3)
        (ours,) = sites.sites("it", survey, Attachment(Named((subnet,)), Named(groups), is_public))
        ends.append((ours, reach.Interface(region, subnet, groups, public_ip="54.0.0.1" if is_public else None)))
    for (source, there), (target, here) in permutations(ends, 2):
        (port, protocol), version = made.dice.choice(PORTS), made.dice.choice(made.versions)
        answer = inside.between(*(replace(x, version=version) for x in (source, target)), sites.Port(port, protocol))
        passes = reach.reaches(box, there, here, port, protocol, ipv6=version == 6)
        yield (seed, there, here, port, protocol, version), answer, passes
    plane, theirs = ends.pop()
    for ours, interface in ends:
        for service in SERVICES:
            answer = all_of(services.to_services(ours, (service,)))
            yield (seed, interface, service), answer, reach.reaches_service(box, interface, service)
        for private, public in ((True, True), (True, False), (False, True)):
            allowed = made.dice.choice(("0.0.0.0/0", "0.0.0.0/0", f"{made.nat_address}/32", "8.8.8.0/24"))
            endpoint = topology.ApiEndpoint(plane.attachment, private, public, (ip_network(allowed),))
            other = reach.ApiEndpoint(region, (theirs.subnet_id,), theirs.groups, private, public, (allowed,))
            yield (seed, interface, other), api.to_api(ours, endpoint), reach.reaches_api(box, interface, other)


def test_reach_agrees_with_the_sandbox():
    hold(case for seed in range(SEEDS or 16) for case in questions(seed))
