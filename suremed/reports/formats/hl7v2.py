"""HL7 v2 ORU messages."""

import base64
import logging
import re
from collections.abc import Callable, Iterator

import hl7

from suremed.case import Prior
from suremed.errors import InputError
from suremed.language.sections import SectionKind, kind_of_heading, split_sections
from suremed.reports.dates import parse_date
from suremed.reports.formats import join_within_limit

_HEADINGS = {"GDT": "FINDINGS", "IMP": "IMPRESSION", "ADT": "ADDENDUM", "REC": "RECOMMENDATION"} | {
    "59776-5": "FINDINGS",
    "18782-3": "FINDINGS",
    "19005-8": "IMPRESSION",
    "11329-0": "HISTORY",
}
"""By OBX-3: HL7's suffixes for narrative reports, and LOINC codes."""
_WITHDRAWN = ("D", "W", "X")
_DATE_FIELDS = (("OBR", 7), ("OBX", 14), ("OBR", 22), ("MSH", 7))
"""Best first: the examination, the observation, the report, the message."""

# The library quotes the whole field when it meets an escape that it does not know.
hl7.util.logger.setLevel(logging.CRITICAL)


def read_hl7(source: str, name: str, read_attachment: Callable[[bytes], str]) -> Prior:
    message = _parse(source, name)
    if any(len(_segments(message, kind)) > 1 for kind in ("MSH", "PID", "OBR")):
        raise InputError(name, "the HL7 file holds more than one report; give one report to a file")
    if any(_field(segment, 25) == "X" for segment in _segments(message, "OBR")):
        raise InputError(name, "the HL7 report was cancelled")
    text = join_within_limit(_lines(message, read_attachment), name)
    stamps = (
        _field(segment, number) for kind, number in _DATE_FIELDS for segment in _segments(message, kind)
    )
    day = next((stamp[:8] for stamp in stamps if len(stamp) >= 8), None)
    patient = next((_field(pid, 3) or _field(pid, 2) for pid in _segments(message, "PID")), "")
    return Prior(text, parse_date(day, name) if day else None, name, patient)


def _parse(source: str, name: str) -> hl7.Message:
    """Accept any line ending. A line that starts no segment continues the text of an OBX."""
    source = source.strip().strip("\x0b\x1c").strip()
    field, repeat = source[3], source[5]
    segments = re.split(rf"[\r\n\x0b\x1c]+[ \t]*(?=[A-Z][A-Z\d]{{2}}{re.escape(field)})", source)
    if any(segment[:3] not in ("OBX", "NTE") and re.search(r"[\r\n]", segment) for segment in segments):
        raise InputError(name, "the HL7 message has a line that is not a segment")
    kept = (segment for segment in segments if segment[:3] not in ("FHS", "BHS"))
    return hl7.parse("\r".join(re.sub(r"\r\n?|\n", repeat, segment) for segment in kept))


def _segments(message: hl7.Message, kind: str) -> list[hl7.Segment]:
    return [segment for segment in message if str(segment[0]) == kind]


def _raw(segment: hl7.Segment, number: int) -> str:
    return str(segment[number]) if number < len(segment) else ""


def _field(segment: hl7.Segment, number: int) -> str:
    """The first component of the first repeat."""
    return str(segment.extract_field(field_num=number)).strip() if _raw(segment, number) else ""


def _lines(message: hl7.Message, read_attachment: Callable[[bytes], str]) -> Iterator[str]:
    results = [obx for obx in _segments(message, "OBX") if _field(obx, 11) not in _WITHDRAWN]
    written = [obx for obx in results if _field(obx, 2) in ("TX", "FT", "ST", "")]
    current = ""
    for obx in written:
        repeats = _raw(obx, 5).split(message.separators[2])
        text = "\n".join(_unescape(message, repeat) for repeat in repeats)
        heading = _heading(obx)
        if heading and heading != current and text.strip():
            current = heading
            if split_sections(f"{text}\n.")[0].kind is SectionKind.UNTITLED:
                yield f"\n{heading}:"
        yield text
    attached = [obx for obx in results if _field(obx, 2) == "ED"]
    for obx in [] if written else attached:
        yield read_attachment(base64.b64decode(_raw(obx, 5).split(message.separators[3])[-1]))


def _unescape(message: hl7.Message, text: str) -> str:
    """Highlighting is dropped, and so are repeat counts, which could ask for any amount of white space."""
    text = re.sub(r"(\.(?:br|sp|sk|in|ti|ce|fi|nf)) ?[+-]?\d+(?=" + re.escape(message.esc) + ")", r"\1", text)
    return str(message.unescape(text, {"H": "", "N": ""})).replace("\r", "\n")


def _heading(obx: hl7.Segment) -> str:
    for part in re.split(r"[\^&]", _raw(obx, 3)):
        if part in _HEADINGS:
            return _HEADINGS[part]
        if kind_of_heading(part) and not re.search("report|result", part, re.I):
            return part.upper()
    return ""
