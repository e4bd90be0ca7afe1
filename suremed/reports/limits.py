"""What a report file may hold. These are counts and not times, so every machine refuses the same files."""

from typing import NamedTuple

from suremed.domain.errors import InputError


class Limit(NamedTuple):
    most: int
    unit: str

    def check(self, count: int) -> None:
        """Raise an `InputError`, to which `parse_prior` gives the file's name."""
        if count > self.most:
            raise InputError("report", f"it has more than {self.most:,} {self.unit}")


BYTES = Limit(20_000_000, "bytes")
UNPACKED_BYTES = Limit(50_000_000, "bytes once unpacked")
CHARACTERS = Limit(100_000, "characters of text")
PAGES = Limit(100, "pages")
DRAWING_BYTES = Limit(5_000_000, "bytes of drawing commands")
TAGS = Limit(500_000, "formatting tags")
STYLE_CHECKS = Limit(10_000_000, "pairs of an element and a style that may hide it")
RESULTS = Limit(50_000, "segments, items or resources")
