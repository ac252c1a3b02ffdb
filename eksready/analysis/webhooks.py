"""Which webhook the API server's refusal names."""

import re
from dataclasses import dataclass

_NAMED = re.compile(r'(?P<how>failed calling|admission) webhook \\?"(?P<name>[^"\\]+)\\?"')


@dataclass(frozen=True)
class Refusal:
    """A webhook that has stopped a request to the API server."""

    webhook: str
    denied: bool
    """It answered no. Otherwise it did not answer."""


def refusal_in(message: str) -> Refusal | None:
    match = _NAMED.search(message)
    return Refusal(match["name"], match["how"] == "admission") if match else None
