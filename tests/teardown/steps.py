"""Runs a guard step in a fake world, as a destroy-time provisioner does."""

import json
import os
from unittest.mock import patch

from tests.teardown.fakes import ARN


def guard(world, step, **variables):
    cluster = {"name": "shop", "arn": ARN}
    spec = {"schema_version": 1, "cluster": cluster, "wave": "cluster", "addons": [], "subnets": ["subnet-1"]}
    with patch.dict(os.environ, EKSREADY_GUARD_SPEC=json.dumps(spec), **variables):
        return world.run(f"guard {step}")
