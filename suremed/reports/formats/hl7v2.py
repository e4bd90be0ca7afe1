"""HL7 v2 results (ORU) and documents (MDM)."""

import base64
import itertools
import re
from collections.abc import Iterator, Sequence

import hl7

from suremed.domain.case import Prior, Standing
from suremed.domain.errors import InputError
from suremed.language.reading import concepts_in
from suremed.language.sections import SectionKind, split_sections
from suremed.reports import limits
from suremed.reports.formats.answers import Code, result, written
from suremed.reports.formats.assembling import assembled, attachment, envelope, heading_for, joined, unread
from suremed.reports.formats.choosing import read_text

_WRITTEN, _CODED = ("TX", "FT", "ST", ""), ("CE", "CWE", "CNE", "CF")
_NO_RESULT = ("D", "W", "X", "N", "O")
"""OBX-11: deleted, wrong, not obtained, not sought, or only the order's detail."""
_STANDINGS = {
    ("OBR", 25): {Standing.PRELIMINARY: "P R A I S O", Standing.CORRECTED: "C M", Standing.WITHDRAWN: "X"},
    ("OBX", 11): {Standing.PRELIMINARY: "P R S I", Standing.CORRECTED: "C"},
    ("TXA", 17): {Standing.PRELIMINARY: "DI DO IP IN PA"},
    ("TXA", 19): {Standing.WITHDRAWN: "CA OB"},
    ("ORC", 1): {Standing.WITHDRAWN: "CA OC"},
}
"""Tables 0123, 0085, 0271, 0273 and 0119."""
_DATE_FIELDS = (("OBR", 7), ("TXA", 4), ("OBX", 14), ("OBR", 22), ("MSH", 7))
"""Best first: the examination, the observation, the report, the message."""
_NEW_DOCUMENT = re.compile(rb"(?=%PDF-\d|\{\\rtf1|<\?xml )")


def read(source: str, name: str) -> Prior:
    message = _parse(source, name)
    orders = {_field(obr, 3) or id(obr) for obr in _segments(message, "OBR")}
    if len(orders) > 1 or any(len(_segments(message, kind)) > 1 for kind in ("MSH", "PID")):
        raise InputError(name, "the HL7 file holds more than one report; give one report to a file")

    def values(kind: str, number: int) -> list[str]:
        return [_field(segment, number) for segment in _segments(message, kind)]

    def repeats(kind: str, *numbers: int) -> list[list[str]]:
        segments = _segments(message, kind)
        return [parts for each in segments for number in numbers for parts in _repeats(message, each, number)]

    fields = envelope(
        stamps=[stamp for place in _DATE_FIELDS for stamp in values(*place)],
        born=next(iter(values("PID", 7)), None),
        names=[" ".join(parts[:3]) for parts in repeats("PID", 5, 9)],
        numbers=[(parts[0], parts[4]) for parts in repeats("PID", 3, 2, 4)],
        exam=next((parts[1] or parts[4] or parts[0] for parts in repeats("OBR", 4)), ""),
        status=Standing.worst(
            standing
            for place, table in _STANDINGS.items()
            for standing, codes in table.items()
            if set(values(*place)) & set(codes.split())
        ),
    )
    return assembled(fields, list(_parts(message, name)), name)


def _parse(source: str, name: str) -> hl7.Message:
    """Accept any line ending. A line that starts no segment continues the text of an OBX."""
    source = source.strip().strip("\x0b\x1c").strip()
    field, repeat = source[3], source[5]
    source = re.sub(rf"[\r\n]+ADD{re.escape(field)}", "", source)  # continues the segment before it
    segments = re.split(rf"[\r\n\x0b\x1c]+[ \t]*(?=[A-Z][A-Z\d]{{2}}{re.escape(field)})", source)
    limits.RESULTS.check(len(segments))
    limits.TAGS.check(sum(map(source.count, source[3:8])))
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


def _repeats(message: hl7.Message, segment: hl7.Segment, number: int) -> list[list[str]]:
    """Each repeat's components, of which there are at least nine."""
    return [
        [_unescape(message, part).strip(' "') for part in repeat.split(message.separators[3])] + [""] * 8
        for repeat in _raw(segment, number).split(message.separators[2])
        if repeat
    ]


def _parts(message: hl7.Message, name: str) -> Iterator[Prior]:
    """The text, and then what is attached to it."""
    lines = joined(_lines(message))
    yield from (read_text(lines.text, name), unread(*lines.unread))
    results = [obx for obx in _segments(message, "OBX") if _field(obx, 11) not in _NO_RESULT]
    if any(_field(obx, 2) == "RP" for obx in results):
        yield unread("a document that the message only points to")
    attached = (obx for obx in results if _field(obx, 2) == "ED")
    for _, chunks in itertools.groupby(attached, key=lambda obx: _raw(obx, 3)):
        yield from _attachments(message, list(chunks), name)


