"""Read a prior report from a file of any supported format, recognised by its content."""

import dataclasses
import datetime
import re
from pathlib import Path

from suremed.case import Prior
from suremed.errors import InputError
from suremed.language.sections import SectionKind, split_sections
from suremed.reports.dates import parse_date
from suremed.reports.formats import MAX_REPORT_CHARACTERS, decode, join_within_limit
from suremed.reports.openi import parse_openi

__all__ = [
    "MAX_REPORT_BYTES",
    "MAX_REPORT_CHARACTERS",
    "parse_prior",
    "prior_from_text",
    "read_prior",
    "read_report_text",
]

MAX_REPORT_BYTES = 20_000_000

_NOT_REPORTS = {
    b"\x89PNG": "this is an image, not a report",
    b"\xff\xd8\xff": "this is an image, not a report",
    b"\x1f\x8b": "this is a compressed file; unpack it first",
    b"\xd0\xcf\x11\xe0": "this is an old or password-protected Word document; save it as DOCX or PDF",
}
_DICOM_WITHOUT_PREAMBLE = re.compile(rb"[\x02\x08]\x00[\x00-\x18]\x00(?:[A-Z]{2}|.\x00\x00\x00)", re.S)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1b-\x1f]")
_FIELD_START = r"(?:^[ \t*#]*|(?<=\s\s)|(?<=\t)|(?<=[|,;] ))"
_EXAM = r"(?:exam(?:ination)?|study|service|procedure)"
_DAY = (
    r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d{8}|\d\d?(?:st|nd|rd|th)?[ -][a-z]{3,9}\.?,?[ -]\d{2,4}"
    r"|[a-z]{3,9}\.? \d\d?(?:st|nd|rd|th)?,? \d{4}"
)
_DATE_LINES = [
    re.compile(
        rf"{_FIELD_START}(?:{label})(?: ?(?:/|and|&) ?time)?[ *]*:[ \t*]*(?:[a-z]+day,? )?({_DAY})",
        re.I | re.M,
    )
    for label in (rf"{_EXAM} date|date of {_EXAM}|dos|performed(?: on)?", r"(?<![^\n])date|report date")
]
"""Best first. A bare "Date" counts only at the start of a line, so "Birth  Date" does not."""
_RECORD_NUMBER = re.compile(
    r"(\bmrn|\bmedical record (?:number|no\.?)|\bpatient id|\bhospital (?:number|no\.?))[ *]*[:#][ \t*:]*"
    r"(?=[\w./-]{0,63}\d)(\w(?:[\w./-]{0,62}\w)?)(?![\w./-]*\w| \d+\b(?![/.-]))",
    re.I,
)


def read_prior(path: Path, date: datetime.date | None = None) -> Prior:
    """Read the report in a file, as `parse_prior` does."""
    return dataclasses.replace(parse_prior(_read_bytes(path), str(path), date), name=path.name)


def read_report_text(path: Path) -> str:
    """A report file's text alone, for uses in which its date and patient do not matter."""
    return _clean(_parse_any(_read_bytes(path), str(path)).text, str(path))


def parse_prior(data: bytes, name: str, date: datetime.date | None = None) -> Prior:
    """Read text, Open-i XML, PDF, DOCX, RTF, DICOM SR, HL7 v2 ORU or a FHIR DiagnosticReport.

    A given `date` wins over the file's own. Raises `InputError` with `name` if the file cannot be read.
    """
    prior = _parse_any(data, name)
    read = prior_from_text(prior.text, name, date or prior.date)
    return dataclasses.replace(read, patient_id=prior.patient_id or read.patient_id)


def prior_from_text(text: str, name: str, date: datetime.date | None = None) -> Prior:
    """A typed or pasted report. Its header supplies the record number, and the date unless one is given."""
    text = _clean(text, name)
    header = _header(text)
    numbers = _record_numbers(header)
    if len(numbers) > 1:
        raise InputError(name, "the report's header names more than one patient")
    day = next((match[1] for line in _DATE_LINES if (match := line.search(header))), None)
    if day and not date:
        date = parse_date(day, name)
    return Prior(text, date, name, next(iter(numbers), ""))


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_REPORT_BYTES + 1)
    except OSError as error:
        raise InputError(path, error.strerror or "cannot be read") from error


