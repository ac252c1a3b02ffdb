"""`doctor --all` on a hundred clusters, with and without throttling."""

import json
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.clusters import Cluster
from bench.figure import Figure, amount
from bench.many_clusters import ORIGINAL, ManyClusters
from bench.timing import EKSREADY, Command, medians, require
from eksready_sandbox import Sandbox

_CLUSTERS, _LATENCY, _RATE_LIMIT, _LEAST_SPEED_UP = 100, 0.1, 20, 10
_ARGUMENTS = ("doctor", "--all", "--aws-only", "--format=json")
_ONE_AT_A_TIME = """
import functools
from eksready.cli import main
from eksready.commands.doctor import fleet

fleet.survey = functools.partial(fleet.survey, at_once=1)
main()
"""


@contextmanager
def serving(box: Sandbox, clusters: int, latency: float) -> Iterator[ManyClusters]:
    cluster = Cluster.create(box, ORIGINAL)
    for name in ("system", "apps"):
        cluster.add_group(name)
    cluster.add_addons("coredns", "eks-pod-identity-agent", "metrics-server")
    with ManyClusters(box.endpoint, clusters, latency) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def measure(_folder: Path) -> Iterator[Figure]:
    with Sandbox() as box, serving(box, _CLUSTERS, _LATENCY) as server:
        env = box.env | {"AWS_ENDPOINT_URL": server.url}
        doctor = Command([EKSREADY, *_ARGUMENTS], env)
        (ours,) = medians(doctor, runs=3)
        before = server.calls
        serial = Command([sys.executable, "-c", _ONE_AT_A_TIME, *_ARGUMENTS], env).run()
        calls = server.calls - before
        seen = {each["subject"].partition(":")[0] for each in json.loads(ours.stdout)["not_checked"]}
        require(len(seen) == _CLUSTERS and ours.stdout == serial.stdout, "the reports are not whole, or differ")
        times = serial.seconds / ours.seconds
        yield Figure(
            f"`doctor --all` on the AWS side of {_CLUSTERS} clusters ({calls:,} calls of {_LATENCY * 1000:.0f} ms), "
            "against one at a time",
            amount(serial.seconds, "s"),
            amount(ours.seconds, "s"),
            f"{times:.1f}x faster",
            f"at least {_LEAST_SPEED_UP}x",
            times >= _LEAST_SPEED_UP,
        )

        server.eks_statuses.clear()
        server.eks_calls_a_second = _RATE_LIMIT
        throttled = Command(doctor.words, env, statuses=(0, 3)).run()
        refused, same = server.eks_statuses[429] / server.eks_statuses.total(), throttled.stdout == ours.stdout
        yield Figure(
            f"The same, when EKS allows {_RATE_LIMIT} calls a second",
            "",
            amount(throttled.seconds, "s"),
            f"{refused:.0%} of them refused; {'the same' if same else 'a poorer'} report",
            "backs off, and loses nothing",
            same and 0 < refused < 0.25,
        )
