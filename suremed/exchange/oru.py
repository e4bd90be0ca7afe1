"""A signed report as an HL7 v2.5 result message (ORU^R01), in UTF-8."""

import datetime
import hashlib
from collections.abc import Iterator

from pydicom.valuerep import PersonName

from suremed.exchange.report import NOTICE, TITLE, Heading, Report, one_line

_ESCAPES = str.maketrans({"\\": "\\E\\", "|": "\\F\\", "^": "\\S\\", "&": "\\T\\", "~": "\\R\\"})
_REPORT_CODE = "18748-4^Diagnostic imaging study^LN"
_SECTION_CODES = {
    Heading.HISTORY: "11329-0^History^LN",
    Heading.TECHNIQUE: "55111-9^Technique^LN",
    Heading.COMPARISON: "18834-2^Comparison^LN",
    Heading.FINDINGS: "59776-5^Findings^LN",
    Heading.IMPRESSION: "19005-8^Impression^LN",
    Heading.COMMUNICATION: "73568-8^Communication^LN",
    Heading.ADDENDUM: "55107-7^Addendum^LN",
}


def control_id(report: Report) -> str:
    """The same for each try at one version of the report, so that a receiver can tell a repeat."""
    return hashlib.sha256(report.instance_uid.encode()).hexdigest()[:20]


def to_hl7(report: Report, *, corrected: bool = False, application: str = "", facility: str = "") -> bytes:
    """`corrected` says that an earlier version was sent. `application` and `facility` name the receiver."""
    header, status = report.header, "C" if corrected or report.addenda else "F"
    name = PersonName(next(filter(None, header.patient_name.split("=")), ""))
    taken = f"{header.study_time:%Y%m%d%H%M%S}" if header.study_time else ""
    accession = _field(header.accession)
    segments = {
        "MSH": {
            2: "^~\\&",
            3: "SUREMED",
            4: _field(report.institution),
            5: _field(application),
            6: _field(facility),
            7: _instant(datetime.datetime.now()),
            9: "ORU^R01^ORU_R01",
            10: control_id(report),
            11: "P",
            12: "2.5",
            18: "UNICODE UTF-8",
        },
        "PID": {
            1: "1",
            3: _field(header.patient_id, "", "", header.issuer, "MR") if header.patient_id else "",
            5: _field(
                name.family_name, name.given_name, name.middle_name, name.name_suffix, name.name_prefix
            ),
            7: f"{header.birth_date:%Y%m%d}" if header.birth_date else "",
            8: header.sex if header.sex in ("M", "F", "O") else "U",
        },
        "OBR": {
            1: "1",
            3: accession,
            4: _field("18748-4", header.description or TITLE, "LN"),
            7: taken if report.has_study_time else taken[:8],
            18: accession,
            22: _instant(report.revised_at),
            24: "RAD",
            25: status,
            32: f"&{_field(report.reader)}",
        },
    }
    results = (
        ("OBX", {1: str(number), 2: "TX", 3: code, 4: str(number), 5: text.translate(_ESCAPES), 11: status})
        for number, (code, text) in enumerate(_lines(report), 1)
    )
    return "".join(_segment(*each) for each in (*segments.items(), *results)).encode()


def _lines(report: Report) -> Iterator[tuple[str, str]]:
    """A line to a segment. Headings are lines too, since many systems show the text and not its codes."""
    yield _REPORT_CODE, NOTICE
    for heading, text in report.sections():
        yield _REPORT_CODE, f"{heading.upper()}:"
        yield from ((_SECTION_CODES[heading], line) for line in text.split("\n"))


def _segment(kind: str, fields: dict[int, str]) -> str:
    first = 2 if kind == "MSH" else 1  # MSH-1 is the bar itself
    return "|".join([kind, *(fields.get(number, "") for number in range(first, max(fields) + 1))]) + "\r"


def _field(*components: str) -> str:
    return "^".join(one_line(component).translate(_ESCAPES) for component in components).rstrip("^")


def _instant(moment: datetime.datetime) -> str:
    return f"{moment.astimezone():%Y%m%d%H%M%S%z}"
