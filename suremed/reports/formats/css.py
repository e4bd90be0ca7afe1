"""The little of CSS that decides what a page shows."""

import re
from collections.abc import Iterator

from lxml.html import HtmlElement

from suremed.reports import limits

Styles = dict[HtmlElement, dict[str, str]]

_HIDING = {
    "display": "none",
    "visibility": "hidden|collapse",
    "mso-hide": "all",
    "opacity": r"0(?:\.0*)?",
    "font-size": r"0(?:\.0*)?[a-z%]*",
    "text-decoration": ".*line-through.*",
    "text-decoration-line": ".*line-through.*",
}
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->|@(?:import|charset|namespace)[^;{]*;", re.S)
_ON_SCREEN = re.compile(r"@media (?:only )?(?:[^{]*, ?)?(?:screen|all)(?:,.*)?|@layer.*", re.I)
_SELECTOR_PART = re.compile(
    r"""\s*(?P<child>>)\s*|(?P<descendant>\s+)|(?P<tag>[a-zA-Z][\w-]*|\*)|\.(?P<class>[\w-]+)|#(?P<id>[\w-]+)"""
    r"""|\[(?P<attribute>[a-zA-Z][\w-]*)(?:=["']?(?P<value>[^]"']*)["']?)?\]|(?P<other>.)"""
)


def is_hidden(style: dict[str, str]) -> bool:
    return any(re.fullmatch(hiding, style.get(name, "")) for name, hiding in _HIDING.items())


def styles_of(root: HtmlElement) -> Styles:
    """The cascade: style sheets by specificity and order, then each element's own style."""
    rules = [
        (*found, declared)
        for sheet in root.xpath("//style[not(@media='print')]")
        for selectors, block in _rules(sheet.text or "")
        if (declared := _declared(block))
        for selector in selectors.split(",")
        if (found := _as_xpath(selector.strip()))
    ]
    limits.STYLE_CHECKS.check(len(rules) * int(root.xpath("count(//*)")))
    styles: Styles = {}
    for _, path, declared in sorted(rules, key=lambda rule: rule[0]):
        for element in root.xpath(path):
            styles.setdefault(element, {}).update(declared)
    for element in root.xpath("//*[@style]"):
        styles.setdefault(element, {}).update(_declared(element.get("style")))
    return styles


def _rules(sheet: str) -> Iterator[tuple[str, str]]:
    """The selectors and the block of each rule that holds on any screen."""
    opened: list[str] = []
    pieces = re.split(r"([{}])", _COMMENT.sub("", sheet))
    for text, brace in zip(pieces[::2], pieces[1::2], strict=False):
        if brace == "{":
            opened.append(" ".join(text.split()))
        elif opened:
            selectors = opened.pop()
            if all(map(_ON_SCREEN.fullmatch, opened[:8])):
                yield selectors, text


def _declared(block: str) -> dict[str, str]:
    pairs = (each.partition(":") for each in _COMMENT.sub("", block).lower().split(";"))
    values = {name.strip(): value.partition("!")[0].strip() for name, _, value in pairs}
    return {name: value for name, value in values.items() if name in _HIDING or name == "white-space"}


def _as_xpath(selector: str) -> tuple[tuple[int, ...], str] | None:
    """A selector's specificity and path. None for one with a pseudo-class or a sibling, which is ignored."""
    path, kinds = "//*", []
    for part in _SELECTOR_PART.finditer(selector):
        if part["other"]:
            return None
        if part["child"] or part["descendant"]:
            path += "/*" if part["child"] else "//*"
        elif part["class"]:
            path += f"[contains(concat(' ', normalize-space(@class), ' '), ' {part['class']} ')]"
            kinds.append("class")
        elif part["id"]:
            path += f"[@id='{part['id']}']"
            kinds.append("id")
        elif part["attribute"]:
            path += f"[@{part['attribute']}" + ("]" if part["value"] is None else f"='{part['value']}']")
            kinds.append("class")
        elif part["tag"] != "*":
            path += f"[self::{part['tag'].lower()}]"
            kinds.append("tag")
    return (tuple(map(kinds.count, ("id", "class", "tag"))), path) if selector else None
