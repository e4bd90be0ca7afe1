"""HTML and XHTML, as a browser shows them."""

import re
from collections.abc import Iterator
from contextlib import suppress

import tinycss2
from cssselect import HTMLTranslator, SelectorError, parse
from lxml import etree, html

from suremed.case import Prior
from suremed.errors import InputError
from suremed.reports.layout import heading, table

_UNSEEN = "//head|//title|//script|//style|//template|//noscript|//del|//s|//strike|//*[@hidden]|//comment()"
_HIDING = {
    "display": "none",
    "visibility": "hidden|collapse",
    "mso-hide": "all",
    "opacity": r"0(?:\.0*)?",
    "font-size": r"0(?:\.0*)?\D*",
    "text-decoration": ".*line-through.*",
    "text-decoration-line": ".*line-through.*",
}
_HEADINGS = frozenset("h1 h2 h3 h4 h5 h6 dt legend summary caption".split())
_BLOCKS = _HEADINGS | set(
    "p div pre textarea table ul ol dl dd section article header footer main nav aside blockquote address "
    "fieldset form details figure hr center".split()
)
_KEEPS_LINES = re.compile("pre|break-spaces")
_PARAGRAPH, _LINE = "\ue000", "\ue001"
"""Breaks that merge with their neighbours, as those around blocks do."""

_Styles = dict[html.HtmlElement, dict[str, str]]


def read(markup: str, name: str) -> Prior:
    parser = html.HTMLParser(encoding="utf-8", huge_tree=True)
    source = re.sub(r"<\?xml[^>]*>|<!\[CDATA\[|\]\]>", "", markup)
    root = html.document_fromstring(f"<body>{source}".encode(), parser=parser)
    if parser.error_log.filter_from_fatals():
        raise InputError(name, "the HTML is damaged or nested too deeply to be read whole")
    styles = _styles(root)
    hidden = [
        e for e, own in styles.items() if any(re.fullmatch(v, own.get(k, "")) for k, v in _HIDING.items())
    ]
    for element in (*root.xpath(_UNSEEN), *hidden):
        if element.getparent() is not None:
            element.drop_tree()
    if not root.xpath("//br|//li") and _BLOCKS.isdisjoint(element.tag for element in root.iter()):
        styles[root] = {"white-space": "pre"}  # plain text with some words in bold
    embedded = ("a document embedded in the page",) if root.xpath("//iframe|//object|//embed") else ()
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


def _styles(root: html.HtmlElement) -> _Styles:
    """The cascade: style sheets by specificity and order, and then each element's own style."""
    rules = []
    for sheet in root.xpath("//style[not(@media='print')]"):
        for rule in _rules(tinycss2.parse_stylesheet(sheet.text or "", True, True)):
            with suppress(SelectorError):
                declared = _declared(rule.content)
                selectors = parse(tinycss2.serialize(rule.prelude)) if declared else ()
                rules += [
                    (selector.specificity(), HTMLTranslator().selector_to_xpath(selector), declared)
                    for selector in selectors
                    if not selector.pseudo_element
                ]
    styles: _Styles = {}
    for _, path, declared in sorted(rules, key=lambda rule: rule[0]):
        for element in root.xpath(path):
            styles.setdefault(element, {}).update(declared)
    for element in root.xpath("//*[@style]"):
        styles.setdefault(element, {}).update(_declared(element.get("style")))
    return styles


def _rules(sheet: list) -> Iterator[tinycss2.ast.QualifiedRule]:
    for rule in sheet:
        if rule.type == "qualified-rule":
            yield rule
        elif rule.type == "at-rule" and tinycss2.serialize(rule.prelude).strip() in ("screen", "all"):
            yield from _rules(tinycss2.parse_rule_list(rule.content or [], True, True))


def _declared(block: str | list) -> dict[str, str]:
    return {
        each.lower_name: tinycss2.serialize(each.value).strip().lower()
        for each in tinycss2.parse_blocks_contents(block)
        if each.type == "declaration" and (each.lower_name in _HIDING or each.lower_name == "white-space")
    }


def _text(root: html.HtmlElement, styles: _Styles) -> str:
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
        rf"\s*+[{_PARAGRAPH}{_LINE}][\s{_PARAGRAPH}{_LINE}]*",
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
