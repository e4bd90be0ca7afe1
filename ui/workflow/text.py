"""The limit on what a reader types, and how a date is written for them."""

import datetime

from storage.columns import storable
from suremed.domain.errors import InputError
from suremed.reports.dates import parse_date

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


def typed_date(text: str, what: str) -> datetime.date | None:
    return parse_date(text, what) if text.strip() else None


def day(date: datetime.date | None) -> str:
    """The month is spelled, since 03/04 is two different days on two sides of an ocean."""
    return f"{date.day} {date:%b %Y}" if date else "no date"
