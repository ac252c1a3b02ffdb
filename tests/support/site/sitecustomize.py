"""Has each Python that a test starts write down the rules that raise. See ``failing_rules.py``."""

import logging
import os

if path := os.environ.get("TEST_FAILED_RULES_FILE"):
    logging.getLogger("eksready.rules").addHandler(logging.FileHandler(path, delay=True))
    logging.getLogger("eksready.rules").setLevel(logging.DEBUG)
