"""Fixes the day on which the version calendar is read, here and in the programs that a test starts.

On this day 1.33 and later are far from extended support. For another: `monkeypatch.setenv("TEST_TODAY", ...)`.
"""

import os
from datetime import date

import pytest

from eksready import clock


@pytest.fixture(scope="session", autouse=True)
def fixed_day():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TEST_TODAY", "2026-04-01")
        patch.setattr(clock, "today", lambda: date.fromisoformat(os.environ["TEST_TODAY"]))
        yield