def _parse_any(data: bytes, name: str) -> Prior:
    if len(data) > MAX_REPORT_BYTES:
        raise InputError(name, f"the file is larger than {MAX_REPORT_BYTES // 1_000_000} MB")
    try:
        return _parse(data, name)
    except InputError:
        raise
    except Exception as error:  # Each format's library fails in its own ways on a damaged file.
        raise InputError(name, f"the file is damaged or cut off ({type(error).__name__})") from error


def _clean(text: str, name: str) -> str:
    """Plain line endings and no padding. Refuses what is too long, empty or not text."""
    lines = re.split(r"\r\n?|\n", join_within_limit([text], name))
    text = "\n".join(line.rstrip("\0") for line in lines).strip("\ufeff\x1a").strip()
    if _CONTROL.search(text):
        raise InputError(name, "this is not text, or a kind of report file that can be read")
    if not text:
        raise InputError(name, "the report is empty")
    return text


def _record_numbers(header: str) -> set[str]:
    """The numbers under the first label in use: a header may give both an MRN and a hospital number."""
    found = _RECORD_NUMBER.findall(header)
    return {number for label, number in found if label.lower() == found[0][0].lower()}


def _header(text: str) -> str:
    """What stands before the report proper, without the Comparison section and its dates."""
    body = (SectionKind.FINDINGS, SectionKind.IMPRESSION, SectionKind.ADDENDUM)
    end = next((section.start for section in split_sections(text) if section.kind in body), len(text))
    return re.sub(r"(?im)^[^\w\n]*(?:comparison|prior|previous)\b.*(?:\n[ \t]*date\b.*)?", "", text[:end])


def _parse(data: bytes, name: str) -> Prior:
    """Formats are imported as they are met, so that plain text is read at once."""
    if data[128:132] == b"DICM" or _DICOM_WITHOUT_PREAMBLE.match(data):
        from suremed.reports.formats.dicom_sr import read_dicom

        return read_dicom(data, name)
    if (text := _document_text(data, name)) is not None:
        return Prior(text)
    text = decode(data, name).lstrip("\ufeff")
    if re.match(r"\s*(?:MSH|FHS|BHS)\W\^", text):
        from suremed.reports.formats.hl7v2 import read_hl7

        return read_hl7(text, name, lambda attached: _attachment_text(attached, name))
    if re.match(r'\s*(?:\[\s*)?\{\s*"', text) or '"resourceType"' in text:
        from suremed.reports.formats.fhir import read_fhir

        return read_fhir(text, name, lambda attached: _attachment_text(attached, name))
    if re.match(r"\s*<(?:\?xml|eCitation|!DOCTYPE (?!html)|\w+ xmlns)", text):
        return Prior(parse_openi(re.sub(r"\A\s*<\?xml[^>]*>", "", text).encode(), name).text)
    return Prior(_without_html(text))


def _document_text(data: bytes, name: str) -> str | None:
    """The text of a PDF, DOCX or RTF; None for anything else."""
    for magic, cause in _NOT_REPORTS.items():
        if data.startswith(magic):
            raise InputError(name, cause)
    start = data[:1024].removeprefix(b"\xef\xbb\xbf").lstrip()
    if not start.startswith((b"%PDF-", b"PK\x03\x04", b"{\\rtf")):
        return None
    from suremed.reports.formats.documents import docx_text, pdf_text, rtf_text

    return {b"%": pdf_text, b"P": docx_text, b"{": rtf_text}[start[:1]](data, name)


def _attachment_text(data: bytes, name: str) -> str:
    return _document_text(data, name) or _without_html(decode(data, name))


def _without_html(text: str) -> str:
    if not re.match(r"\s*<(?:!doctype html|html|body|div)\b", text, re.I):
        return text
    from suremed.reports.formats.markup import html_text

    return html_text(text)
