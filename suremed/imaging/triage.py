"""What each file is, from its first bytes or DICOM header alone."""

import math
import re
from dataclasses import dataclass, field
from pathlib import PurePath

from suremed.domain.case import Header
from suremed.domain.errors import InputError
from suremed.imaging import kinds, limits
from suremed.imaging.picture import declared_pixels
from suremed.imaging.sources import Skipped, Source, Walk

_DICOM_SUFFIXES = {".dcm", ".dicom", ".ima"}
_PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".jp2", ".heic"}
_REPORT_SUFFIXES = {".txt", ".pdf", ".docx", ".rtf", ".hl7", ".xml", ".json", ".xhtml", ".mht", ".mhtml"}
_PAGE_SUFFIXES = {".htm", ".html"}
"""Discs are full of these, so one counts as a report only if it, or its folder, is called one."""
_REPORT_HEADS = (b"%PDF", b"{\\rtf", b"MSH|")
_VIEWER_SUFFIXES = {".exe", ".dll", ".jar", ".inf", ".htm", ".html", ".js", ".css", ".ico", ".chm"}
_VIEWER_STEMS = ("readme", "license", "licence", "autorun", "manual", "help", "copying")

_DICOMDIR = "DICOMDIR, the disc's index"
_VIEWER_FILE = "viewer file"


@dataclass(frozen=True)
class Found:
    """An image or a report. `header` is blank unless the file is DICOM."""

    source: Source
    header: Header = field(default_factory=Header)
    is_report: bool = False
    dicom: bool = False
    view: str | None = None
    for_processing: bool = False
    pixels: int = 0

    @property
    def folder(self) -> PurePath:
        return self.source.path.parent


def survey(walk: Walk) -> tuple[list[Found], list[Skipped]]:
    """The images and reports under `walk`, and everything else with the reason."""
    entries = list(walk)
    named: set[PurePath] = set(walk.paths)
    verdicts = {e: _triage(e, named=e.path in named) for e in entries if isinstance(e, Source)}
    for source in _disc_furniture(verdicts, named):
        verdicts[source] = Skipped(source.name, _VIEWER_FILE)
    results = [verdicts[entry] if isinstance(entry, Source) else entry for entry in entries]
    return [r for r in results if isinstance(r, Found)], [r for r in results if isinstance(r, Skipped)]


def _disc_furniture(verdicts: dict[Source, Found | Skipped], named: set[PurePath]) -> list[Source]:
    """A patient CD's logos, web previews and settings, which would pass for images and reports."""
    dicom = [v.source for v in verdicts.values() if isinstance(v, Found) and v.dicom]
    if not dicom:
        return []
    skipped = {source: v.reason for source, v in verdicts.items() if isinstance(v, Skipped)}
    discs = {s.path.parent for s, reason in skipped.items() if reason == _DICOMDIR}
    viewers = {s.path.parent for s in skipped if s.path.suffix.lower() in _VIEWER_SUFFIXES}
    viewers -= {folder for source in dicom for folder in source.path.parents}
    kept = {source.path for source in dicom} | named

    def furniture(source: Source, verdict: Found | Skipped) -> bool:
        folders = source.path.parents
        if source.path.suffix.lower() in _PICTURE_SUFFIXES:
            return not (discs.isdisjoint(folders) and viewers.isdisjoint(folders))
        return (isinstance(verdict, Found) or verdict.broken) and not viewers.isdisjoint(folders)

    return [s for s, verdict in verdicts.items() if s.path not in kept and furniture(s, verdict)]


def _triage(source: Source, *, named: bool) -> Found | Skipped:
    """A file that the user `named` is taken to be meant as an image, unless it is known to be none."""
    try:
        head = source.head()
        if kinds.is_dicom(head):
            return _triage_dicom(source)
        if kinds.is_picture(head):
            with source.open() as file:
                return Found(source, pixels=declared_pixels(file))
    except InputError as error:
        return Skipped(source.name, error.cause, broken=True)
    suffix = source.path.suffix.lower()
    meant_as_image = suffix in _DICOM_SUFFIXES | _PICTURE_SUFFIXES
    if not head:
        return Skipped(source.name, "the file is empty", broken=meant_as_image or named)
    if meant_as_image:
        return Skipped(source.name, kinds.NO_IMAGE, broken=True)
    if suffix in _PAGE_SUFFIXES and re.search("report|prior", "/".join(source.path.parts[-2:]), re.I):
        return Found(source, is_report=True)
    if suffix in _VIEWER_SUFFIXES or source.path.stem.lower().startswith(_VIEWER_STEMS):
        return Skipped(source.name, _VIEWER_FILE)
    if suffix in _REPORT_SUFFIXES or head.startswith(_REPORT_HEADS):
        return Found(source, is_report=True)
    if suffix == ".zip":
        return Skipped(source.name, "a damaged zip, or one inside another; unpack it first", broken=True)
    return Skipped(source.name, kinds.NO_IMAGE if named else "not an image or a report", broken=named)


def _triage_dicom(source: Source) -> Found | Skipped:
    from suremed.imaging import header as dicom  # pydicom is slow to import

    if source.path.stem.upper() == "DICOMDIR":  # a large one takes seconds to parse
        return Skipped(source.name, _DICOMDIR)
    limits.check_file_size(source.size, source.name)
    with source.open() as file:
        dataset = dicom.read_dataset(file, source.name, pixels=False)
    if dicom.is_dose_report(dataset):
        return Skipped(source.name, "dose report")
    if dicom.is_report(dataset):
        return Found(source, dicom.header_of(dataset), is_report=True, dicom=True)
    if "Rows" not in dataset:
        reason = dicom.why_no_image(dataset)
        return Skipped(source.name, reason, broken=reason == dicom.DAMAGED)
    pixels = math.prod(int(dicom.value_of(dataset, side) or 0) for side in ("Rows", "Columns"))
    return Found(
        source,
        dicom.header_of(dataset),
        dicom=True,
        view=dicom.view_of(dataset),
        for_processing=dicom.text_of(dataset, "PresentationIntentType") == "FOR PROCESSING",
        pixels=min(pixels, limits.MAX_PIXELS),
    )
