"""A signed report as a FHIR R4 DiagnosticReport that stands alone: what it refers to is contained."""

import base64
import json
import uuid
from typing import Any

from suremed.domain.case import Header
from suremed.exchange.report import TITLE, Report, clean, display_name, one_line, to_text

_Json = dict[str, Any]

_TERMS = "http://terminology.hl7.org/CodeSystem"
_GENDERS = {"M": "male", "F": "female", "O": "other"}


def to_fhir(report: Report) -> str:
    header = report.header
    readers = dict.fromkeys([report.reader, *(addendum.reader for addendum in report.addenda)])
    conclusion = [report.impression, *(f"Addendum: {addendum.text}" for addendum in report.addenda)]
    resource = {
        "resourceType": "DiagnosticReport",
        "id": str(uuid.uuid5(uuid.NAMESPACE_OID, report.series_uid)),
        "contained": [_patient(header), _study(header)],
        "identifier": [_identifier("ACSN", header.accession)] if header.accession else None,
        "status": "appended" if report.addenda else "final",
        "category": [_concept(f"{_TERMS}/v2-0074", "RAD", "Radiology")],
        "code": _concept("http://loinc.org", "18748-4", "Diagnostic imaging study") | {"text": TITLE},
        "subject": {"reference": "#patient"},
        # DICOM gives no zone, and FHIR allows no time without one.
        "effectiveDateTime": header.study_time.date() if header.study_time else None,
        "issued": report.revised_at,
        "performer": [{"display": one_line(report.institution)}] if one_line(report.institution) else None,
        "resultsInterpreter": [{"display": one_line(reader)} for reader in readers],
        "imagingStudy": [{"reference": "#study"}],
        "conclusion": clean("\n".join(conclusion)) or None,
        "presentedForm": [
            {
                "contentType": "text/plain; charset=utf-8",
                "data": base64.b64encode(to_text(report).encode()).decode(),
            }
        ],
    }
    return json.dumps(_filled(resource), indent=2, ensure_ascii=False, default=lambda day: day.isoformat())


def _filled(value: Any) -> Any:
    """FHIR allows no null and no empty text."""
    if isinstance(value, dict):
        return {key: _filled(each) for key, each in value.items() if each}
    return list(map(_filled, value)) if isinstance(value, list) else value


def _patient(header: Header) -> _Json:
    assigner = {"assigner": {"display": one_line(header.issuer)}} if header.issuer else {}
    name = one_line(display_name(header.patient_name))
    return {
        "resourceType": "Patient",
        "id": "patient",
        "identifier": [_identifier("MR", header.patient_id) | assigner] if header.patient_id else None,
        "name": [{"text": name}] if name else None,
        "gender": _GENDERS.get(header.sex, "unknown"),
        "birthDate": header.birth_date,
    }


def _study(header: Header) -> _Json:
    return {
        "resourceType": "ImagingStudy",
        "id": "study",
        "identifier": [{"system": "urn:dicom:uid", "value": f"urn:oid:{header.study_uid}"}],
        "status": "available",
        "subject": {"reference": "#patient"},
    }


def _identifier(kind: str, value: str) -> _Json:
    return {"type": _concept(f"{_TERMS}/v2-0203", kind), "value": one_line(value)}


def _concept(system: str, code: str, display: str | None = None) -> _Json:
    return {"coding": [{"system": system, "code": code, "display": display}]}
