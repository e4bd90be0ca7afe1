"""DICOM structured reports, and PDF or CDA reports wrapped in DICOM."""

import dataclasses
import io
from collections.abc import Iterator

import pydicom
from pydicom import Dataset
from pydicom.dataelem import RawDataElement
from pydicom.valuerep import PersonName

from suremed.domain.case import Prior, Standing
from suremed.domain.errors import InputError
from suremed.reports import limits
from suremed.reports.formats.answers import NO, Code, result, written
from suremed.reports.formats.assembling import assembled, envelope, heading_for, joined, unread
from suremed.reports.formats.choosing import read_any, read_text

_DOSE_REPORT = "1.2.840.10008.5.1.4.1.1.88.67"
_UNDEFINED_LENGTH = 0xFFFFFFFF
_ITEM = b"\xfe\xff\x00\xe0"
_UNFINISHED = {
    "CompletionFlag": "PARTIAL",
    "VerificationFlag": "UNVERIFIED",
    "PreliminaryFlag": "PRELIMINARY",
}
_PROCEDURES = ("PerformedProcedureCodeSequence", "ProcedureCodeSequence")
_MODIFYING = ("HAS CONCEPT MOD", "HAS PROPERTIES")


def read(data: bytes, name: str) -> Prior:
    dataset = pydicom.dcmread(io.BytesIO(data), force=True, stop_before_pixels=True)
    if _cut_off(dataset):
        raise InputError(name, "the DICOM file is cut off")
    if "EncapsulatedDocument" in dataset:
        body = read_any(dataset.EncapsulatedDocument.rstrip(b"\0"), name)
    elif "ContentSequence" in dataset and dataset.get("SOPClassUID") != _DOSE_REPORT:
        limits.RESULTS.check(data.count(_ITEM))
        blocks = joined(_blocks(dataset, ""), "\n\n")
        body = joined([read_text(blocks.text.replace(":\n\n", ":\n"), name), unread(*blocks.unread)])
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
    exams = [text("StudyDescription"), text("BodyPartExamined")]
    exams += [text("CodeMeaning", code) for sequence in _PROCEDURES for code in dataset.get(sequence, ())]
    patients = [dataset, *dataset.get("OtherPatientIDsSequence", ())]
    others = dataset.get("OtherPatientNames") or []
    fields = envelope(
        stamps=[text("StudyDate"), text("ContentDate")],
        born=text("PatientBirthDate"),
        names=[text("PatientName"), *map(str, [others] if isinstance(others, PersonName) else others)],
        numbers=[(text("PatientID", each), "") for each in patients],
        exam=", ".join(dict.fromkeys(filter(None, exams))),
        status=Standing.PRELIMINARY if unfinished else Standing.CORRECTED if replaces else Standing.FINAL,
    )
    return dataclasses.replace(fields, uid=text("SOPInstanceUID"), replaces=replaces)


def _cut_off(dataset: Dataset) -> bool:
    """pydicom reads a shortened element without complaint, and the lost part may be the Impression."""
    return any(
        isinstance(element, RawDataElement) and len(element.value or b"") < element.length < _UNDEFINED_LENGTH
        for element in dataset.elements()
    )


def _blocks(container: Dataset, outer_heading: str) -> Iterator[Prior]:
    current = outer_heading
    for item in container.get("ContentSequence", []):
        if item.get("RelationshipType", "CONTAINS") != "CONTAINS":
            continue
        name = _code(item, "ConceptNameCodeSequence")
        heading = heading_for(*name)
        said = _said(item, "" if heading else name.words)
        heading = heading or ("FINDINGS" if said.text and current and not outer_heading else "")
        # Under a heading, an item's own name is not one: History holds items called "Finding" too.
        if heading and heading != current and not (outer_heading and item.get("ValueType") != "CONTAINER"):
            current = heading
            yield Prior(f"{heading}:")
        if said.text or said.unread:
            yield said
        yield from _blocks(item, current if heading else outer_heading)


def _said(item: Dataset, question: str) -> Prior:
    modifiers = list(_modifiers(item))
    if item.get("ValueType") == "CODE":
        return result(question, _code(item, "ConceptCodeSequence"), modifiers)
    for measured in item.get("MeasuredValueSequence", ()):
        unit = _code(measured, "MeasurementUnitsCodeSequence").value
        return result(question, Code("", f"{measured.get('NumericValue')} {unit}"), modifiers)
    return written(question, str(item.TextValue), modifiers) if item.get("TextValue") else Prior("")


def _modifiers(item: Dataset) -> Iterator[Code]:
    """A modifier may have modifiers of its own, as a site has its laterality."""
    for child in item.get("ContentSequence", ()):
        if child.get("RelationshipType") in _MODIFYING:
            value, words = _code(child, "ConceptCodeSequence")
            words = words or str(child.get("TextValue") or "")
            if "negat" not in _code(child, "ConceptNameCodeSequence").words.lower():
                yield Code(value, words)
            elif words.lower() not in ("no", "false"):  # "Negation: yes"
                yield NO
            yield from _modifiers(child)


def _code(item: Dataset, sequence: str) -> Code:
    code = next(iter(item.get(sequence, ())), Dataset())
    return Code(str(code.get("CodeValue", "")), str(code.get("CodeMeaning", "")))
