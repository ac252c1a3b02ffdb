import pytest

from tests.doctor.estate import Estate, serving_moto


@pytest.fixture(scope="module")
def estate():
    with serving_moto() as aws:
        estate = Estate(aws)
        estate.add_group()
        yield estate
