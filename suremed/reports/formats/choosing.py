"""Which format a file is in, by its content."""

import codecs
import importlib
import re
from contextlib import suppress

from suremed.domain.case import Prior
from suremed.domain.errors import InputError
from suremed.files.decoding import decode
from suremed.imaging import kinds

HTML = re.compile(
    r"<(?:!doctype html|html|body|div|p|br|table|[uo]l|h[1-6]|pre|span|font|b|strong)(?:\s[^<>]*)?/?>", re.I
)

_BY_SIGNATURE = {b"%PDF": "pdf", b"{\\rtf": "rtf", b"PK\x03\x04": "word"}
_BY_OPENING = {
    "hl7v2": re.compile(r"\s*(?:MSH|FHS|BHS)\W\^"),
    "fhir": re.compile(r'\s*(?:\[\s*)?\{\s*"|.*"resourceType"', re.S),
    "xml": re.compile(
        r"\s*(?:<[?!][^>]*>\s*)*+<(?!html|body|div|p\b)(?:eCitation|[\w:]+\s[^>]*xmlns)"
        r"|\s*<\?xml(?!.*<html)",
        re.I | re.S,
    ),
}
_MIME = re.compile(rb"(?:[\w-]+: .*\r?\n(?:[ \t].*\r?\n)*){0,60}MIME-Version: ", re.I)
_CHARACTER_SET = re.compile(
    rb"""MSH(?:\|[^|\r\n]*){16}\|([^|~\r\n]+)|<(?:\?xml|meta)\s[^<>]*(?:encoding|charset)=["']?([\w-]+)""",
    re.I,
)
"""HL7 names its character set in MSH-18, and XML and HTML in a tag."""
_HL7_NAMES = {"gb 18030-2000": "gb18030", "ks x 1001": "euc-kr", "big-5": "big5", "iso ir87": "iso2022-jp-2"}
_PADDING = re.compile(rb"(?<!\0\0)(?:\0\0)++(?=[\r\n]|\Z)|\x1a\Z")
"""Fixed-width records are filled with zeros, and DOS ends a file with Ctrl-Z."""
_OFFICE_97 = b"\xd0\xcf\x11\xe0"


def read_any(data: bytes, name: str) -> Prior:
    if kinds.is_dicom(data):
        return read_as("dicom_sr", data, name)
    start = data[:8192].removeprefix(codecs.BOM_UTF8).lstrip()
    for signature, format_name in _BY_SIGNATURE.items():
        if start.startswith(signature):
            return read_as(format_name, data, name)
    if data.startswith(_OFFICE_97):
        raise InputError(name, "this is an old or password-protected Word document; save it as DOCX or PDF")
    if kinds.is_picture(data):
        raise InputError(name, "this is an image, not a report that can be read")
    if _MIME.match(start):
        return read_as("mime", data, name)
    text = decode(_PADDING.sub(b"", data), name, _code_page(start)).lstrip("\ufeff")
    module = next((module for module, opening in _BY_OPENING.items() if opening.match(text)), None)
    return read_as(module, text, name) if module else read_text(text, name)


def _code_page(start: bytes) -> str:
    """The character set that the file names for itself. Files that say Latin-1 use Windows' additions too."""
    named = _CHARACTER_SET.search(start)
    label = (named[1] or named[2]).decode("ascii", "ignore").strip().lower() if named else ""
    with suppress(LookupError, ValueError):
        codec = codecs.lookup(_HL7_NAMES.get(label, label.replace("8859/", "iso8859-"))).name
        if codec not in ("ascii", "iso8859-1") and not codec.startswith("utf"):
            return codec
    return "cp1252"


def read_text(text: str, name: str) -> Prior:
    """A field of text, in which some systems put markup."""
    if text.lstrip().startswith("{\\rtf"):
        return read_as("rtf", text.encode(), name)
    return read_as("html", text, name) if HTML.search(text) else Prior(text)


def read_as(module: str, content: bytes | str, name: str) -> Prior:
    return importlib.import_module(f"suremed.reports.formats.{module}").read(content, name)
