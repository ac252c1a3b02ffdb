from datetime import timedelta

import pytest

from eksready.model.addons import AddonStatus
from eksready.model.timeouts import deadlines_of
from eksready.reconcile.terraform_wait import TerraformWait
from tests.support.models import NOW

CREATED = {"old": NOW - timedelta(days=1), "new": NOW + timedelta(seconds=1)}


@pytest.mark.parametrize(
    ("seen", "stages"),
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
def test_what_terraform_is_waiting_on(seen, stages):
    wait, found = TerraformWait(), []
    for step, word in enumerate(seen.split()):
        age, _, status = word.partition(":")
        shown = AddonStatus(status, "v1", CREATED[age]) if status else None
        wait = wait.after(shown, NOW + step * timedelta(minutes=10), NOW, deadlines_of())
        found.append(wait.stage)
    assert found == stages.split()