def _lines(message: hl7.Message) -> Iterator[Prior]:
    """Each result under its heading. A note on the order, or on a deleted result, is left out."""
    exams = {_field(obr, 4) for obr in _segments(message, "OBR")} - {""}
    current, last_code, counts = "", "", not _segments(message, "OBX")
    for segment in message:
        if str(segment[0]) == "NTE" and counts:
            yield Prior(_written(message, segment, 3))
        elif str(segment[0]) == "OBX":
            counts = _field(segment, 11) not in _NO_RESULT
            if not counts or _field(segment, 2) in ("ED", "RP"):
                continue
            heading = _heading(segment)
            line = _result(message, segment, asks=not heading and _field(segment, 3) not in exams)
            if not heading and current and _raw(segment, 3) != last_code:
                heading = "FINDINGS"
            if line.text.endswith(":") and (own := heading_for("", line.text[:-1])):
                current = own
            elif heading and heading != current and line.text.strip():
                current = heading
                if split_sections(f"{line.text}\n.")[0].kind is SectionKind.UNTITLED:
                    yield Prior(f"\n{heading}:")
            last_code = _raw(segment, 3)
            yield line


def _result(message: hl7.Message, obx: hl7.Segment, *, asks: bool) -> Prior:
    """`asks` is False where OBX-3 only names a section or the examination."""
    question = next((parts[1] or parts[0] for parts in _repeats(message, obx, 3) if asks), "")
    flags = [Code(parts[0], parts[1]) for parts in _repeats(message, obx, 8)]
    if _field(obx, 2) in _WRITTEN:
        is_prose = _field(obx, 2) != "ST" and not concepts_in(question)
        meant = [flag for flag in flags if not is_prose or flag.value != "N"]  # some flag every line normal
        return written(question, _written(message, obx, 5), flags=meant)
    if _field(obx, 2) in _CODED:
        answers = [Code(parts[0], parts[1] or parts[4] or parts[8]) for parts in _repeats(message, obx, 5)]
    else:
        value = _raw(obx, 5).replace(message.separators[3], " ").strip()
        answers = [Code("", f"{value} {_field(obx, 6)}".strip())] if value else []
    first, *others = answers or [Code()]
    if concepts_in(question):
        return result(question, first, others, flags)
    return joined(result(question, answer, flags=flags) for answer in answers)


def _written(message: hl7.Message, segment: hl7.Segment, number: int) -> str:
    repeats = _raw(segment, number).split(message.separators[2])
    if repeats[0].startswith("{\\rtf"):  # sent without escapes
        return "\n".join(repeats)
    return "\n".join(_unescape(message, repeat) for repeat in repeats)


def _attachments(message: hl7.Message, chunks: Sequence[hl7.Segment], name: str) -> Iterator[Prior]:
    """One document may be cut anywhere into several segments or repeats, or several sent under one code."""
    fields = [repeat for obx in chunks for repeat in _raw(obx, 5).split(message.separators[2])]
    pieces = [field.split(message.separators[3], 4) for field in fields]
    encoding = "".join(pieces[0][-2:-1]).upper()
    payload = _unescape(message, ("\n" if encoding == "A" else "").join(piece[-1] for piece in pieces))
    try:
        if encoding == "A":
            data = payload.encode()
        elif encoding == "HEX":
            data = bytes.fromhex(payload)
        else:
            data = b"".join(base64.b64decode(f"{run}==") for run in re.findall("[^=]+", payload.strip()))
    except ValueError:
        yield unread("an attachment that is damaged or cut off")
        return
    starts = [m.start() for m in _NEW_DOCUMENT.finditer(data) if data.startswith(data[:5], m.start())]
    for start, end in itertools.pairwise(sorted({0, *starts, len(data)})):
        yield attachment(data[start:end], name)


def _unescape(message: hl7.Message, text: str) -> str:
    """Highlighting is dropped, and so are repeat counts, which could ask for any amount of white space."""
    if message.esc not in text:
        return text
    text = re.sub(r"(\.(?:br|sp|sk|in|ti|ce|fi|nf)) ?[+-]?\d+(?=" + re.escape(message.esc) + ")", r"\1", text)
    return str(message.unescape(text, {"H": "", "N": ""})).replace("\r\n", "\n").replace("\r", "\n")


def _heading(obx: hl7.Segment) -> str:
    return next(filter(None, (heading_for(part, part) for part in re.split(r"[\^&]", _raw(obx, 3)))), "")
