"""The one place where a user's bytes become text."""

import chardet

from suremed.domain.errors import InputError

NOT_TEXT = "this is not text in UTF-8, UTF-16 or Windows-1252"
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")


def decode(data: bytes, name: object, code_page: str = "cp1252") -> str:
    """Text saved as Unicode or in `code_page`. Anything else is an `InputError` that gives `name`."""
    try:
        found = chardet.detect(
            data,
            max_bytes=len(data) + 1,
            include_encodings=(*_UNICODE, code_page),
            no_match_encoding=code_page,
        )
        return data.decode(str(found["encoding"]))
    except (LookupError, ValueError):
        raise InputError(name, NOT_TEXT) from None
