"""PDF: its text and what was typed into its form, in the order in which they stand on the page."""

import io
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pdfminer.converter import PDFPageAggregator
from pdfminer.layout import LAParams, LTChar, LTContainer, LTImage, LTItem, LTPage, LTTextBox, LTTextLine
from pdfminer.pdfdocument import PDFDocument, PDFPasswordIncorrect
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage
from pdfminer.pdfparser import PDFParser
from pdfminer.pdftypes import PDFStream, resolve1, stream_value
from pdfminer.psparser import PSLiteral
from pdfminer.utils import decode_text

from suremed.domain.case import Prior
from suremed.domain.errors import InputError
from suremed.reports import limits
from suremed.reports.layout import margins

_HIDDEN_FLAGS = 2 | 32
_MARGIN_LINES = 4
_PROSE = 30
"""Characters. Two blocks of lines as long as this, side by side, are columns and no table."""
_PAGE_NUMBER = re.compile(r"\bpage \d+(?: ?(?:of|/) ?\d+)?|^\W*\d+(?: ?(?:of|/) ?\d+)?\W*$", re.I)
_SCANNED_SHARE, _FEW_LINES = 0.3, 6


class _Piece(NamedTuple):
    text: str
    left: float
    top: float
    bottom: float


class _Device(PDFPageAggregator):
    """Counts its work against the limits, and draws no lines."""

    characters = drawing_bytes = 0

    def render_char(self, *args: Any, **kwargs: Any) -> float:
        self.characters += 1
        limits.CHARACTERS.check(self.characters)
        return super().render_char(*args, **kwargs)

    def paint_path(self, *args: Any, **kwargs: Any) -> None:
        pass


class _Interpreter(PDFPageInterpreter):
    device: _Device

    def execute(self, streams: Sequence[object]) -> None:
        self.device.drawing_bytes += sum(len(stream_value(stream).get_data()) for stream in streams)
        limits.DRAWING_BYTES.check(self.device.drawing_bytes)
        super().execute(streams)


def read(data: bytes, name: str) -> Prior:
    if b"%%EOF" not in data[-2048:]:
        raise InputError(name, "the PDF is cut off")
    try:
        document = PDFDocument(PDFParser(io.BytesIO(data)))
    except PDFPasswordIncorrect:
        raise InputError(name, "the PDF is protected by a password") from None
    pages = list(itertools.islice(PDFPage.create_pages(document), limits.PAGES.most + 1))
    limits.PAGES.check(len(pages))
    resources = PDFResourceManager()
    device = _Device(resources, laparams=LAParams(all_texts=True, boxes_flow=None))
    texts, unread = [], []
    for number, page in enumerate(pages, 1):
        _Interpreter(resources, device).process_page(page)
        texts.append(_lines(device.get_result(), list(_annotations(page))))
        if len(texts[-1]) < _FEW_LINES and _is_scanned(device.get_result()):
            unread.append(f"page {number}, which is a picture")
    # Bullets of the standard PDF fonts have no character, and those of Symbol a private one.
    text = re.sub(r"\(cid:127\)|[\x7f\uf0b7]", "•", _joined(texts))
    if not text.strip():
        raise InputError(name, "the PDF holds no text (a scan?); paste the report's text instead")
    unread += ["characters that its fonts do not name"] * ("(cid:" in text)
    unread += ["the files attached to it"] * ("EmbeddedFiles" in resolve1(document.catalog.get("Names", {})))
    unread += ["its XFA form"] * ("XFA" in resolve1(document.catalog.get("AcroForm", {})))
    return Prior(text, unread=tuple(unread))


def _found(item: LTItem, kind: type) -> Iterator[Any]:
    if isinstance(item, kind):
        yield item
    elif isinstance(item, LTContainer):
        for child in item:
            yield from _found(child, kind)


