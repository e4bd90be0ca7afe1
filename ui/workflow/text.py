"""The limit on what a reader types."""

from storage.columns import storable
from suremed.errors import InputError

_MAX_CHARACTERS = 20_000


def checked(text: str, what: str, limit: int = _MAX_CHARACTERS) -> str:
    """The text as it will be stored."""
    if len(text) > limit:
        raise InputError(what, f"is longer than {limit:,} characters")
    return storable(text)


def required(text: str, what: str, limit: int = _MAX_CHARACTERS) -> str:
    if not text.strip():
        raise InputError(what, "is empty")
    return checked(text.strip(), what, limit)
