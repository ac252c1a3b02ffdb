from datetime import timedelta

import pytest

from eksready.model.addons import Addon, AddonStatus
from eksready.model.guard_input import GuardedAddon
from eksready.model.timeouts import settle
from eksready.reconcile.flights import Flight
from tests.support.models import NOW

CREATED = {"old": NOW - timedelta(days=1), "new": NOW + timedelta(seconds=1)}


@pytest.mark.parametrize(
    ("seen", "phases"),
    [
        ("- new:CREATING new:DEGRADED new:ACTIVE", "absent busy busy done"),
        ("new:DEGRADED new:DEGRADED new:DEGRADED new:DEGRADED", "busy busy busy failed"),
        ("new:CREATE_FAILED", "failed"),
        ("old:DEGRADED old:DEGRADED", "idle idle"),
        ("old:ACTIVE old:UPDATING old:DEGRADED", "idle busy done"),
        ("old:ACTIVE old:DELETING - new:DEGRADED", "idle busy absent busy"),
        ("old:CREATING old:CREATING old:CREATING new:CREATING new:DEGRADED", "busy busy busy busy busy"),
    ],
)
def test_what_terraform_is_waiting_on(seen, phases):
    flight, found = Flight(GuardedAddon(Addon("a", "a"), settle()), NOW), []
    for step, word in enumerate(seen.split()):
        age, _, status = word.partition(":")
        flight.observe(AddonStatus(status, "v1", CREATED[age]) if status else None, NOW + step * timedelta(minutes=10))
        found.append(flight.phase)
    assert found == phases.split()
