"""HTML, as FHIR narratives and attachments hold it."""

import re

from lxml import html


def html_text(markup: str) -> str:
    """The visible text of the markup, a paragraph for each block."""
    root = html.fromstring(re.sub(r"\s+", " ", markup).encode(), parser=html.HTMLParser(encoding="utf-8"))
    for hidden in root.xpath("//head|//script|//style"):
        hidden.drop_tree()
    for block in root.iter("p", "div", "li", "tr", "br", "h1", "h2", "h3", "h4", "h5", "h6"):
        block.tail = ("\n" if block.tag == "br" else "\n\n") + (block.tail or "")
    for cell in root.iter("td", "th"):
        cell.tail = " "
    return str(root.text_content())
