"""DICOM structured reports, and PDF reports wrapped in DICOM."""

import io
import warnings
from collections.abc import Iterator

import pydicom
from pydicom import Dataset
from pydicom.dataelem import RawDataElement

from suremed.case import Prior
from suremed.errors import InputError
from suremed.language.sections import kind_of_heading
from suremed.reports.dates import parse_date
from suremed.reports.formats import join_within_limit
from suremed.reports.formats.documents import pdf_text

_HEADING_CODES = {
    "FINDINGS": ("59776-5", "18782-3", "121070", "121071"),
    "IMPRESSION": ("19005-8", "55110-1", "121072", "121073", "121076", "121077"),
    "HISTORY": ("11329-0", "55752-0", "18785-6", "55115-0", "121060", "121062", "121109"),
    "COMPARISON": ("18834-2", "55114-3", "121066", "121068"),
    "TECHNIQUE": ("55111-9", "121064", "121065"),
    "RECOMMENDATION": ("18783-1", "121074", "121075"),
    "ADDENDUM": ("55107-7", "121078"),
    "COMMUNICATION": ("73568-8",),
}
"""LOINC and DCM concept names. The code decides, since its meaning may be in any language."""
_HEADINGS = {code: heading for heading, codes in _HEADING_CODES.items() for code in codes}
_DOSE_REPORT = "1.2.840.10008.5.1.4.1.1.88.67"
_UNDEFINED_LENGTH = 0xFFFFFFFF


def read_dicom(data: bytes, name: str) -> Prior:
    with warnings.catch_warnings(action="ignore"):
        dataset = pydicom.dcmread(io.BytesIO(data), force=True, stop_before_pixels=True)
        if _cut_off(dataset):
            raise InputError(name, "the DICOM file is cut off")
        if "EncapsulatedDocument" in dataset:
            text = pdf_text(dataset.EncapsulatedDocument, name)
        elif "ContentSequence" in dataset and dataset.get("SOPClassUID") != _DOSE_REPORT:
            text = join_within_limit(_blocks(dataset, ""), name, "\n\n").replace(":\n\n", ":\n")
        else:
            raise InputError(name, "this DICOM file is not a written report")
        day = dataset.get("StudyDate") or dataset.get("ContentDate")
        patient = str(dataset.get("PatientID") or "").strip()
    return Prior(text, parse_date(str(day), name) if day else None, name, patient)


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
        heading = _heading(item)
        # Under a heading, an item's own name is not one: History holds items called "Finding" too.
        if heading and heading != current and not (outer_heading and item.get("ValueType") != "CONTAINER"):
            current = heading
            yield f"{heading}:"
        if item.get("ValueType") == "TEXT":
            yield str(item.get("TextValue") or "")
        elif item.get("ValueType") == "CODE" and heading:
            yield from (f"{code.CodeMeaning}." for code in item.get("ConceptCodeSequence", []))
        yield from _blocks(item, current if heading else outer_heading)


def _heading(item: Dataset) -> str:
    for concept in item.get("ConceptNameCodeSequence", []):
        meaning = str(concept.get("CodeMeaning", ""))
        return _HEADINGS.get(concept.get("CodeValue")) or (
            meaning.upper() if kind_of_heading(meaning) else ""
        )
    return ""
