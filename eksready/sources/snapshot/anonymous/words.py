"""Replaces names word by word, so that a pod's name still starts with its Deployment's, and a message names both."""

import re
from collections.abc import Collection, Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path

from eksready.catalogue import CATALOGUE, CHARTS, facts
from eksready.catalogue.entries import OUTLINES

WORD = re.compile(r"[^\W_]+")

_NUMBER = re.compile(r"v?\d{1,5}|v\d(alpha|beta)\d|\d{1,5}([kKMGT]i?|[a-f]|[hms])|(\d{1,2}[hms]){2,3}")
"""A count, a version, a quantity, a zone or a duration."""
_ID = re.compile(r"[0-9a-f]{8,}")
_HUMP = re.compile(r"[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*|\d+|.")
_BEFORE_A_STAR, _AFTER_A_STAR = re.compile(rf"({WORD.pattern})\*"), re.compile(rf"\*({WORD.pattern})")


@cache
def public_words() -> frozenset[str]:
    """Those of AWS, Kubernetes and well-known software. They tell nothing of who uses them."""
    lines = Path(__file__).with_name("public_words.txt").read_text().splitlines()
    listed = (word for each in lines if not each.startswith("#") for word in each.split())
    shipped = (*facts.table("policies").rows, *facts.table("instances").rows, repr((CATALOGUE, CHARTS, OUTLINES)))
    return frozenset((*listed, *WORD.findall(" ".join(shipped).lower())))


class Pseudonyms:
    """A word's pseudonym is its place among all of them, so names keep their order and none of their letters."""

    def __init__(self, texts: Collection[str], public_values: Collection[str]) -> None:
        """``public_values`` are kept as they are elsewhere in the file, as a region or an add-on's name is."""
        single = (each for each in public_values if len(each.split()) == 1 and not each.startswith("{"))
        terms = " ".join(each.rpartition(":")[2] for each in single)  # A policy's athena:* leaves athena a name.
        self._public = public_words() | set(WORD.findall(terms.lower()))
        words = {each for each in set(WORD.findall("\n".join(texts))) if not self._is_public(each)}
        # A pattern such as prod* has to go on matching production, so that word is replaced in two pieces.
        patterns = "\n".join(each for each in texts if "*" in each).lower()
        self._starts, self._ends = set(_BEFORE_A_STAR.findall(patterns)), set(_AFTER_A_STAR.findall(patterns))
        pieces = sorted({piece.lower() for each in words for piece in self._pieces(each)})
        self._places = {piece: place for place, piece in enumerate(pieces, start=1)}
        self._width = len(str(len(pieces)))

    def of(self, word: str) -> str:
        return word if self._is_public(word) else "".join(map(self._of_piece, self._pieces(word)))

    def _is_public(self, word: str) -> bool:
        if word in self._public or word.lower() in self._public or _NUMBER.fullmatch(word):
            return True
        humps = _HUMP.findall(word) if not word.islower() and not word.isupper() else ()
        return len(humps) > 1 and all(len(each) > 1 and each.lower() in self._public for each in humps)

    def _pieces(self, word: str) -> Iterator[str]:
        folded, inside = word.lower(), range(1, len(word)) if self._starts or self._ends else ()
        cuts = [index for index in inside if folded[:index] in self._starts or folded[index:] in self._ends]
        return (word[start:end] for start, end in pairwise((0, *cuts, len(word))))

    def _of_piece(self, piece: str) -> str:
        folded = piece.lower()
        if self._is_public(piece) and (folded in self._starts or folded in self._ends):
            return piece
        place = self._places.get(folded, 0)
        if _ID.fullmatch(folded):
            return f"{place:0{len(piece)}}"
        # IAM compares some names in any case, and others exactly.
        stem = "anon" if piece == folded else "ANON" if piece.isupper() else "Anon"
        return f"{stem}{place:0{self._width}}"
