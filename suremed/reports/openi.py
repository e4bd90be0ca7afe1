"""Read one report of the Open-i (Indiana University) collection from its XML."""

from dataclasses import dataclass

from lxml import etree

from suremed.domain.errors import InputError


@dataclass(frozen=True)
class OpeniReport:
    uid: str
    comparison: str
    indication: str
    findings: str
    impression: str
    mesh: tuple[str, ...]
    """The major MeSH codes, which people assigned, such as "Opacity/lung/base/left"."""
    image_ids: tuple[str, ...]

    @property
    def text(self) -> str:
        """The sections that are not empty, each under its heading."""
        sections = {
            "INDICATION": self.indication,
            "COMPARISON": self.comparison,
            "FINDINGS": self.findings,
            "IMPRESSION": self.impression,
        }
        return "\n\n".join(f"{heading}: {body}" for heading, body in sections.items() if body)


def parse_xml(data: bytes, name: str) -> etree._Element:
    """Without comments. Nothing is fetched, and a file that defines entities is refused."""
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True, huge_tree=True)
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        raise InputError(name, f"the XML is damaged or cut off at line {error.lineno}") from error
    if (dtd := root.getroottree().docinfo.internalDTD) and dtd.entities():
        raise InputError(name, "the XML is damaged: it defines entities of its own")
    return root


def parse_openi(data: bytes, name: str) -> OpeniReport:
    """Parse the publisher's XML. `name` is for error messages."""
    root = parse_xml(data, name)
    if root.tag != "eCitation":
        raise InputError(name, "this XML is not an Open-i report")
    sections = {
        node.get("Label", "").upper(): "".join(node.itertext()).strip() for node in root.iter("AbstractText")
    }
    return OpeniReport(
        uid=next((node.get("id", "") for node in root.iter("IUXRId")), ""),
        comparison=sections.get("COMPARISON", ""),
        indication=sections.get("INDICATION", ""),
        findings=sections.get("FINDINGS", ""),
        impression=sections.get("IMPRESSION", ""),
        mesh=tuple(node.text.strip() for node in root.iterfind("MeSH/major") if node.text),
        image_ids=tuple(node.get("id", "") for node in root.iter("parentImage")),
    )
