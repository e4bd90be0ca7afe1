"""A signed report as a PDF. Every page names the patient."""

import io
import threading
import unicodedata
from functools import cache
from html import escape
from itertools import groupby
from pathlib import Path

import matplotlib
from reportlab.lib import colors
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import inch, mm
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import BaseDocTemplate, Flowable, Frame, PageTemplate, Paragraph, Spacer

from suremed.exchange.report import NOTICE, TITLE, Report

_REGULAR, _BOLD = "DejaVuSans", "DejaVuSans-Bold"
# Fonts that PDF viewers supply, each with a codec that covers the same characters.
_EAST_ASIAN = {"HeiseiKakuGo-W5": "shift_jis", "STSong-Light": "gbk", "HYGothic-Medium": "cp949"}
_MARGIN = 20 * mm
_WIDTH, _HEIGHT = A4[0] - 2 * _MARGIN, A4[1] - _MARGIN - inch
_FOOTER_CHARACTERS = 80

_BODY = ParagraphStyle("body", fontName=_REGULAR, fontSize=10, leading=14.5)
_SMALL = ParagraphStyle("small", _BODY, fontSize=7.5, leading=10, textColor=colors.dimgrey)
_DETAIL = ParagraphStyle("detail", _BODY, leftIndent=30 * mm, bulletFontName=_BOLD, bulletFontSize=9)
_TITLE = ParagraphStyle("title", fontName=_BOLD, fontSize=16, leading=20, spaceAfter=10)
_HEADING = ParagraphStyle("heading", fontName=_BOLD, fontSize=11, leading=16, spaceBefore=14, keepWithNext=1)

_LOCK = threading.Lock()
"""ReportLab's fonts are shared and keep state while a document is built."""


def to_pdf(report: Report) -> bytes:
    with _LOCK:
        _embedded_characters()
        details = dict(report.details())
        patient = " · ".join(details[key] for key in ("Patient ID", "Patient") if key in details)

        def footer(canvas: Canvas, document: BaseDocTemplate) -> None:
            lines = f"{patient[:_FOOTER_CHARACTERS]}\nPage {canvas.getPageNumber()} · {NOTICE}"
            paragraph = Paragraph(_markup(lines), _SMALL)
            paragraph.wrapOn(canvas, _WIDTH, _MARGIN)
            paragraph.drawOn(canvas, _MARGIN, _MARGIN / 2)

        file = io.BytesIO()
        page = PageTemplate(frames=[Frame(_MARGIN, inch, _WIDTH, _HEIGHT, 0, 0, 0, 0)], onPage=footer)
        document = BaseDocTemplate(file, pagesize=A4, pageTemplates=[page], title=TITLE, author="")
        document.build(_story(report))
        return file.getvalue()


def _story(report: Report) -> list[Flowable]:
    story: list[Flowable] = [Paragraph(TITLE, _TITLE)]
    story += [Paragraph(_markup(value), _DETAIL, bulletText=f"{label}:") for label, value in report.details()]
    for heading, text in report.sections():
        story.append(Paragraph(heading.upper(), _HEADING))
        story += [
            Paragraph(_markup(line), _BODY) if line.strip() else Spacer(0, 7) for line in text.split("\n")
        ]
    return story


def _markup(text: str) -> str:
    """Escape `text`, and give each run a font that has its characters.

    A character that no font can set correctly is written as its code point, never dropped.
    """
    runs = []
    for font, group in groupby(unicodedata.normalize("NFC", text), _font_of):
        characters = "".join(group)
        if font is None:
            runs += [f"[U+{ord(character):04X}]" for character in characters]
        else:
            runs.append(f'<font name="{font}">{escape(characters)}</font>'.replace("\n", "<br/>"))
    return "".join(runs)


def _font_of(character: str) -> str | None:
    if unicodedata.bidirectional(character) in ("R", "AL"):  # would be set backwards
        return None
    if character.isspace() or ord(character) in _embedded_characters():
        return _REGULAR
    return next((font for font, codec in _EAST_ASIAN.items() if character.encode(codec, "ignore")), None)


@cache
def _embedded_characters() -> frozenset[int]:
    """Register the fonts, and return the code points that the embedded one covers."""
    folder = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
    regular, bold = (TTFont(name, folder / f"{name}.ttf") for name in (_REGULAR, _BOLD))
    for font in (regular, bold, *map(UnicodeCIDFont, _EAST_ASIAN)):
        pdfmetrics.registerFont(font)
    return frozenset(code for code in regular.face.charToGlyph if code <= 0xFFFF)
