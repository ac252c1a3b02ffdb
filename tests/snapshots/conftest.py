"""The cluster and the account that doctor's tests use."""

from tests.doctor.conftest import cluster, estate, moto, shared_cluster  # noqa: F401
