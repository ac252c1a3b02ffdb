"""Which workloads are an add-on's."""

import pytest

from eksready.model.compute import HealthIssue
from eksready.sources.live.workloads import with_workloads
from tests.doctor.objects import addon, daemon_set, deployment, serving
from tests.support.models import live

CLOUDWATCH = "amazon-cloudwatch-observability"


@pytest.mark.parametrize(("own", "theirs"), [("fluent-bit", ""), ("", ""), ("", "metrics"), ("kube-system", "")])
def test_the_community_fluent_bit_has_its_daemon_set_and_cloudwatch_keeps_its_own(own, theirs):
    places = (own or "fluent-bit", theirs or "amazon-cloudwatch")
    connection = serving(*(daemon_set("fluent-bit", namespace=each, eks=()) for each in places))
    cluster = live(addons=(addon("fluent-bit", namespace=own), addon(CLOUDWATCH, namespace=theirs)))

    found = with_workloads(connection, cluster.addons)

    assert [[x.pod.namespace for x in each.status.workloads] for each in found] == [[each] for each in places]


def test_a_secret_that_was_set_in_the_cluster_is_withheld_from_what_eks_says():
    containers = [{"name": "main", "env": [{"name": "PASSWORD", "value": 'CANARY"secret'}]}]
    coredns = addon("coredns", issues=(HealthIssue("AdmissionRequestDenied", 'refused "CANARY\\"secret"'),))

    (found,) = with_workloads(serving(deployment("coredns", containers=containers)), [coredns])

    assert found.status.issues[0].message == 'refused "(withheld)"'
