"""Column types that behave the same on SQLite and PostgreSQL."""

import datetime
import re

from sqlalchemy import DateTime, Dialect, Text, TypeDecorator

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def now() -> datetime.datetime:
    return datetime.datetime.now(datetime.UTC)


def local_instant(day: datetime.date, time: datetime.time) -> datetime.datetime:
    """A bound for a filter. Years that the platform cannot convert are brought within its range."""
    day = min(max(day, datetime.date(1971, 1, 1)), datetime.date(2999, 1, 1))
    return datetime.datetime.combine(day, time).astimezone()


def storable(text: str) -> str:
    """Replace NUL, which PostgreSQL refuses, and lone surrogates, which UTF-8 cannot hold."""
    return _UNSTORABLE.sub("\ufffd", text)


class AnyText(TypeDecorator[str]):
    """Text that takes whatever was pasted, keeping its length."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and storable(value)


class Instant(TypeDecorator[datetime.datetime]):
    """An aware time, stored as UTC without a zone. A naive one is taken as local time."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(
        self, value: datetime.datetime | None, dialect: Dialect
    ) -> datetime.datetime | None:
        return value and value.astimezone(datetime.UTC).replace(tzinfo=None)

    def process_result_value(
        self, value: datetime.datetime | None, dialect: Dialect
    ) -> datetime.datetime | None:
        return value and value.replace(tzinfo=datetime.UTC)
