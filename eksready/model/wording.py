"""Phrases that messages about many things share."""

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
