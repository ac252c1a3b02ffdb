"""Holds the analyses' answers to the sandbox's, which come from code of its own."""

import os
from collections import Counter

from eksready.analysis.answers import Barrier

SEEDS = int(os.environ.get("EKSREADY_PATH_SEEDS") or 0)


def hold(cases):
    """Each case is a description, our answer, and whether the sandbox lets it through. A doubt decides nothing."""
    counts, wrong = Counter(), []
    for case, answer, passes in cases:
        is_no = answer is False or (isinstance(answer, Barrier) and not answer.doubt)
        verdict = "yes" if answer is True else "no" if is_no else "undecided"
        counts[verdict] += 1
        if verdict == ("no" if passes else "yes"):
            wrong.append((verdict, case, answer))
    print(dict(counts))
    assert wrong == []
    assert counts["undecided"] <= 0.05 * counts.total()
    assert min(counts["yes"], counts["no"]) > 0.15 * counts.total()
