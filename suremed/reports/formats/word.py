"""Word documents (DOCX), with tracked changes accepted."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterable, Iterator
from functools import cache
from urllib.parse import unquote

from lxml.etree import Element, _Element

from suremed.domain.case import Prior
from suremed.domain.errors import InputError
from suremed.reports import limits
from suremed.reports.formats.assembling import assembled, attachment
from suremed.reports.layout import heading, margins, table
from suremed.reports.openi import parse_xml

_NOT_SHOWN = frozenset("del moveFrom Fallback pPr rPr sdtPr instrText tblPr trPr tcPr sectPr".split())
_HIDING = ("vanish", "strike", "dstrike")
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_BOXES = {
    **dict.fromkeys(("F0FE", "F0FD", "F078", "F052"), "[X]"),
    **dict.fromkeys(("F0A8", "F06F", "F0A3"), "[ ]"),
}
"""Wingdings."""
_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_OFF = ("0", "false", "off")


def read(data: bytes, name: str) -> Prior:
    archive = zipfile.ZipFile(io.BytesIO(data))
    main = next((each for each in archive.namelist() if re.fullmatch(r"word/document\d*\.xml", each)), None)
    if main is None:
        raise InputError(name, "this is an archive, not a Word document; save the report as DOCX or PDF")
    limits.UNPACKED_BYTES.check(sum(member.file_size for member in archive.infolist()))
    markup = {each: archive.read(each) for each in archive.namelist() if each.endswith((".xml", ".rels"))}
    limits.TAGS.check(sum(part.count(b"<") for part in markup.values()))
    links = parse_xml(markup.get(f"word/_rels/{posixpath.basename(main)}.rels", b"<none/>"), name)

    def blobs(*kinds: str) -> list[bytes]:
        return [
            archive.read(posixpath.normpath(posixpath.join("/word", unquote(link.get("Target"))))[1:])
            for link in links
            if link.get("Type").rpartition("/")[2] in kinds and link.get("TargetMode") != "External"
        ]

    def texts(*kinds: str) -> list[str]:
        return [pages.text(parse_xml(blob, name)) for blob in blobs(*kinds)]

    pages = _Pages(style for blob in blobs("styles") for style in parse_xml(blob, name))
    text = [
        margins(texts("header", "footer")),
        pages.text(parse_xml(markup[main], name)),
        *texts("footnotes", "endnotes"),
    ]
    unread = ("the comments in its margin",) if any(texts("comments")) else ()
    embedded = [attachment(blob, name) for blob in blobs("aFChunk")]
    return assembled(Prior("\n\n".join(filter(None, text)), unread=unread), embedded, name)


class _Pages:
    def __init__(self, styles: Iterable[_Element]) -> None:
        self._styles = {style.get(f"{_W}styleId"): style for style in styles}
        self._lineage = cache(self._based_on)

    def text(self, container: _Element) -> str:
        return "\n\n".join(filter(str.strip, self._blocks(container)))

    def _blocks(self, container: _Element) -> Iterator[str]:
        for block in _shown(container, "p", "tbl"):
            if _name(block) == "p":
                yield self._paragraph(block)
                yield from (self.text(box) for box in _shown(block, "txbxContent"))
                continue
            rows = (row for row in _shown(block, "tr") if _child(row, "trPr", "del") is None)
            yield table([[self.text(cell) for cell in _shown(row, "tc")] for row in rows])

    def _paragraph(self, paragraph: _Element) -> str:
        styles = self._lineage(_value(paragraph, "pPr", "pStyle"))
        runs = (run for run in _shown(paragraph, "r") if not self._is_hidden(run, styles))
        text = "".join(_characters(node) for run in runs for node in run)
        if any((_value(style, "name") or "").lower().startswith("heading") for style in styles):
            return heading(text)
        lists = (_value(each, "pPr", "numPr", "numId") for each in (paragraph, *styles))
        return f"- {text}" if text.strip() and next(filter(None, lists), "0") != "0" else text

    def _is_hidden(self, run: _Element, paragraph_styles: list[_Element]) -> bool:
        """The run's own setting wins over its style's, and that over the paragraph's."""
        sources = [run, *self._lineage(_value(run, "rPr", "rStyle")), *paragraph_styles]
        settings = (
            [v for each in sources if (v := _value(each, "rPr", name)) is not None] for name in _HIDING
        )
        return any(values and values[0] not in _OFF for values in settings)

    def _based_on(self, style_id: str | None) -> list[_Element]:
        style = self._styles.get(style_id) if style_id else None
        return [] if style is None else [style, *self._lineage(_value(style, "basedOn"))]


def _shown(container: _Element, *names: str) -> Iterator[_Element]:
    """The nearest descendants of these kinds, whatever controls, fields or insertions are around them."""
    for child in container.iterchildren(Element):
        if _name(child) in names:
            yield child
        elif _name(child) not in _NOT_SHOWN and _child(child, "sdtPr", "showingPlcHdr") is None:
            yield from _shown(child, *names)


def _characters(node: _Element) -> str:
    if _name(node) == "t":
        return node.text or ""
    if _name(node) == "sym":
        return _BOXES.get(node.get(f"{_W}char", "").upper(), " ")
    if (box := _child(node, "ffData", "checkBox")) is not None:
        state = next((v for name in ("checked", "default") if (v := _value(box, name)) is not None), "0")
        return "[ ] " if state in _OFF else "[X] "
    if (choices := _child(node, "ffData", "ddList")) is not None:
        entries = [entry.get(f"{_W}val", "") for entry in choices.iterfind(f"{_W}listEntry")]
        return "".join(entries[int(_value(choices, "result") or 0) :][:1])
    return _CHARACTERS.get(_name(node), "")


def _name(element: _Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _child(element: _Element, *path: str) -> _Element | None:
    return element.find("/".join(_W + name for name in path))


def _value(element: _Element, *path: str) -> str | None:
    """None if there is no such child; "" if it has no value, which for a switch means on."""
    child = _child(element, *path)
    return None if child is None else child.get(f"{_W}val", "")
