"""Keeps secrets out of the messages that we quote, since a refusal can repeat the value that it refused."""

import re
from collections.abc import Iterable, Iterator, Mapping

_SECRET_KEY = re.compile(r"(?i)secret|token|passw|credential|auth|(api|access|private|license)[-_]?key|headers|^env$")
# Shorter values are switches and numbers, and taking those out would garble the message.
_SHORTEST = 8


def secrets_in(value: object, secret: bool = False) -> Iterator[str]:
    """The strings in a configuration or a pod template that are environment values, or under a telling key."""
    if isinstance(value, Mapping):
        # Of a variable or a header, the name is not the secret.
        pairs = [("value", value.get("value"))] if secret and "name" in value else value.items()
        for key, below in pairs:
            yield from secrets_in(below, secret or bool(_SECRET_KEY.search(str(key))))
    elif isinstance(value, list):
        for each in value:
            yield from secrets_in(each, secret)
    elif secret and isinstance(value, str) and len(value) >= _SHORTEST:
        yield value


def without(secrets: Iterable[str], text: str) -> str:
    for secret in sorted(secrets, key=len, reverse=True) if text else ():
        text = text.replace(secret, "(withheld)")
    return text
