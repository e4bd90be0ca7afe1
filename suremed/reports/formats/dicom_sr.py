"""DICOM structured reports, and PDF or CDA reports wrapped in DICOM."""

import io
from collections.abc import Iterator

import pydicom
from pydicom import Dataset
from pydicom.dataelem import RawDataElement

from suremed.case import Prior, Standing
from suremed.errors import InputError
from suremed.language.rules import mentions
from suremed.reports.dates import birth_dates, first_stamp
from suremed.reports.formats.assembling import assembled, coded, heading_for, identified
from suremed.reports.formats.choosing import read_any, read_text

_DOSE_REPORT = "1.2.840.10008.5.1.4.1.1.88.67"
_UNDEFINED_LENGTH = 0xFFFFFFFF
_UNFINISHED = {
    "CompletionFlag": "PARTIAL",
    "VerificationFlag": "UNVERIFIED",
    "PreliminaryFlag": "PRELIMINARY",
}
_MODIFYING = ("HAS CONCEPT MOD", "HAS PROPERTIES")


def read(data: bytes, name: str) -> Prior:
    dataset = pydicom.dcmread(io.BytesIO(data), force=True, stop_before_pixels=True)
    if _cut_off(dataset):
        raise InputError(name, "the DICOM file is cut off")
    if "EncapsulatedDocument" in dataset:
        body = read_any(dataset.EncapsulatedDocument.rstrip(b"\0"), name)
    elif "ContentSequence" in dataset and dataset.get("SOPClassUID") != _DOSE_REPORT:
        body = read_text("\n\n".join(_blocks(dataset, "")).replace(":\n\n", ":\n"), name)
    else:
        raise InputError(name, "this DICOM file is not a written report")
    return assembled(_envelope(dataset), [body], name)


def _envelope(dataset: Dataset) -> Prior:
    def text(keyword: str, of: Dataset = dataset) -> str:
        return str(of.get(keyword) or "").strip()

    replaces = tuple(
        str(element.value)
        for predecessor in dataset.get("PredecessorDocumentsSequence", ())
        for element in predecessor.iterall()
        if element.keyword == "ReferencedSOPInstanceUID"
    )
    unfinished = any(text(flag).upper() == value for flag, value in _UNFINISHED.items())
    procedures = (
        code
        for key in ("PerformedProcedureCodeSequence", "ProcedureCodeSequence")
        for code in dataset.get(key, ())
    )
    exams = [
        text("StudyDescription"),
        text("BodyPartExamined"),
        *(text("CodeMeaning", c) for c in procedures),
    ]
    patients = [dataset, *dataset.get("OtherPatientIDsSequence", ())]
    return Prior(
        "",
        written_date=first_stamp(text("StudyDate"), text("ContentDate")),
        patient_name=text("PatientName"),
        birth_dates=birth_dates(text("PatientBirthDate")),
        exam=", ".join(dict.fromkeys(filter(None, exams))),
        status=Standing.PRELIMINARY if unfinished else Standing.CORRECTED if replaces else Standing.FINAL,
        uid=text("SOPInstanceUID"),
        replaces=replaces,
        **identified((text("PatientID", each), "") for each in patients),
    )


def _cut_off(dataset: Dataset) -> bool:
    """pydicom reads a shortened element without complaint, and the lost part may be the Impression."""
    return any(
        isinstance(element, RawDataElement) and len(element.value or b"") < element.length < _UNDEFINED_LENGTH
        for element in dataset.elements()
    )


def _blocks(container: Dataset, outer_heading: str) -> Iterator[str]:
    current = outer_heading
    for item in container.get("ContentSequence", []):
        if item.get("RelationshipType", "CONTAINS") != "CONTAINS":
            continue
        code, asked = _code(item, "ConceptNameCodeSequence")
        said = _said(item, asked)
        heading = heading_for(code, asked) or ("FINDINGS" if said and current and not outer_heading else "")
        # Under a heading, an item's own name is not one: History holds items called "Finding" too.
        if heading and heading != current and not (outer_heading and item.get("ValueType") != "CONTAINER"):
            current = heading
            yield f"{heading}:"
        if said:
            yield said
        yield from _blocks(item, current if heading else outer_heading)


def _said(item: Dataset, asked: str) -> str:
    modifiers = list(_modifiers(item))
    if item.get("ValueType") == "CODE":
        value = _code(item, "ConceptCodeSequence")
        return coded(asked, "", [value, *modifiers]) if mentions(asked) else coded("", value[1], modifiers)
    for measured in item.get("MeasuredValueSequence", ()):
        return (
            f"{asked}: {measured.get('NumericValue')} {_code(measured, 'MeasurementUnitsCodeSequence')[0]}."
        )
    text = str(item.get("TextValue") or "")
    return coded(asked, text, modifiers) if text and (modifiers or mentions(asked)) else text


def _modifiers(item: Dataset) -> Iterator[tuple[str, str]]:
    """A modifier may have modifiers of its own, as a site has its laterality."""
    for child in item.get("ContentSequence", ()):
        if child.get("RelationshipType") in _MODIFYING:
            code, meaning = _code(child, "ConceptCodeSequence")
            meaning = meaning or str(child.get("TextValue") or "")
            if "negat" in _code(child, "ConceptNameCodeSequence")[1].lower():  # "Negation: yes"
                code, meaning = "" if meaning.lower() in ("no", "false") else "NEG", ""
            yield code, meaning
            yield from _modifiers(child)


def _code(item: Dataset, sequence: str) -> tuple[str, str]:
    code = next(iter(item.get(sequence, ())), Dataset())
    return str(code.get("CodeValue", "")), str(code.get("CodeMeaning", ""))
