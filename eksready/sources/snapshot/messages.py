"""What a snapshot holds of a message: all but the values that it quotes. A refusal can repeat what it refused."""

import re
from collections.abc import Collection, Iterator

from eksready.sources.live import redaction
from eksready.sources.live.addresses import NO_ADDRESS
from eksready.sources.live.pods import SECRET_IN_URL

# A shorter value could be part of any word, so it is looked for only between quotes.
_LONG_VALUE, _SHORTEST_VALUE = 8, 3
# Findings rest on these, and an argument often shares a piece with one, as cert-manager's do with its webhook's name.
_NEVER_A_VALUE = re.compile(
    r'((?:ReplicaSet|replica set|failed calling webhook|admission webhook) \\?"[a-z0-9.-]+\\?"'
    rf"|not found$|{'|'.join(NO_ADDRESS)})"
)


def without(secrets: Collection[str], message: str) -> str:
    # AWS may cut a message in the middle of a character, and JSON in UTF-8 cannot hold the half.
    parts = _NEVER_A_VALUE.split(message.encode(errors="replace").decode())
    parts[::2] = _cleaned(secrets, parts[::2])
    return "".join(parts)


def _cleaned(secrets: Collection[str], parts: list[str]) -> Iterator[str]:
    long = [each for each in secrets if len(each) >= _LONG_VALUE]
    short = [each for each in secrets if _SHORTEST_VALUE <= len(each) < _LONG_VALUE]
    for part in parts:
        text = redaction.outside_conflicts(long, part)
        for value in (each for each in short if each in part):
            text = re.sub(rf"(?<=[\"'`]){re.escape(value)}(?=\\*[\"'`])", "(withheld)", text)
        yield SECRET_IN_URL.sub("", text)
