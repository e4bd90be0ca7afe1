"""What a DICOM data set says, short of its pixels. Tolerant: a malformed value counts as absent."""

import datetime
import re
from typing import IO, Any

import pydicom
from pydicom import Dataset, uid
from pydicom.multival import MultiValue

from suremed.case import Header
from suremed.errors import InputError

# SNOMED CT codes and their retired SRT forms.
_VIEW_CODES = {
    "PA": ("272479007", "R-40888", "R-10214"),
    "AP": ("399348003", "R-10206"),
    "LATERAL": ("399067008", "R-102CD"),
    "LL": ("399173006", "R-10236"),
    "RL": ("399198007", "R-10232"),
}
_SYNTAX_BY_ENCODING = {
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}


def read_dataset(file: IO[bytes], name: str, *, pixels: bool) -> Dataset:
    """Read a file with or without preamble and file meta; a missing transfer syntax is inferred."""
    try:
        dataset = pydicom.dcmread(file, force=True, stop_before_pixels=not pixels)
        if not dataset.file_meta.get("TransferSyntaxUID"):
            dataset.file_meta.TransferSyntaxUID = _SYNTAX_BY_ENCODING[dataset.original_encoding]
    except Exception:  # pydicom raises many kinds, and some quote the patient's data
        raise InputError(name, "the DICOM file is damaged or cut off") from None
    return dataset


def value_of(dataset: Dataset, keyword: str) -> Any:
    """An element's value, the first if there are several, or None."""
    try:
        value = dataset.get(keyword)
    except Exception:  # values are parsed on first use
        return None
    if isinstance(value, MultiValue | pydicom.Sequence | list):
        return value[0] if value else None
    return value


def text_of(dataset: Dataset, keyword: str) -> str:
    return str(value_of(dataset, keyword) or "").strip(" \0")


def sop_class_of(dataset: Dataset) -> uid.UID:
    meta = getattr(dataset, "file_meta", Dataset())
    return uid.UID(text_of(dataset, "SOPClassUID") or text_of(meta, "MediaStorageSOPClassUID"))


def header_of(dataset: Dataset) -> Header:
    birth = _moment(text_of(dataset, "PatientBirthDate"))
    moments = (
        _moment(text_of(dataset, f"{level}Date"), text_of(dataset, f"{level}Time"))
        for level in ("Study", "Acquisition", "Series", "Content")
    )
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
    )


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
