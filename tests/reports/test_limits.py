"""Limits are counts, so a large ordinary file is read and an endless one is refused on any machine."""

import pytest

from suremed.domain.errors import InputError
from suremed.reports.readers import parse_prior
from tests.reports import files

PICTURES = {
    "hexadecimal": (b"89504e47" * 16 + b"\r\n") * 30_000,
    "binary": b"\\bin2000000 " + b"}{\\\xff" * 500_000,
}


@pytest.mark.parametrize("kind", PICTURES)
def test_a_letterhead_does_not_count_against_an_rtf(kind):
    data = rb"{\rtf1{\header{\pict\pngblip " + PICTURES[kind] + rb"}}Small left effusion.\par}"
    assert parse_prior(data, "r").text == "Small left effusion."


def test_a_long_pdf_is_read_whole():
    pages = [[f"Line {line} of sheet {page} is clear." for line in range(10)] for page in range(30)]
    assert parse_prior(files.as_pdf(pages), "r").text.splitlines() == [line for p in pages for line in p]


TOO_MUCH = {
    "RTF": (rb"{\rtf1 " + rb"{\b }" * 300_000 + b"}", "formatting tags"),
    "RTF text": (rb"{\rtf1 " + b"clear " * 3_000_000 + b"}", "characters"),
    "HTML": (b"<p>" + b"<b></b>" * 300_000, "formatting tags"),
    "HL7": (files.as_hl7(*["TX|1||"] * 50_001), "segments"),
}


@pytest.mark.parametrize("kind", TOO_MUCH)
def test_a_file_past_a_limit_is_told_which(kind):
    data, unit = TOO_MUCH[kind]
    with pytest.raises(InputError, match=rf"^r: it has more than [\d,]+ {unit}"):
        parse_prior(data, "r")
