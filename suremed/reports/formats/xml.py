"""HL7 CDA documents, and Open-i's XML."""

import base64
import re
from collections.abc import Iterator

from lxml.etree import _Element as Element
from lxml.etree import cleanup_namespaces, tostring

from suremed.case import Prior, Standing
from suremed.errors import InputError
from suremed.reports.dates import birth_dates, first_stamp
from suremed.reports.formats.assembling import assembled, attachment, coded, heading_for, identified, unread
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
    def value(path: str, attribute: str = "value") -> str:
        return next((node.get(attribute, "") for node in root.iterfind(path)), "")

    role, event = "recordTarget/patientRole", "documentationOf/serviceEvent"
    names = root.findall(f"{role}/patient/name")[:1]
    return Prior(
        "",
        written_date=first_stamp(
            value(f"{event}/effectiveTime"), value(f"{event}/effectiveTime/low"), value("effectiveTime")
        ),
        patient_name=" ".join(word for node in names for word in node.itertext() if word.strip()),
        birth_dates=birth_dates(value(f"{role}/patient/birthTime")),
        exam=value(f"{event}/code", "displayName") or root.findtext("title", ""),
        status=_STANDINGS.get(value("statusCode", "code"), Standing.FINAL),
        **identified((node.get("extension", ""), "") for node in root.iterfind(f"{role}/id")),
    )


def _body(root: Element, name: str) -> Iterator[Prior]:
    for node in root.iterfind("component/nonXMLBody/text"):
        content = "".join(node.itertext()).strip()
        data = base64.b64decode(content) if node.get("representation") == "B64" else content.encode()
        yield attachment(data, name) if data else unread("a document that the file only points to")
    yield Prior("\n\n".join(_section(section, name) for section in root.iter("section")))


def _section(section: Element, name: str) -> str:
    """The narrative is what was attested. The coded entries are read only where there is none."""
    code = next((node.get("code", "") for node in section.iterfind("code")), "")
    title = heading_for(code) or section.findtext("title", "")
    text = "".join(read_as("html", _as_html(node), name).text for node in section.iterfind("text"))
    entries = [
        coded("", words, [("NEG", "")] if entry.get("negationInd") == "true" else [])
        for entry in section.iterfind("entry//observation")
        for value in entry.iterfind("value")
        if (words := value.get("displayName"))
    ]
    return "\n".join([heading(title), *([text] if text else entries)])


def _as_html(narrative: Element) -> str:
    for node in narrative.iter():
        node.tag = "del" if node.get("revised") == "delete" else _AS_HTML.get(node.tag, node.tag)
    return tostring(narrative, encoding="unicode", method="html", with_tail=False)
