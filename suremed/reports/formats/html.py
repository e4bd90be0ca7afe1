"""HTML and XHTML, as a browser shows them."""

import re

from lxml import etree, html

from suremed.domain.case import Prior
from suremed.domain.errors import InputError
from suremed.reports import limits
from suremed.reports.formats.css import Styles, is_hidden, styles_of
from suremed.reports.layout import heading, table

_UNSEEN = "//head|//title|//script|//style|//template|//noscript|//del|//s|//strike|//*[@hidden]|//comment()"
_HEADINGS = frozenset("h1 h2 h3 h4 h5 h6 dt legend summary caption".split())
_BLOCKS = _HEADINGS | set(
    "p div pre textarea table ul ol dl dd section article header footer main nav aside blockquote address "
    "fieldset form details figure hr center".split()
)
_KEEPS_LINES = re.compile("pre|break-spaces")
_PARAGRAPH, _LINE = "\ue000", "\ue001"
"""Breaks that merge with their neighbours, as those around blocks do."""


def read(markup: str, name: str) -> Prior:
    limits.TAGS.check(markup.count("<"))
    parser = html.HTMLParser(encoding="utf-8", huge_tree=True)
    source = re.sub(r"<\?xml[^>]*>|<!\[CDATA\[|\]\]>", "", markup)
    root = html.document_fromstring(f"<body>{source}".encode(), parser=parser)
    if parser.error_log.filter_from_fatals():
        raise InputError(name, "the HTML is damaged or nested too deeply to be read whole")
    styles = styles_of(root)
    hidden = [element for element, style in styles.items() if is_hidden(style)]
    for element in (*root.xpath(_UNSEEN), *hidden):
        if element.getparent() is not None:
            element.drop_tree()
    if not root.xpath("//br|//li") and _BLOCKS.isdisjoint(element.tag for element in root.iter()):
        styles[root] = {"white-space": "pre"}  # plain text with some words in bold
    embedded = ("a document embedded in the page",) if root.xpath("//iframe|//object|//embed") else ()
    limits.CHARACTERS.check(len("".join(root.text_content().split())))
    for control in root.xpath("//input|//select"):
        _replace(control, "span", f" {_value(control)} ")
    for grid in reversed(root.xpath("//table")):
        rows = [[_text(cell, styles) for cell in row.xpath("td|th")] for row in grid.iter("tr")]
        for part in grid.xpath(".//tr"):
            part.drop_tree()
        _replace(grid, "pre", f"{_text(grid, styles)}\n{table(rows)}")
    return Prior(_text(root, styles), unread=embedded)


def _replace(element: html.HtmlElement, tag: str, text: str) -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = tag, text


def _value(control: html.HtmlElement) -> str:
    if control.tag == "select":
        options = control.xpath(".//option[@selected]") or control.xpath(".//option")[:1]
        return ", ".join(option.text_content() for option in options)
    kind = control.get("type", "text").lower()
    if kind in ("checkbox", "radio"):
        return "[ ]" if control.get("checked") is None else "[X]"
    return "" if kind in ("hidden", "submit", "button", "password") else control.get("value", "")


def _text(root: html.HtmlElement, styles: Styles) -> str:
    pieces: list[str] = []
    keeping, starts = [False], []
    for event, element in etree.iterwalk(root, ("start", "end")):
        edge = _PARAGRAPH if element.tag in _BLOCKS else _LINE if element.tag == "li" else ""
        if event == "start":
            spacing = styles.get(element, {}).get("white-space", "")
            keeping.append(
                keeping[-1] or element.tag in ("pre", "textarea") or bool(_KEEPS_LINES.match(spacing))
            )
            pieces += [edge, "\n" if element.tag == "br" else _bullet(element)]
            starts.append(len(pieces))
        else:
            keeping.pop()
            start = starts.pop()
            if element.tag in _HEADINGS:
                pieces[start:] = [heading("".join(pieces[start:]))]
            pieces.append(edge)
        words = (element.text if event == "start" else element is not root and element.tail) or ""
        pieces.append(words if keeping[-1] else re.sub(r"\s+", " ", words))
    merged = re.sub(
        rf"(?<!\s)\s*+[{_PARAGRAPH}{_LINE}][\s{_PARAGRAPH}{_LINE}]*",
        lambda gap: "\n\n" if _PARAGRAPH in gap[0] else "\n",
        "".join(pieces),
    )
    return re.sub(r"(?m)^(-|\d+\.)\s+", r"\1 ", merged).strip()


def _bullet(element: html.HtmlElement) -> str:
    if element.tag != "li":
        return ""
    parent = element.getparent()
    first = int(start) if (start := parent.get("start", "")).isdigit() else 1
    return f"{first + parent.index(element)}. " if parent.tag == "ol" else "- "
