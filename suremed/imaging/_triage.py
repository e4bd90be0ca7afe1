"""What each file is, from its first bytes or DICOM header alone."""

from dataclasses import dataclass, field
from enum import Enum, auto

from suremed.case import Header
from suremed.errors import InputError
from suremed.imaging import _kinds
from suremed.imaging.sources import Skipped, Source

_IMAGE_SUFFIXES = {
    ".dcm",
    ".dicom",
    ".ima",
    ".jpg",
    ".jpeg",
    ".png",
    ".tif",
    ".tiff",
    ".bmp",
    ".webp",
    ".jp2",
}
_REPORT_SUFFIXES = {".txt", ".pdf", ".docx", ".rtf", ".hl7", ".xml", ".json"}
_REPORT_HEADS = (b"%PDF", b"{\\rtf", b"MSH|")
_VIEWER_STEMS = ("readme", "license", "licence", "autorun", "index", "manual", "help", "copying")

_DICOMDIR = "1.2.840.10008.1.3.10"
_STORAGE = "1.2.840.10008.5.1.4.1.1."
_REPORT_CLASSES = {_STORAGE + suffix for suffix in ("88.11", "88.22", "88.33", "88.34", "104.1")}
_DOSE_CLASSES = {_STORAGE + suffix for suffix in ("88.67", "88.68", "88.73", "88.76")}
_DOSE_TITLE = "113701"


class Kind(Enum):
    IMAGE = auto()
    REPORT = auto()


@dataclass(frozen=True)
class Found:
    source: Source
    kind: Kind
    header: Header = field(default_factory=Header)
    radiograph: bool = True
    """False where the header names another modality."""
    chest: bool = True
    """False where the header names another body part."""
    for_processing: bool = False


def triage(source: Source) -> Found | Skipped:
    try:
        head = source.head()
        if _kinds.is_dicom(head):
            return _triage_dicom(source)
    except InputError as error:
        return Skipped(source.name, error.cause, broken=True)
    suffix = source.path.suffix.lower()
    if _kinds.is_picture(head):
        return Found(source, Kind.IMAGE)
    if suffix in _IMAGE_SUFFIXES:
        return Skipped(source.name, "not an image, or damaged" if head else "the file is empty", broken=True)
    if not head:
        return Skipped(source.name, "the file is empty")
    if source.path.stem.lower().startswith(_VIEWER_STEMS):
        return Skipped(source.name, "viewer file")
    if suffix in _REPORT_SUFFIXES or head.startswith(_REPORT_HEADS):
        return Found(source, Kind.REPORT)
    if _kinds.is_zip(head):
        return Skipped(
            source.name, "a zip inside a zip, or an Office file; unpack it first if it holds images"
        )
    return Skipped(source.name, "not an image or a report")


def _triage_dicom(source: Source) -> Found | Skipped:
    from suremed.imaging import header as dicom  # pydicom is slow to import

    with source.open() as file:
        dataset = dicom.read_dataset(file, source.name, pixels=False)
    sop_class = dicom.sop_class_of(dataset)
    title = dicom.value_of(dataset, "ConceptNameCodeSequence")
    if sop_class == _DICOMDIR:
        return Skipped(source.name, "DICOMDIR, the disc's index")
    if sop_class in _DOSE_CLASSES or (title and dicom.text_of(title, "CodeValue") == _DOSE_TITLE):
        return Skipped(source.name, "dose report")
    if sop_class in _REPORT_CLASSES:
        return Found(source, Kind.REPORT, dicom.header_of(dataset))
    if "Rows" in dataset:
        part = dicom.text_of(dataset, "BodyPartExamined").upper()
        return Found(
            source,
            Kind.IMAGE,
            dicom.header_of(dataset),
            radiograph=dicom.text_of(dataset, "Modality") in ("CR", "DX", "RG", "OT", ""),
            chest=not part or any(word in part for word in ("CHEST", "THORAX", "LUNG")),
            for_processing=dicom.text_of(dataset, "PresentationIntentType") == "FOR PROCESSING",
        )
    if sop_class.keyword and "Image" not in sop_class.keyword:
        return Skipped(source.name, f"not an image ({sop_class.name})")
    return Skipped(source.name, "the DICOM file is damaged or cut off", broken=True)
