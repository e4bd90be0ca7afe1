"""One module for each file format. Its `read(data, name)` gives a `Prior` with the visible text."""

from charset_normalizer import from_bytes

from suremed.errors import InputError

NOT_TEXT = "this is not text, or a kind of report file that can be read"

_NARROW = ["ascii", "utf_8", "cp1252"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
"""Reports are in English. Left to choose among all encodings, the detector takes some ASCII for Chinese."""


def decode(data: bytes, name: str) -> str:
    """Bytes to text."""
    match = from_bytes(data, cp_isolation=_NARROW + _WIDE * (b"\0" in data), threshold=1.0).best()
    if match is None:
        raise InputError(name, NOT_TEXT)
    return str(match)
