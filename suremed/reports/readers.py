"""Read a prior report from a file of any supported format, recognised by its content."""

import dataclasses
import datetime
import re
from pathlib import Path

from suremed.domain.case import Prior
from suremed.domain.errors import InputError
from suremed.files.decoding import NOT_TEXT
from suremed.files.isolation import Isolated
from suremed.reports import limits
from suremed.reports.dates import optional_date
from suremed.reports.formats.choosing import read_any, read_text
from suremed.reports.header import described, written_date
from suremed.reports.layout import tidied

_PARSERS = Isolated(memory_bytes=2 * 2**30)

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1b-\x1f]")


def read_prior(path: Path, date: datetime.date | None = None) -> Prior:
    """Read the report in a file, as `parse_prior` does."""
    return dataclasses.replace(parse_prior(_read_bytes(path), str(path), date), name=path.name)


def read_report(path: Path) -> Prior:
    """The same, for uses in which the report's date and patient do not matter."""
    return _read(_read_bytes(path), str(path))


def parse_prior(data: bytes | str, name: str, date: datetime.date | None = None) -> Prior:
    """A file's bytes, or typed text. A given `date` wins over the report's own.

    Raises `InputError` with `name` if it cannot be read.
    """
    prior = described(_read(data, name))
    written = prior.written_date or written_date(prior.text)
    return dataclasses.replace(prior, date=date or optional_date(written, name))


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(limits.BYTES.most + 1)
    except OSError as error:
        raise InputError(path, error.strerror or "cannot be read") from error


def _read(data: bytes | str, name: str) -> Prior:
    try:
        limits.BYTES.check(len(data))
        return _PARSERS.call(_parse, data, name)
    except InputError as error:
        raise InputError(name, error.cause) from None
    except ValueError:
        raise InputError(name, "the file is damaged or cut off") from None


def _parse(data: bytes | str, name: str) -> Prior:
    """Ends in plain line endings and no padding. Refuses what is too long, empty or not text."""
    prior = read_any(data, name) if isinstance(data, bytes) else read_text(data, name)
    limits.CHARACTERS.check(len(prior.text))
    lines = (line.rstrip("\0") for line in re.split(r"\r\n?|\n", prior.text))
    text = "\n".join(lines).strip("\ufeff\x1a")
    if _CONTROL.search(text):
        raise InputError(name, NOT_TEXT)
    if not text.strip():
        unread = f", except for {' and '.join(prior.unread)}, which could not be read" if prior.unread else ""
        raise InputError(name, f"the report is empty{unread}")
    return dataclasses.replace(prior, text=tidied(text).strip(), name=name)
