"""A signed report as a DICOM structured report (TID 2000, Basic Diagnostic Imaging Report)."""

import datetime
import io
import re
from collections.abc import Sequence
from importlib.metadata import version

from highdicom import sr
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from suremed.domain.case import Header
from suremed.exchange.report import Heading, Report, one_line

_TITLE = Code("18748-4", "LN", "Diagnostic Imaging Report")
_ENGLISH = Code("en", "RFC5646", "English")
_DCM = codes.DCM
_SECTION_CODES = {
    Heading.HISTORY: (Code("11329-0", "LN", "History"), Code("11329-0", "LN", "History")),
    Heading.TECHNIQUE: (Code("55111-9", "LN", "Current Procedure Descriptions"), _DCM.ProcedureDescription),
    Heading.COMPARISON: (Code("55114-3", "LN", "Prior Procedure Descriptions"), _DCM.ProcedureDescription),
    Heading.FINDINGS: (Code("59776-5", "LN", "Findings"), _DCM.Finding),
    Heading.IMPRESSION: (Code("19005-8", "LN", "Impressions"), _DCM.Impression),
    Heading.COMMUNICATION: (
        Code("73568-8", "LN", "Communication of Critical Results"),
        _DCM.ResultsCommunicated,
    ),
    Heading.ADDENDUM: (Code("55107-7", "LN", "Addendum"), _DCM.Finding),
}
"""The container's name and its text item's."""

_PLACEHOLDER = Header(series_uid="0", instance_uid="0", sop_class_uid=uid.SecondaryCaptureImageStorage)
_SERIES_NUMBER = 900
_LONG_STRING = 64


def to_sr(report: Report, replaces: Sequence[str] = ()) -> Dataset:
    """A complete, verified Enhanced SR. `replaces` holds the instance UIDs of earlier versions."""
    header = report.header
    images = [
        image for image in report.images if image.sop_class_uid and image.series_uid and image.instance_uid
    ]
    earlier = [
        Header(series_uid=report.series_uid, instance_uid=u, sop_class_uid=uid.EnhancedSRStorage)
        for u in replaces
    ]
    revised = report.revised_at.astimezone()
    document = sr.EnhancedSR(
        # highdicom takes the patient and study from the first piece of evidence, so it needs one.
        evidence=[_reference(header, image) for image in images or [_PLACEHOLDER]],
        content=_content(report),
        series_instance_uid=report.series_uid,
        series_number=_SERIES_NUMBER,
        series_description="Radiology report",
        sop_instance_uid=report.instance_uid,
        instance_number=len(replaces) + 1,
        manufacturer="SURE-Med",
        software_versions=version("suremed"),
        is_complete=True,
        is_final=True,
        previous_versions=[_reference(header, document) for document in earlier] or None,
        specific_character_set="ISO_IR 192",
        content_date=revised.date(),
        content_time=revised.time(),
        content_qualification="RESEARCH",
    )
    if not report.has_study_time:
        document.StudyTime = None
    if not images:
        del document.CurrentRequestedProcedureEvidenceSequence
    # highdicom would name one observer and stamp the present time.
    signatures = [(report.reader, report.signed_at), *((note.reader, note.at) for note in report.addenda)]
    document.VerificationFlag = "VERIFIED"
    document.VerifyingObserverSequence = [_observer(name, at, report.institution) for name, at in signatures]
    return document


def to_sr_file(report: Report, replaces: Sequence[str] = ()) -> bytes:
    file = io.BytesIO()
    to_sr(report, replaces).save_as(file, enforce_file_format=True)
    return file.getvalue()


def _content(report: Report) -> sr.ContainerContentItem:
    root = sr.ContainerContentItem(_TITLE, is_content_continuous=False, template_id="2000")
    items = [
        sr.CodeContentItem(_DCM.LanguageOfContentItemAndDescendants, _ENGLISH, "HAS CONCEPT MOD"),
        sr.CodeContentItem(_DCM.ObserverType, _DCM.Person, "HAS OBS CONTEXT"),
        sr.PnameContentItem(_DCM.PersonObserverName, _person(report.reader), "HAS OBS CONTEXT"),
        *(_section(heading, text) for heading, text in report.sections()),
    ]
    root.ContentSequence = sr.ContentSequence(items)
    return root


def _section(heading: Heading, text: str) -> sr.ContainerContentItem:
    container_name, item_name = _SECTION_CODES[heading]
    container = sr.ContainerContentItem(container_name, False, relationship_type="CONTAINS")
    # A text value may hold CR LF, but no tab (PS3.3 C.17.3).
    value = text.replace("\t", " ").replace("\n", "\r\n")
    container.ContentSequence = sr.ContentSequence([sr.TextContentItem(item_name, value, "CONTAINS")])
    return container


def _reference(study: Header, instance: Header) -> Dataset:
    """The attributes that highdicom reads from a referenced instance."""
    dataset = Dataset()
    dataset.SpecificCharacterSet = "ISO_IR 192"
    dataset.PatientID = _long_string(study.patient_id)
    name = one_line(study.patient_name.replace("\\", " "))
    # highdicom would print a name without a "^" in a warning.
    dataset.PatientName = name if "^" in name or not name else f"{name}^"
    dataset.PatientBirthDate = f"{study.birth_date:%Y%m%d}" if study.birth_date else None
    dataset.PatientSex = study.sex if study.sex in ("M", "F", "O") else None
    dataset.StudyInstanceUID = study.study_uid
    dataset.StudyID = ""
    dataset.StudyDate = f"{study.study_time:%Y%m%d}" if study.study_time else None
    dataset.StudyTime = f"{study.study_time:%H%M%S}" if study.study_time else None
    dataset.AccessionNumber = study.accession
    if study.issuer:
        dataset.IssuerOfPatientID = study.issuer
    if study.description:
        dataset.StudyDescription = _long_string(study.description)
    dataset.SeriesInstanceUID = instance.series_uid
    dataset.SOPClassUID = instance.sop_class_uid
    dataset.SOPInstanceUID = instance.instance_uid
    return dataset


def _observer(name: str, at: datetime.datetime, institution: str) -> Dataset:
    observer = Dataset()
    observer.VerifyingObserverName = _person(name)
    observer.VerifyingOrganization = _long_string(institution) or "Not stated"
    observer.VerificationDateTime = f"{at.astimezone():%Y%m%d%H%M%S%z}"
    observer.VerifyingObserverIdentificationCodeSequence = []
    return observer


def _person(name: str) -> str:
    """A free-form name, whole, as the family name: its parts are not known."""
    return _long_string(re.sub("[=^]", " ", name), _LONG_STRING - 1) + "^"


def _long_string(text: str, length: int = _LONG_STRING) -> str:
    """Validators count bytes, and a backslash would start a second value."""
    return one_line(text.replace("\\", "/")).encode()[:length].decode(errors="ignore")
