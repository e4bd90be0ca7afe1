"""Word-processor formats: PDF, DOCX and RTF."""

import io
import logging
import re
import zipfile
from collections.abc import Iterator

import docx
import pypdf
from docx.document import Document
from docx.table import Table, _Cell
from docx.text.paragraph import Paragraph
from striprtf.striprtf import rtf_to_text

from suremed.errors import InputError
from suremed.reports.formats import decode, join_within_limit

MAX_PDF_PAGES = 100
MAX_DOCX_UNPACKED_BYTES = 50_000_000

# pypdf's warnings about damaged files quote their content.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def pdf_text(data: bytes, name: str) -> str:
    reader = pypdf.PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        raise InputError(name, "the PDF is protected by a password")
    if len(reader.pages) > MAX_PDF_PAGES:
        raise InputError(name, f"the PDF has more than {MAX_PDF_PAGES} pages")
    text = join_within_limit((page.extract_text().strip() for page in reader.pages), name)
    if not text.strip():
        raise InputError(name, "the PDF holds no text (a scan?); paste the report's text instead")
    # Bullets of the standard PDF fonts come out as DEL, and those of Symbol as a private character.
    return re.sub("[\x7f\uf0b7]", "•", text)


def docx_text(data: bytes, name: str) -> str:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "word/document.xml" not in archive.namelist():
            raise InputError(name, "this is an archive, not a Word document")
        if sum(member.file_size for member in archive.infolist()) > MAX_DOCX_UNPACKED_BYTES:
            raise InputError(name, f"the document unpacks to more than {MAX_DOCX_UNPACKED_BYTES:,} bytes")
    document = docx.Document(io.BytesIO(data))
    page_header = [_paragraph_text(p) for section in document.sections[:1] for p in section.header.paragraphs]
    return join_within_limit(filter(None, [*page_header, *_paragraphs(document)]), name, "\n\n")


def _paragraphs(container: Document | _Cell) -> Iterator[str]:
    """Paragraphs and table rows, in reading order. A row of two cells reads as "label: value"."""
    for block in container.iter_inner_content():
        if not isinstance(block, Table):
            yield _paragraph_text(block)
            continue
        for row in block.rows:
            cells = [
                text for cell in dict.fromkeys(row.cells) if (text := "\n".join(_paragraphs(cell)).strip())
            ]
            labelled = len(cells) == 2 and not re.search(r"[.:\n].", cells[0]) and cells[0][-1] != "."
            yield f"{cells[0].rstrip(':')}: {cells[1]}" if labelled else "\n".join(cells)


def _paragraph_text(paragraph: Paragraph) -> str:
    """The text with tracked changes accepted; `Paragraph.text` leaves out insertions and form fields."""
    return "".join(
        run.text for run in paragraph._p.xpath(".//w:r[not(ancestor::w:del or ancestor::w:moveFrom)]")
    )


def rtf_text(data: bytes, name: str) -> str:
    source = decode(data, name)
    braces = re.sub(r"\\.", "", source)
    if braces.count("{") > braces.count("}"):
        raise InputError(name, "the RTF is cut off")
    return re.sub(r"(?m)^([^|\n]{1,40}?):?\|([^|\n]*)\|$", r"\1: \2", rtf_to_text(source, errors="replace"))
