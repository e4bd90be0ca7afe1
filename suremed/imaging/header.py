"""What a DICOM data set says, short of its pixels. Tolerant: a malformed value counts as absent."""

import datetime
import logging
import re
import warnings
import zlib
from typing import IO, Any, BinaryIO, cast

from pydicom import Dataset, Sequence, filereader, uid
from pydicom.datadict import dictionary_VR
from pydicom.multival import MultiValue

from suremed.domain.case import Header
from suremed.domain.errors import InputError
from suremed.imaging import limits
from suremed.imaging.body_parts import names_chest

# pydicom's complaints about a value quote it, and a patient's data must reach no log.
warnings.filterwarnings("ignore", category=UserWarning, module="pydicom")
logging.getLogger("pydicom").propagate = False

DAMAGED = "the DICOM file is damaged or cut off"

_PIXEL_GROUP = 0x7FE00000
_CHUNK_BYTES = 4096
_PHOTOMETRIC, _COLOUR = "PhotometricInterpretation", re.compile("YBR|RGB")
_REPORT_CLASSES = (
    uid.BasicTextSRStorage,
    uid.EnhancedSRStorage,
    uid.ComprehensiveSRStorage,
    uid.Comprehensive3DSRStorage,
    uid.EncapsulatedPDFStorage,
    uid.EncapsulatedCDAStorage,
)
_INDICATIONS = (
    "ReasonForTheRequestedProcedure",
    "ReasonForStudy",
    "ReasonForTheImagingServiceRequest",
    "AdmittingDiagnosesDescription",
    "AdditionalPatientHistory",
)
_PRIORITIES = ("RequestedProcedurePriority", "StudyPriorityID", "ReportingPriority")
_LONGEST = {"ST": 1024, "LT": 10_000, "UT": 10_000}
"""Any other text has at most 64 characters, and a name three groups of 64."""
_COARSEST_MM = 10
_LARGEST_MAGNIFICATION = 3
_DOSE_TITLE = "113701"
_DOSE_SERIES = re.compile(r"\bdose[ _]?(report|info|record|summary)", re.IGNORECASE)
# SNOMED CT codes and their retired SRT forms.
_VIEW_CODES = {
    "PA": ("272479007", "R-40888", "R-10214"),
    "AP": ("399348003", "R-10206"),
    "LATERAL": ("399067008", "R-102CD"),
    "LL": ("399173006", "R-10236"),
    "RL": ("399198007", "R-10232"),
}
_SYNTAX_BY_ENCODING: dict[tuple[bool | None, bool | None], uid.UID] = {
    # (implicit VR, little endian)
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}


def read_dataset(file: IO[bytes], name: str, *, pixels: bool) -> Dataset:
    """Read a file with or without preamble and file meta; a missing transfer syntax is inferred."""

    def done(tag: int, vr: str | None, length: int) -> bool:
        return tag == 0 or (not pixels and tag >= _PIXEL_GROUP)  # tag 0: the zeros of an unfinished copy

    try:
        _check_body(file, name)
        file.seek(0)
        dataset = filereader.read_partial(cast(BinaryIO, file), done, force=True)
        if not dataset.file_meta.get("TransferSyntaxUID"):
            dataset.file_meta.TransferSyntaxUID = _SYNTAX_BY_ENCODING[dataset.original_encoding]
        if value_of(dataset, "SamplesPerPixel") == 1 and _COLOUR.match(text_of(dataset, _PHOTOMETRIC)):
            dataset.PhotometricInterpretation = "MONOCHROME2"  # one sample is grey, whatever its tag
    except InputError:
        raise
    except Exception:  # pydicom raises many kinds, and some quote the patient's data
        raise InputError(name, DAMAGED) from None
    return dataset


def _check_body(file: IO[bytes], name: str) -> None:
    """Refuse what pydicom would take long over: a run of zeros, or a deflated body past the limit."""
    stream = cast(BinaryIO, file)
    filereader.read_preamble(stream, force=True)
    meta = filereader.read_dataset(stream, False, True, stop_when=lambda tag, vr, length: tag.group != 2)
    chunk = file.read(_CHUNK_BYTES)
    if not any(chunk[:8]):
        raise InputError(name, DAMAGED)
    if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while chunk and size <= limits.MAX_FILE_BYTES:
            size += len(inflater.decompress(chunk))
            chunk = file.read(_CHUNK_BYTES)
        limits.check_file_size(size, name)


def values_of(dataset: Dataset, keyword: str) -> list[Any]:
    """An element's values, or a sequence's items."""
    try:
        value = dataset.get(keyword)
    except Exception:  # values are parsed on first use
        return []
    if isinstance(value, MultiValue | Sequence | list):
        return list(value)
    return [] if value is None else [value]


def value_of(dataset: Dataset, keyword: str) -> Any:
    return next(iter(values_of(dataset, keyword)), None)


def text_of(dataset: Dataset, keyword: str) -> str:
    """Cut to the length that the element's VR allows, give or take what real scanners write."""
    return str(value_of(dataset, keyword) or "")[: _LONGEST.get(dictionary_VR(keyword), 200)].strip(" \0")


