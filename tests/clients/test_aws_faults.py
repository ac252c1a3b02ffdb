"""An AWS endpoint that does not answer, or for which something else answers."""

from datetime import timedelta

import pytest

from eksready.clients.aws import Aws, AwsError, asking
from eksready.model.access import AssumedRole, AwsAccess
from tests.check.builders import run
from tests.clients.servers import PAGE, TROUBLES, SkippingClock, hang

pytestmark = pytest.mark.timeout(20)


@pytest.fixture(autouse=True)
def _no_back_off(monkeypatch):
    monkeypatch.setattr("botocore.retries.standard.ExponentialBackoff.delay_amount", lambda *_: 0.001)


@pytest.mark.parametrize("trouble", TROUBLES)
def test_a_service_is_given_up_once_and_tried_again_later(aws, trouble):
    clock = SkippingClock()
    aws.answer = clock.passing(TROUBLES[trouble], 15, 15)
    eks = Aws(AwsAccess("us-east-1"), clock=clock).eks
    began = clock.now()
    for _ in range(5):
        with pytest.raises(AwsError, match=r"EKS at http.* did not answer within 15s") as caught, asking():
            eks.list_clusters()
    assert (len(aws.requests), caught.value.transient, clock.seconds_since(began) < 40) == (2, True, True)

    clock.sleep(timedelta(minutes=1))
    assert eks.list_clusters()["clusters"] == []


def test_one_request_that_is_lost_is_sent_again(aws):
    clock = SkippingClock()
    aws.answer = clock.passing(hang, 15)
    assert Aws(AwsAccess("us-east-1"), clock=clock).eks.list_clusters()["clusters"] == []


def test_assuming_a_role_has_the_same_limit(aws):
    clock = SkippingClock()
    aws.answer = clock.passing(hang, 15, 15)
    access = AwsAccess("us-east-1", roles=(AssumedRole("arn:aws:iam::111111111111:role/deploy"),))
    with pytest.raises(AwsError, match=r"STS at http.* did not answer"), asking():
        Aws(access, clock=clock).eks.list_clusters()


@pytest.mark.parametrize("command", [("doctor", "--all"), ("teardown", "prod")], ids=["JSON", "XML"])
@pytest.mark.parametrize(("status", "body"), [(200, PAGE), (403, PAGE), (502, f"\n{PAGE}"), (200, '{"clus'), (200, "")])
def test_a_reply_that_is_not_from_aws_is_no_answer(aws, command, status, body):
    aws.answer = lambda request: request.reply(body, status)
    result = run(*command, "--region=us-east-1")
    assert (result.exit_code, "Is a proxy in the way?" in result.output, "<h1>" in result.output) == (3, True, False)


def test_an_endpoint_that_is_not_a_url(monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "not a URL")
    result = run("teardown", "prod", "--region=us-east-1")
    assert (result.exit_code, "Invalid endpoint" in result.stderr) == (3, True)
