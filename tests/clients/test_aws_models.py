"""Our loader of botocore's models gives what botocore's own does."""

import json

import pytest
from botocore.exceptions import DataNotFoundError
from botocore.loaders import Loader

from eksready.clients.aws_models import loader


@pytest.mark.parametrize("service", ["autoscaling", "ec2", "eks", "elbv2", "iam", "kms", "logs", "route53", "sts"])
def test_each_model_is_the_same_and_in_the_same_order(service):
    for kind in ("service-2", "paginators-1", "endpoint-rule-set-1"):
        ours, theirs = (json.dumps(each.load_service_model(service, kind)) for each in (loader(None), Loader()))
        assert (kind, ours == theirs) == (kind, True)


def test_the_users_own_models_come_first(tmp_path):
    (tmp_path / "endpoints.json").write_text('{"own": true}')
    assert loader(str(tmp_path)).load_data("endpoints") == {"own": True}


def test_a_file_that_a_service_lacks_is_missed_as_botocore_expects():
    with pytest.raises(DataNotFoundError):
        loader(None).load_service_model("sts", "waiters-2")
