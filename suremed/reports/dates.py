"""Read dates without guessing: a prior's date decides which findings count as vanished."""

import datetime
import re

from dateutil import parser
from dateutil.relativedelta import relativedelta

from suremed.domain.errors import InputError

_YEAR_FIRST = re.compile(
    r"(\d{4})(?:([-/.])(\d\d?)\2(\d\d?)(?!\d)|(\d\d)(\d\d))(?:$|[T\s,]|\d{2,6}(?:$|[-+.Z]))"
)
_LONGEST = 64
_EARLIEST_YEAR = 1896
# A part that the text leaves out is taken from the default, so it differs between these two.
_DEFAULTS = (datetime.datetime(2000, 1, 1), datetime.datetime(2004, 3, 3))


def parse_date(text: str, source: object) -> datetime.date:
    """A date in any usual spelling. One that can be read two ways, as 01/02/2024, is an `InputError`."""
    text = " ".join(text.split())
    readings = sorted(_possible_dates(text))
    if not readings or readings[0].year < _EARLIEST_YEAR:
        raise InputError(source, f"{text[:_LONGEST]!r} is not a date; write it as YYYY-MM-DD")
    if len(readings) > 1:
        raise InputError(
            source, f"the date {text!r} is ambiguous ({readings[0]} or {readings[1]}); write it as YYYY-MM-DD"
        )
    return readings[0]


def optional_date(text: str, source: object) -> datetime.date | None:
    """As `parse_date`, for a field that may be left blank."""
    return parse_date(text, source) if text.strip() else None


def birth_dates(text: str | None) -> tuple[datetime.date, ...]:
    """Each day that a birth date may mean. A year of two digits lies in the past."""
    days = sorted(day for day in _possible_dates(text or "") if day.year >= _EARLIEST_YEAR)
    return tuple(day if day <= datetime.date.today() else day - relativedelta(years=100) for day in days)


def _possible_dates(text: str) -> set[datetime.date]:
    """No date, one, or two where the day cannot be told from the month."""
    if len(text) > _LONGEST or (text.isdigit() and len(text) < 8):  # 202503 is a month
        return set()
    try:
        if match := _YEAR_FIRST.match(text):
            return {datetime.date(int(match[1]), int(match[3] or match[5]), int(match[4] or match[6]))}
        dates = [
            {
                parser.parse(text, default=default, ignoretz=True, dayfirst=order).date()
                for order in (False, True)
            }
            for default in _DEFAULTS
        ]
    except (ValueError, OverflowError, ArithmeticError):
        return set()
    return dates[0] if dates[0] == dates[1] else set()