def sop_class_of(dataset: Dataset) -> uid.UID:
    meta = getattr(dataset, "file_meta", Dataset())
    return uid.UID(text_of(dataset, "SOPClassUID") or text_of(meta, "MediaStorageSOPClassUID"))


def is_dose_report(dataset: Dataset) -> bool:
    """A dose SR under any SOP class, or a screen capture of one."""
    title = value_of(dataset, "ConceptNameCodeSequence")
    return (
        "RadiationDose" in sop_class_of(dataset).keyword
        or (isinstance(title, Dataset) and text_of(title, "CodeValue") == _DOSE_TITLE)
        or bool(_DOSE_SERIES.search(text_of(dataset, "SeriesDescription")))
    )


def is_report(dataset: Dataset) -> bool:
    return sop_class_of(dataset) in _REPORT_CLASSES


def may_be_chest_radiograph(dataset: Dataset) -> bool:
    """False only where the header names another modality or body part."""
    part = text_of(dataset, "BodyPartExamined")
    radiograph = text_of(dataset, "Modality") in ("CR", "DX", "RG", "OT", "")
    return radiograph and (not part or names_chest(part))


def why_no_image(dataset: Dataset) -> str:
    """Explain a data set that has no Rows: it is either another kind of object or `DAMAGED`."""
    sop_class = sop_class_of(dataset)
    other_kind = sop_class.keyword and "Image" not in sop_class.keyword
    return f"not an image ({sop_class.name})" if other_kind else DAMAGED


def header_of(dataset: Dataset) -> Header:
    birth = _moment(text_of(dataset, "PatientBirthDate"))
    moments = (
        _moment(text_of(dataset, f"{level}Date"), text_of(dataset, f"{level}Time"))
        for level in ("Study", "Acquisition", "Series", "Content")
    )
    request = value_of(dataset, "RequestAttributesSequence")
    orders = [dataset, request] if isinstance(request, Dataset) else [dataset]
    return Header(
        patient_id=text_of(dataset, "PatientID"),
        issuer=text_of(dataset, "IssuerOfPatientID"),
        patient_name=text_of(dataset, "PatientName"),
        birth_date=birth.date() if birth else None,
        sex=text_of(dataset, "PatientSex"),
        study_uid=text_of(dataset, "StudyInstanceUID"),
        accession=text_of(dataset, "AccessionNumber"),
        study_time=next(filter(None, moments), None),
        description=text_of(dataset, "StudyDescription"),
        series_uid=text_of(dataset, "SeriesInstanceUID"),
        instance_uid=text_of(dataset, "SOPInstanceUID"),
        sop_class_uid=str(sop_class_of(dataset)),
        indication=next((text for k in _INDICATIONS for each in orders if (text := text_of(each, k))), ""),
        stat=any(text_of(each, keyword).upper() == "STAT" for each in orders for keyword in _PRIORITIES),
        chest=may_be_chest_radiograph(dataset) and (bool(text_of(dataset, "BodyPartExamined")) or None),
    )


def spacing_of(dataset: Dataset) -> tuple[tuple[float, float] | None, bool]:
    """Millimetres between rows and between columns, and whether they are the patient's (PS3.3 10.7).

    Pixel Spacing is calibrated only if the file says so, or if it differs from the detector's.
    """
    given, detector = (_millimetres(dataset, f"{kind}PixelSpacing") for kind in ("", "Imager"))
    if given and (text_of(dataset, "PixelSpacingCalibrationType") or (detector and given != detector)):
        return given, True
    magnification = value_of(dataset, "EstimatedRadiographicMagnificationFactor")
    if detector and isinstance(magnification, float) and 1 < magnification < _LARGEST_MAGNIFICATION:
        return (detector[0] / magnification, detector[1] / magnification), True
    return given or detector, False


def _millimetres(dataset: Dataset, keyword: str) -> tuple[float, float] | None:
    try:
        rows, columns = map(float, values_of(dataset, keyword))
    except (TypeError, ValueError):
        return None
    return (rows, columns) if 0 < rows < _COARSEST_MM and 0 < columns < _COARSEST_MM else None


def view_of(dataset: Dataset) -> str | None:
    """ViewPosition, else ViewCodeSequence. Procedure names such as "PA and LAT" decide nothing."""
    if position := text_of(dataset, "ViewPosition"):
        return position
    item = value_of(dataset, "ViewCodeSequence")
    if not isinstance(item, Dataset):
        return None
    code = text_of(item, "CodeValue")
    known = (view for view, codes in _VIEW_CODES.items() if code in codes)
    return next(known, text_of(item, "CodeMeaning") or None)


def _moment(date: str, time: str = "") -> datetime.datetime | None:
    """Join a DA and a TM value, accepting the dots and colons of older files."""
    day, clock = re.sub(r"\D", "", date), re.sub(r"\D", "", time.partition(".")[0]).ljust(6, "0")
    for candidate in (f"{day}T{clock}", f"{day}T000000"):
        try:
            return datetime.datetime.fromisoformat(candidate) if len(day) == 8 else None
        except ValueError:
            continue
    return None
