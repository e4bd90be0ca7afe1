"""FHIR R4 in JSON: a DiagnosticReport or a DocumentReference, alone or in a Bundle with what it refers to."""

import base64
import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote_to_bytes

from fhir.resources.R4B.diagnosticreport import DiagnosticReport
from fhir.resources.R4B.documentreference import DocumentReference
from pydantic import ValidationError

from suremed.case import Prior, Standing
from suremed.errors import InputError
from suremed.language.rules import mentions
from suremed.reports.dates import birth_dates, first_stamp
from suremed.reports.formats.assembling import assembled, attachment, coded, heading_for, identified, unread
from suremed.reports.formats.choosing import read_as, read_text

_Resource = dict[str, Any]
_MODELS: dict[str, tuple[Any, tuple[str, ...]]] = {
    "DiagnosticReport": (DiagnosticReport, ("status", "code", "subject", "conclusion", "result")),
    "DocumentReference": (DocumentReference, ("status", "docStatus", "subject")),
}
"""Only the named fields are validated, so that a fault elsewhere in the resource does not cost the report."""
_REQUIRED: dict[str, _Resource] = {
    "DiagnosticReport": {"code": {"text": "report"}},
    "DocumentReference": {"content": [{"attachment": {"title": "report"}}]},
}
_STANDINGS = {
    **dict.fromkeys(("registered", "partial", "preliminary"), Standing.PRELIMINARY),
    **dict.fromkeys(("amended", "corrected", "appended"), Standing.CORRECTED),
    **dict.fromkeys(("cancelled", "entered-in-error", "superseded"), Standing.WITHDRAWN),
}


def read(source: str, name: str) -> Prior:
    try:
        bundle = _Bundle(json.loads(source), name)
    except json.JSONDecodeError as error:
        raise InputError(
            name, f"the JSON is damaged or cut off at line {error.lineno}: {error.msg}"
        ) from error
    report = bundle.report()
    subject = report.get("subject", {})
    patient = bundle.follow(subject.get("reference")) or next(iter(bundle.of_type("Patient")), {})
    identifiers = filter(None, [subject.get("identifier"), *patient.get("identifier", [])])
    human: _Resource = next(iter(patient.get("name", [])), {})
    period = report.get("effectivePeriod") or report.get("context", {}).get("period", {})
    envelope = Prior(
        "",
        written_date=first_stamp(
            report.get("effectiveDateTime"), period.get("start"), report.get("issued"), report.get("date")
        ),
        patient_name=" ".join([human.get("family", ""), *human.get("given", [])]).strip()
        or human.get("text", ""),
        birth_dates=birth_dates(patient.get("birthDate")),
        exam=_concept(report.get("code") or report.get("type"))[1],
        status=_standing(report),
        **identified((str(each.get("value", "")), _concept(each.get("type"))[0]) for each in identifiers),
    )
    return assembled(envelope, list(bundle.parts(report)), name)