def _lines(page: LTPage, typed: list[_Piece]) -> list[str]:
    """Pieces at one height are the cells of a row, and are parted by tabs."""
    pieces = [_Piece(_upright(line), line.x0, line.y1, line.y0) for line in _found(page, LTTextLine)] + typed
    pieces = sorted((piece for piece in pieces if piece.text), key=lambda piece: -piece.top)
    if columns := _columns(list(_found(page, LTTextBox))):
        top, bottom, gutter = columns
        pieces.sort(key=lambda p: 0 if p.bottom > top else 3 if p.top < bottom else 1 + (p.left >= gutter))
    rows: list[list[_Piece]] = []
    for piece in pieces:
        first = rows[-1][0] if rows else None
        if first and abs(first.top - piece.top) < 0.6 * min(p.top - p.bottom for p in (first, piece)):
            rows[-1].append(piece)
        else:
            rows.append([piece])
    lines = []
    for above, row in zip([None, *rows], rows, strict=False):
        lines += [""] * bool(above and above[0].bottom - row[0].top > 1.2 * (row[0].top - row[0].bottom))
        lines.append("\t".join(piece.text for piece in sorted(row, key=lambda piece: piece.left)))
    return lines


def _upright(line: LTTextLine) -> str:
    """Without the slanting letters of a watermark."""
    slanting = (isinstance(c, LTChar) and min(abs(c.matrix[0]), abs(c.matrix[1])) > 0.1 for c in line)
    return "".join(c.get_text() for c, slants in zip(line, slanting, strict=True) if not slants).strip()


def _columns(boxes: Sequence[LTTextBox]) -> tuple[float, float, float] | None:
    """The top, the bottom and the gutter of the part of a page that is set in two columns."""
    prose = [box for box in boxes if len(box) > 1 and len(box.get_text()) > _PROSE * len(box) * 0.7]
    pairs = [(a, b) for a, b in itertools.permutations(prose, 2) if a.x1 <= b.x0 and a.is_voverlap(b)]
    if not pairs:
        return None
    both = [box for pair in pairs for box in pair]
    return max(box.y1 for box in both), min(box.y0 for box in both), min(b.x0 for _, b in pairs) - 1


def _annotations(page: PDFPage) -> Iterator[_Piece]:
    for annotation in map(resolve1, resolve1(page.annots) or []):
        if not isinstance(annotation, dict) or resolve1(annotation.get("F", 0)) & _HIDDEN_FLAGS:
            continue
        kind = _plain(annotation.get("Subtype"))
        if kind == "Widget" and _plain(_inherited(annotation, "FT")) == "Btn":
            state = _plain(annotation.get("AS") or _inherited(annotation, "V"))
            text = "[ ]" if state in ("", "Off") else "[X]"
        elif kind == "Widget":
            text = _plain(_inherited(annotation, "V"))
        else:
            text = _plain(annotation.get("Contents")) if kind in ("FreeText", "Text") else ""
        left, *_ = edges = [float(resolve1(edge)) for edge in resolve1(annotation["Rect"])]
        top, height = max(edges[1], edges[3]), min(abs(edges[3] - edges[1]), 16)
        yield _Piece(text.strip(), left, top - height / 6, top - height)


def _inherited(field: dict[str, Any], key: str) -> Any:
    return field[key] if key in field else "Parent" in field and _inherited(resolve1(field["Parent"]), key)


def _plain(value: Any) -> str:
    value = resolve1(value)
    if isinstance(value, list):
        return ", ".join(map(_plain, value))
    if isinstance(value, PDFStream | bytes):
        return decode_text(value if isinstance(value, bytes) else value.get_data())
    return str(value.name) if isinstance(value, PSLiteral) else ""


def _is_scanned(page: LTPage) -> bool:
    area = sum(image.width * image.height for image in _found(page, LTImage))
    return area > _SCANNED_SHARE * page.width * page.height


def _joined(pages: Sequence[list[str]]) -> str:
    """What every page repeats at its top or foot stands once, at the start, so that it cuts no sentence."""
    if len(pages) < 2:
        return "\n".join(line for page in pages for line in page)
    pages = [[_PAGE_NUMBER.sub("", line).strip() for line in page] for page in pages]
    filled = [list(filter(None, page)) for page in pages]
    running = [
        line
        for lines in zip(*filled, strict=False)
        if len(set(lines)) == 1 and (line := lines[0]) in filled[0][:_MARGIN_LINES]
    ]
    feet = itertools.takewhile(
        lambda ls: len(set(ls)) == 1, zip(*(page[::-1] for page in filled), strict=False)
    )
    running += [lines[0] for lines in feet][:_MARGIN_LINES]
    bodies = ("\n".join(line for line in page if line not in running).strip() for page in pages)
    return "\n".join([margins(running), *bodies])
