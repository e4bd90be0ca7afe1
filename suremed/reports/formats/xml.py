"""HL7 CDA documents, and Open-i's XML."""

import base64
import re
from collections.abc import Iterator

from lxml.etree import _Element as Element
from lxml.etree import cleanup_namespaces, tostring

from suremed.domain.case import Prior, Standing
from suremed.domain.errors import InputError
from suremed.reports import limits
from suremed.reports.formats.answers import NO, UNKNOWN, YES, Code, result
from suremed.reports.formats.assembling import assembled, attachment, envelope, heading_for, joined, unread
from suremed.reports.formats.choosing import read_as
from suremed.reports.layout import heading
from suremed.reports.openi import parse_openi, parse_xml

_AS_HTML = {"text": "div", "paragraph": "p", "list": "ul", "item": "li", "content": "span"}
_STANDINGS = {
    **dict.fromkeys(("new", "active"), Standing.PRELIMINARY),
    **dict.fromkeys(("cancelled", "nullified", "obsolete"), Standing.WITHDRAWN),
}


def read(source: str, name: str) -> Prior:
    data = re.sub(r"\A\s*<\?xml[^>]*>", "", source).encode()
    limits.TAGS.check(data.count(b"<"))
    root = parse_xml(data, name)
    for element in root.iter("{*}*"):
        element.tag = element.tag.rpartition("}")[2]
    cleanup_namespaces(root)
    if root.tag == "eCitation":
        return Prior(parse_openi(data, name).text)
    if root.tag != "ClinicalDocument":
        raise InputError(name, "this XML is neither a CDA document nor an Open-i report")
    if len(root.findall("recordTarget")) > 1:
        raise InputError(name, "the report names more than one patient")
    return assembled(_envelope(root), list(_body(root, name)), name)


def _envelope(root: Element) -> Prior:
    role, event = "recordTarget/patientRole", "documentationOf/serviceEvent"
    times = (f"{event}/effectiveTime", f"{event}/effectiveTime/low", "effectiveTime")
    return envelope(
        stamps=[_attribute(root, path, "value") for path in times],
        born=_attribute(root, f"{role}/patient/birthTime", "value"),
        names=[" ".join(node.itertext()) for node in root.iterfind(f"{role}/patient/name")],
        numbers=[(node.get("extension", ""), "") for node in root.iterfind(f"{role}/id")],
        exam=_attribute(root, f"{event}/code", "displayName") or root.findtext("title", ""),
        status=_STANDINGS.get(_attribute(root, "statusCode", "code"), Standing.FINAL),
    )


def _attribute(parent: Element, path: str, name: str) -> str:
    return next((node.get(name, "") for node in parent.iterfind(path)), "")


def _body(root: Element, name: str) -> Iterator[Prior]:
    for node in root.iterfind("component/nonXMLBody/text"):
        content = "".join(node.itertext()).strip()
        data = base64.b64decode(content) if node.get("representation") == "B64" else content.encode()
        yield attachment(data, name) if data else unread("a document that the file only points to")
    yield joined((_section(section, name) for section in root.iter("section")), "\n\n")


def _section(section: Element, name: str) -> Prior:
    """The narrative is what was attested. The coded entries are read only where there is none."""
    title = heading_for(_attribute(section, "code", "code")) or section.findtext("title", "")
    text = "".join(read_as("html", _as_html(node), name).text for node in section.iterfind("text"))
    body = [Prior(text)] if text else map(_entry, section.iterfind("entry//observation"))
    return joined([Prior(heading(title)), *body])


def _entry(observation: Element) -> Prior:
    question = _attribute(observation, "code", "displayName")
    value: dict[str, str] = next((dict(node.attrib) for node in observation.iterfind("value")), {})
    answer = {"true": YES, "false": NO}.get(value.get("value", "")) or Code(
        value.get("code") or value.get("nullFlavor", ""),
        value.get("displayName") or f"{value.get('value', '')} {value.get('unit', '')}".strip(),
    )
    modifiers = [NO] if observation.get("negationInd") == "true" else []
    modifiers += [UNKNOWN] if "nullFlavor" in observation.attrib else []
    flags = [Code(node.get("code", "")) for node in observation.iterfind("interpretationCode")]
    return result("" if heading_for("", question) else question, answer, modifiers, flags)


def _as_html(narrative: Element) -> str:
    for node in narrative.iter():
        node.tag = "del" if node.get("revised") == "delete" else _AS_HTML.get(node.tag, node.tag)
    return tostring(narrative, encoding="unicode", method="html", with_tail=False)
