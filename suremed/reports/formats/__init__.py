"""One reader for each file format that a prior report comes in. Use them through `readers.parse_prior`."""

from collections.abc import Iterable

from charset_normalizer import from_bytes

from suremed.errors import InputError

MAX_REPORT_CHARACTERS = 100_000

_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
"""Reports are in English. Left to choose among all code pages, the detector misreads short texts."""


def decode(data: bytes, name: str) -> str:
    """Bytes to text."""
    match = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if match is None:
        raise InputError(name, "this is not text, or a kind of report file that can be read")
    return str(match)


def join_within_limit(pieces: Iterable[str], name: str, separator: str = "\n") -> str:
    """Join the pieces, and stop reading them as soon as the text is too long."""
    kept, length = [], 0
    for piece in pieces:
        kept.append(piece)
        length += len(piece)
        if length > MAX_REPORT_CHARACTERS:
            raise InputError(name, f"the report is longer than {MAX_REPORT_CHARACTERS:,} characters")
    return separator.join(kept)
