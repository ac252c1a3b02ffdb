"""The ``schema_version`` that each stored format carries."""

from eksready.errors import InputError


def refuse_newer(source: object, found: object, known: int) -> None:
    """Call it before reading anything else, since a newer format would otherwise be taken for a broken one."""
    if type(found) is int and found > known:
        raise InputError(
            f"{source} has schema_version {found}, and this eksready reads {known}. "
            "Upgrade eksready to the release that it was written for, or a later one."
        )
