"""FHIR R4 DiagnosticReport, as JSON: alone, or in a Bundle with its Patient and Observations."""

import json
import re
from collections.abc import Callable
from typing import Any

from fhir.resources.R4B.diagnosticreport import DiagnosticReport
from pydantic import ValidationError

from suremed.case import Prior
from suremed.errors import InputError
from suremed.language.sections import SectionKind, split_sections
from suremed.reports.dates import parse_date
from suremed.reports.formats.markup import html_text

_Resource = dict[str, Any]
_NEEDED = ("status", "subject", "conclusion", "presentedForm", "result", "text")
"""Only these are validated, so that a fault elsewhere in the resource does not cost the report."""


def read_fhir(source: str, name: str, read_attachment: Callable[[bytes], str]) -> Prior:
    try:
        resources = _resources(json.loads(source))
    except json.JSONDecodeError as error:
        raise InputError(
            name, f"the JSON is damaged or cut off at line {error.lineno}: {error.msg}"
        ) from error
    reports = [resource for _, resource in resources if resource.get("resourceType") == "DiagnosticReport"]
    if len(reports) != 1:
        raise InputError(name, f"the JSON holds {len(reports)} FHIR DiagnosticReports; it must hold one")
    fields = reports[0]
    try:
        report = DiagnosticReport.model_validate(
            {"code": {"text": "report"}} | {key: fields[key] for key in _NEEDED if key in fields}
        )
    except ValidationError as error:
        faults = ", ".join(".".join(map(str, fault["loc"])) for fault in error.errors())
        raise InputError(name, f"the FHIR DiagnosticReport is not valid in: {faults}") from error
    if report.status in ("entered-in-error", "cancelled"):
        raise InputError(name, f"the FHIR report's status is {report.status}")
    linked = dict(resources)
    stamp = fields.get("effectiveDateTime") or fields.get("effectivePeriod", {}).get("start")
    day = (stamp or fields.get("issued") or "")[:10]
    date = parse_date(day, name) if len(day) == len("YYYY-MM-DD") else None
    return Prior(_text(report, linked, read_attachment), date, name, _patient_id(report, linked))


def _resources(root: Any) -> list[tuple[str, _Resource]]:
    """Each resource, with the last part of the reference that points to it."""
    if not isinstance(root, dict):
        return []
    entries = [entry for entry in root.get("entry", [{"resource": root}]) if "resource" in entry]
    entries += [{"resource": inner} for entry in entries for inner in entry["resource"].get("contained", [])]
    return [
        (_key(entry.get("fullUrl") or _own_reference(entry["resource"])), entry["resource"])
        for entry in entries
    ]


def _own_reference(resource: _Resource) -> str:
    return f"{resource.get('resourceType')}/{resource.get('id')}"


def _key(reference: str) -> str:
    return "/".join(reference.split("/")[-2:])


def _follow(reference: str | None, kind: str, linked: dict[str, _Resource]) -> _Resource:
    return linked.get(_key(re.sub("^#", f"{kind}/", reference or "")), {})


def _text(
    report: DiagnosticReport, linked: dict[str, _Resource], read_attachment: Callable[[bytes], str]
) -> str:
    forms = [form for form in report.presentedForm or [] if form.data]
    if forms:
        form = min(forms, key=lambda form: not (form.contentType or "").startswith("text/plain"))
        body = read_attachment(bytes(form.data or b""))
    else:
        observations = (_follow(result.reference, "Observation", linked) for result in report.result or [])
        body = "\n\n".join(filter(None, (observation.get("valueString") for observation in observations)))
        if not body and report.text and report.text.status != "empty":
            body = html_text(report.text.div or "<div/>")
    concluded = any(section.kind is SectionKind.IMPRESSION for section in split_sections(body))
    if report.conclusion and not concluded and report.conclusion.strip() not in body:
        return f"{body}\n\nIMPRESSION: {report.conclusion}"
    return body


def _patient_id(report: DiagnosticReport, linked: dict[str, _Resource]) -> str:
    """The record number. A bare `Patient/123` is the server's own key, which no DICOM header carries."""
    if report.subject is None:
        return ""
    if report.subject.identifier and report.subject.identifier.value:
        return str(report.subject.identifier.value)
    identifiers = _follow(report.subject.reference, "Patient", linked).get("identifier", [])
    numbers = [
        identifier
        for identifier in identifiers
        if any(coding.get("code") == "MR" for coding in identifier.get("type", {}).get("coding", []))
    ]
    return next((str(identifier.get("value", "")) for identifier in numbers or identifiers), "")
