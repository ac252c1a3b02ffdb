"""What the rules are given at synth, and what they find."""

import contextlib

import pytest

from eksready import rules


@contextlib.contextmanager
def evaluations():
    """Gives a list that gains the model and the report of each cluster that all the rules judge meanwhile."""
    made, evaluate = [], rules.evaluate

    def recording(cluster, only=()):
        if only:
            return evaluate(cluster, only)
        made.append((cluster, evaluate(cluster)))
        return made[-1][1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rules, "evaluate", recording)
        yield made
