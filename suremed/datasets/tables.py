"""Reading a collection's CSV tables."""

import csv
import gzip
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from suremed.errors import InputError

Row = Mapping[str, str]
_T = TypeVar("_T")


def read_table(path: Path, columns: Sequence[str], parse: Callable[[Row], _T]) -> list[_T]:
    """Parse each row of a CSV file, gzipped or not. A `ValueError` from `parse` is given its line."""
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            rows = csv.DictReader(file, restval="")
            if missing := [column for column in columns if column not in (rows.fieldnames or ())]:
                raise InputError(path, f"has no column {missing[0]!r}")
            try:
                return [parse(row) for row in rows if any(row.values())]
            except (ValueError, csv.Error) as error:
                raise InputError(path, f"line {rows.line_num}: {error}") from error
    except FileNotFoundError as error:
        raise InputError(path, "is missing") from error
    except (UnicodeDecodeError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(path, f"is not a whole UTF-8 CSV file ({error})") from error
