"""FHIR R4 in JSON: a DiagnosticReport or a DocumentReference, alone or in a Bundle with what it refers to."""

import base64
import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote_to_bytes

from suremed.domain.case import Prior, Standing
from suremed.domain.errors import InputError
from suremed.reports import limits
from suremed.reports.formats.answers import NO, UNKNOWN, YES, Code, result, written
from suremed.reports.formats.assembling import assembled, attachment, envelope, heading_for, joined, unread
from suremed.reports.formats.choosing import read_as, read_text

_Resource = dict[str, Any]
_TYPES = {"status": str, "code": dict, "subject": dict, "conclusion": str, "result": list}
"""Only these fields are checked, so that a fault elsewhere in the resource does not cost the report."""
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
    names = (
        " ".join([human.get("family", ""), *human.get("given", [])]).strip() or human.get("text", "")
        for human in patient.get("name", [])
    )
    period = report.get("effectivePeriod") or report.get("context", {}).get("period", {})
    fields = envelope(
        stamps=[report.get("effectiveDateTime"), period.get("start"), *map(report.get, ("issued", "date"))],
        born=patient.get("birthDate"),
        names=names,
        numbers=[(str(each.get("value", "")), _concept(each.get("type")).value) for each in identifiers],
        exam=_concept(report.get("code") or report.get("type")).words,
        status=_standing(report),
    )
    return assembled(fields, list(bundle.parts(report)), name)


class _Bundle:
    def __init__(self, root: Any, name: str) -> None:
        entries = root.get("entry", [{"resource": root}]) if isinstance(root, dict) else []
        entries = [entry for entry in entries if "resource" in entry]
        inner = [each for entry in entries for each in entry["resource"].get("contained", [])]
        limits.RESULTS.check(len(entries) + len(inner))
        self._read: set[int] = set()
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
        if faults := [k for k, v in reports[0].items() if v and not isinstance(v, _TYPES.get(k, object))]:
            raise InputError(self._name, f"the FHIR {kind} is not valid in: {', '.join(faults)}")
        return reports[0]

    def parts(self, report: _Resource) -> Iterator[Prior]:
        forms = report.get("presentedForm") or [each["attachment"] for each in report.get("content", [])]
        body = [self._attachment(form) for form in forms]
        body += [part for link in report.get("result", []) for part in self._observation(link)]
        narrative = report.get("text", {})
        if not any(part.text for part in body) and narrative.get("status", "empty") != "empty":
            body.append(read_as("html", narrative.get("div") or "<div/>", self._name))
        yield from body
        conclusion = read_text(report.get("conclusion") or "", self._name).text.strip()
        codes = [f"{code.words}." for code in map(_concept, report.get("conclusionCode", [])) if code.words]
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

    def _observation(self, link: _Resource) -> Iterator[Prior]:
        observation = self.follow(link.get("reference"))
        if not observation:
            yield unread("a result that is not in the file")
        elif _standing(observation) is not Standing.WITHDRAWN and id(observation) not in self._read:
            self._read.add(id(observation))
            lines = [_result(each) for each in (observation, *observation.get("component", []))]
            said = joined([*lines, *(Prior(note.get("text", "")) for note in observation.get("note", []))])
            heading = heading_for(*_concept(observation.get("code")))
            text = read_text(said.text, self._name).text.strip()
            yield Prior(f"{heading}:\n{text}" if heading and text else text, unread=said.unread)
            for member in observation.get("hasMember", []):
                yield from self._observation(member)


def _result(observation: _Resource) -> Prior:
    name = _concept(observation.get("code"))
    question = "" if heading_for(*name) else name.words
    flags = [_concept(each) for each in observation.get("interpretation", [])]
    if text := observation.get("valueString"):
        return written(question, text, flags=flags)
    if "valueBoolean" in observation:
        answer = YES if observation["valueBoolean"] is True else NO
    elif quantity := observation.get("valueQuantity"):
        answer = Code("", f"{quantity.get('value')} {quantity.get('unit', '')}".strip())
    elif "valueInteger" in observation:
        answer = Code("", str(observation["valueInteger"]))
    elif observation.get("dataAbsentReason"):
        answer = UNKNOWN
    else:
        answer = _concept(observation.get("valueCodeableConcept"))
    return result(question, answer, flags=flags)


def _concept(concept: _Resource | None) -> Code:
    """A CodeableConcept's first code, and its words."""
    codings = (concept or {}).get("coding") or [{}]
    display = next((coding["display"] for coding in codings if coding.get("display")), "")
    return Code(codings[0].get("code", ""), (concept or {}).get("text") or display)


def _standing(resource: _Resource) -> Standing:
    codes = (str(resource.get(field)).strip(" .").lower() for field in ("status", "docStatus"))
    return Standing.worst(_STANDINGS[code] for code in codes if code in _STANDINGS)


def _key(reference: str) -> str:
    """Type and id, without the server's address or the version."""
    return "/".join(reference.partition("/_history/")[0].split("/")[-2:])