class _Bundle:
    def __init__(self, root: Any, name: str) -> None:
        entries = root.get("entry", [{"resource": root}]) if isinstance(root, dict) else []
        entries = [entry for entry in entries if "resource" in entry]
        inner = [each for entry in entries for each in entry["resource"].get("contained", [])]
        self._name, self._resources = name, [entry["resource"] for entry in entries] + inner
        self._linked = {f"{r.get('resourceType')}/{r.get('id')}": r for r in self._resources}
        self._linked |= {f"#{resource.get('id')}": resource for resource in inner}
        self._linked |= {_key(entry["fullUrl"]): entry["resource"] for entry in entries if "fullUrl" in entry}

    def of_type(self, kind: str) -> list[_Resource]:
        return [resource for resource in self._resources if resource.get("resourceType") == kind]

    def follow(self, reference: str | None) -> _Resource:
        """Only within the file: nothing is ever fetched."""
        return self._linked.get(_key(reference or ""), {})

    def report(self) -> _Resource:
        kind = "DiagnosticReport" if self.of_type("DiagnosticReport") else "DocumentReference"
        found = self.of_type(kind)
        reports = [each for each in found if _standing(each) is not Standing.WITHDRAWN] or found
        if len(reports) != 1:
            raise InputError(self._name, f"the JSON holds {len(reports)} FHIR reports; it must hold one")
        model, fields = _MODELS[kind]
        try:
            model.model_validate(_REQUIRED[kind] | {k: v for k, v in reports[0].items() if k in fields and v})
        except ValidationError as error:
            faults = ", ".join(".".join(map(str, fault["loc"])) for fault in error.errors())
            raise InputError(self._name, f"the FHIR {kind} is not valid in: {faults}") from error
        return reports[0]

    def parts(self, report: _Resource) -> Iterator[Prior]:
        forms = report.get("presentedForm") or [each["attachment"] for each in report.get("content", [])]
        body = [self._attachment(form) for form in forms]
        body += [part for result in report.get("result", []) for part in self._observation(result, ())]
        narrative = report.get("text", {})
        if not any(part.text for part in body) and narrative.get("status", "empty") != "empty":
            body.append(read_as("html", narrative.get("div") or "<div/>", self._name))
        yield from body
        conclusion = read_text(report.get("conclusion") or "", self._name).text.strip()
        codes = [coded("", words) for _, words in map(_concept, report.get("conclusionCode", [])) if words]
        yield from (Prior(f"IMPRESSION:\n{text}") for text in (conclusion, "\n".join(codes)) if text)

    def _attachment(self, form: _Resource) -> Prior:
        address = form.get("url", "")
        if inline := re.match(r"data:[^,]*?(;base64)?,(.*)", address, re.S):
            return attachment((base64.b64decode if inline[1] else unquote_to_bytes)(inline[2]), self._name)
        target = self.follow(address)
        data = form.get("data") or target.get("data")
        if data:
            return attachment(base64.b64decode(data), self._name)
        return unread("an attachment that is not in the file")

    def _observation(self, link: _Resource, within: tuple[int, ...]) -> Iterator[Prior]:
        observation = self.follow(link.get("reference"))
        if not observation:
            yield unread("a result that is not in the file")
        elif _standing(observation) is not Standing.WITHDRAWN and id(observation) not in within:
            results = [_result(each, self._name) for each in (observation, *observation.get("component", []))]
            results += [note.get("text", "") for note in observation.get("note", [])]
            heading, text = heading_for(*_concept(observation.get("code"))), "\n".join(filter(None, results))
            yield Prior(f"{heading}:\n{text}" if heading and text else text)
            for member in observation.get("hasMember", []):
                yield from self._observation(member, (*within, id(observation)))


def _result(observation: _Resource, name: str) -> str:
    asked = _concept(observation.get("code"))[1]
    flags = [_concept(each) for each in observation.get("interpretation", [])]
    if text := observation.get("valueString"):
        return coded(asked, text, flags) if mentions(asked) else read_text(text, name).text
    if "valueBoolean" in observation:
        return coded(asked, "", [] if observation["valueBoolean"] else [("NEG", "")])
    if quantity := observation.get("valueQuantity"):
        return f"{asked}: {quantity.get('value')} {quantity.get('unit', '')}".strip() + "."
    if value := observation.get("valueCodeableConcept"):
        answer = _concept(value)
        return coded(asked, "", [answer, *flags]) if mentions(asked) else coded("", answer[1], flags)
    return coded(asked, "", flags) if flags else ""


def _concept(concept: _Resource | None) -> tuple[str, str]:
    """A CodeableConcept's first code, and its words."""
    codings = (concept or {}).get("coding") or [{}]
    display = next((coding["display"] for coding in codings if coding.get("display")), "")
    return codings[0].get("code", ""), (concept or {}).get("text") or display


def _standing(resource: _Resource) -> Standing:
    standings = (_STANDINGS.get(resource.get(field, ""), Standing.FINAL) for field in ("status", "docStatus"))
    return max(standings, key=list(Standing).index)


def _key(reference: str) -> str:
    """Type and id, without the server's address or the version."""
    return "/".join(reference.partition("/_history/")[0].split("/")[-2:])
