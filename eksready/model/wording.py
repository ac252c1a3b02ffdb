"""Helpers for messages: counts, short lists, printable text, and the name that a misspelt one was meant to be."""

from collections.abc import Iterable

_SHOWN = 10


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def some(names: Iterable[str], shown: int = _SHOWN) -> str:
    """The first few, so that a finding about a thousand nodes can still be read."""
    names = list(names)
    return ", ".join(names[:shown]) + (f" and {len(names) - shown} more" if names[shown:] else "")


def printable(text: str) -> str:
    """Spells out control characters, so that a name or message cannot steer the terminal or forge a line."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def is_near(written: str, meant: str, most: int = 3) -> bool:
    """Whether the two differ only in case and punctuation, and in a few letters: ``most``, or one in five."""
    from difflib import SequenceMatcher  # Deferred: a healthy plan seldom asks.

    one, other = _letters(written), _letters(meant)
    allowed = min(most, len(other) // 5)
    if abs(len(one) - len(other)) > allowed:
        return False
    if sorted(one) == sorted(other):
        allowed += 1  # Two letters that have changed places.
    steps = SequenceMatcher(None, one, other).get_opcodes()
    return bool(other) and sum(max(b - a, d - c) for kind, a, b, c, d in steps if kind != "equal") <= allowed


def nearest(written: str, names: Iterable[str], least: float) -> str:
    """The name that is most like it, apart from case and punctuation. Empty if none is ``least`` alike, out of 1."""
    from difflib import SequenceMatcher  # Deferred: a healthy plan seldom asks.

    def likeness(name: str) -> tuple[float, float]:
        matcher.set_seq1(_letters(name))
        in_any_order = matcher.quick_ratio()
        # Letters that have changed places count for half.
        score = (matcher.ratio() + in_any_order) / 2 if in_any_order >= least else 0
        return score, -abs(len(name) - len(written))

    matcher = SequenceMatcher(None, b=_letters(written)[:200])
    best = max(sorted(names), key=likeness, default="")
    return best if likeness(best)[0] >= least else ""


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))
