"""Sets up each Python that a test starts: it writes down the rules that raise, and its day is fixed.

See ``failing_rules.py`` and ``fixed_day.py``.
"""

import importlib.machinery
import logging
import os
import sys
from datetime import date


class FixedDay(importlib.machinery.SourceFileLoader):
    """Waits for `eksready.clock` to be imported, since most of these programs never do."""

    @classmethod
    def find_spec(cls, name, path, target=None):
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name == "eksready.clock" else None
        if spec:
            spec.loader = cls(name, spec.origin)
        return spec

    def exec_module(self, module):
        super().exec_module(module)
        module.today = lambda: date.fromisoformat(os.environ["TEST_TODAY"])


if path := os.environ.get("TEST_FAILED_RULES_FILE"):
    logging.getLogger("eksready.rules").addHandler(logging.FileHandler(path, delay=True))
    logging.getLogger("eksready.rules").setLevel(logging.DEBUG)

if __name__ == "sitecustomize" and "TEST_TODAY" in os.environ:
    sys.meta_path.insert(0, FixedDay)
