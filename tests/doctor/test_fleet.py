"""`doctor --all` under a rate limit that its own threads use up."""

import json

from bench.fleet import serving
from tests.doctor import clinic


def test_a_lasting_rate_limit_loses_nothing(sandbox):
    box = sandbox()
    with serving(box, clusters=40, latency=0.05) as server:

        def report():
            return json.loads(
                clinic.run(box, "doctor", "--all", "--format=json", env={"AWS_ENDPOINT_URL": server.url}).stdout
            )

        calm = report()
        server.eks_calls_a_second = 20
        assert report() == calm

    assert len({each["subject"].partition(":")[0] for each in calm["not_checked"]}) == 40
    assert server.eks_statuses[429] > 0
