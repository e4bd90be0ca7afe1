"""Reading a collection's CSV tables, as published or as a spreadsheet saved them."""

import csv
import gzip
import io
import itertools
import re
import unicodedata
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from suremed.domain.errors import InputError
from suremed.files.decoding import decode

Row = Mapping[str, str]
_T = TypeVar("_T")

_DELIMITERS = ",;\t|"
_TITLE_LINES = 20
_NUMBER = re.compile(r"(-?\d+)([.,])(\d+)")


def read_table(
    path: Path, columns: Sequence[str], parse: Callable[[Row], _T], optional: Sequence[str] = ()
) -> list[_T]:
    """Parse each row of a CSV file, gzipped or not. A `ValueError` from `parse` is given its line.

    A row holds the named columns alone, without spaces round the cells. An absent `optional` one is blank.
    """
    lines = io.StringIO(decode(_unzipped(path), path), newline=None).readlines()
    start, delimiter, header = _header(lines, columns, path)
    places = {
        column: header.index(_key(column)) for column in (*columns, *optional) if _key(column) in header
    }
    blank, parsed = dict.fromkeys((*columns, *optional), ""), []
    rows = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in rows:
            if "".join(cells[len(header) :]).strip():
                raise ValueError(
                    f"it has more cells than the header; quote any cell that holds {delimiter!r}"
                )
            if "".join(cells).strip():
                row = {name: _cell(cells[at], delimiter) for name, at in places.items() if at < len(cells)}
                parsed.append(parse(blank | row))
    except (ValueError, csv.Error) as error:
        raise InputError(path, f"line {start + 1 + rows.line_num}: {error}") from error
    return parsed


def one_of(row: Row, column: str, choices: Mapping[str, _T]) -> _T:
    """What a cell stands for, in any case. A value that is none of `choices` is a `ValueError`."""
    for spelling, meaning in choices.items():
        if spelling.casefold() == row[column].casefold():
            return meaning
    raise ValueError(f"{column} must be one of {', '.join(filter(None, choices))}, not {row[column]!r}")


def _unzipped(path: Path) -> bytes:
    try:
        return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    except FileNotFoundError as error:
        raise InputError(path, "is missing") from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(path, f"is not a whole CSV file ({error})") from error


def _header(lines: Sequence[str], columns: Sequence[str], path: Path) -> tuple[int, str, list[str]]:
    """The place, delimiter and names of the line that names the columns. A title may stand above it."""
    lacking = list(columns)
    for (at, line), delimiter in itertools.product(enumerate(lines[:_TITLE_LINES]), _DELIMITERS):
        names = [_key(name) for name in line.split(delimiter)]
        absent = [column for column in columns if _key(column) not in names]
        if twice := [column for column in columns if not absent and names.count(_key(column)) > 1]:
            raise InputError(path, f"has two columns named '{twice[0]}'")
        if not absent:
            return at, delimiter, names
        lacking = min(lacking, absent, key=len)
    raise InputError(path, f"has no column '{lacking[0]}'")


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _cell(text: str, delimiter: str) -> str:
    """Data frames write 1 as "1.0". Where commas do not part the cells, 0.5 may be "0,5"."""
    text = text.replace("\xa0", " ").strip()
    if not text.isascii() and (narrow := unicodedata.normalize("NFKC", text)).isascii():
        text = narrow  # full-width digits and letters
    if not (number := _NUMBER.fullmatch(text)) or number[2] == delimiter:
        return text
    return f"{number[1]}.{number[3]}" if number[3].strip("0") else number[1]
