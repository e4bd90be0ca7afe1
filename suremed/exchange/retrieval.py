"""What a reader needs from the PACS for one study: its images, and the patient's chest priors."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pydicom import Dataset

from suremed.domain.case import MAX_PRIORS, Header
from suremed.domain.errors import InputError
from suremed.domain.identity import conflict
from suremed.exchange.dicomweb import DicomWeb, PacsError, StudyQuery
from suremed.imaging import limits
from suremed.imaging.body_parts import names_chest
from suremed.imaging.header import is_dose_report, is_report, may_be_chest_radiograph, text_of
from suremed.imaging.sources import Skipped

_REPORT_MODALITIES = {"SR", "DOC"}
_NO_IMAGE_MODALITIES = _REPORT_MODALITIES | {"PR", "KO"}


def find_study(pacs: DicomWeb, study_uid: str) -> Header:
    if not re.fullmatch(r"[\d.]{1,128}", study_uid):
        raise InputError(repr(study_uid[:128]), "not a study UID")
    for study in pacs.studies(StudyQuery(study_uid=study_uid)):
        if study.header.study_uid == study_uid:
            return study.header
    raise InputError(study_uid, "the PACS has no such study")


def download_study(pacs: DicomWeb, study: Header, folder: Path) -> bool:
    """Save the study's images and its own reports in `folder`. True if it has a report."""
    series = list(pacs.series(study.study_uid))
    _save(_images(pacs, study, series), folder, "image")
    return bool(_save(_reports(pacs, study, series), folder, "report"))


def download_priors(pacs: DicomWeb, study: Header, folder: Path) -> list[Skipped]:
    """Save the reports of the two latest earlier chest studies that have one, and the latest's images.

    The list says what could not be looked for or was doubted, which must not pass for there being none.
    """
    namesakes = _same_number(pacs, study)
    if not (study.patient_id and study.study_time) or _missed(pacs, study, namesakes):
        return [Skipped("priors", "the study has no date, or the PACS cannot search by its patient id")]
    older = [
        known
        for known in namesakes
        if known.study_uid != study.study_uid
        and not conflict(known, study)
        and (known.study_time or study.study_time) < study.study_time
    ]
    reported, has_images = 0, False
    for number, earlier in enumerate(reversed(older), 1):
        series = list(pacs.series(earlier.study_uid))
        if not _is_chest_radiography(earlier, series):
            continue
        if not has_images:
            radiographs = [one for one in series if may_be_chest_radiograph(one)]
            has_images = bool(_save(_images(pacs, earlier, radiographs), folder, f"prior-{number}-image"))
        reported += bool(_save(_reports(pacs, earlier, series), folder, f"prior-{number}-report"))
        if reported == MAX_PRIORS:
            break
    return [
        Skipped(
            f"the study of {known.study_time:%Y-%m-%d}", f"it has this patient id, but the {differing} differ"
        )
        for known in namesakes
        if (differing := conflict(known, study)) in ("names", "birth dates")
    ]


def require_same_patient(pacs: DicomWeb, study: Header) -> None:
    """Raise `PacsError` if the PACS would file this study's report under someone else.

    An outside disc's patient id can be a local patient's.
    """
    for query in (StudyQuery(study_uid=study.study_uid), StudyQuery(patient_id=study.patient_id)):
        for known in (match.header for match in pacs.studies(query)):
            if known.study_uid == study.study_uid or known.patient_id == study.patient_id:
                if differing := conflict(study, known):
                    raise PacsError(
                        f"The PACS knows this study or id as another patient: the {differing} differ."
                    )
                if known.study_uid == study.study_uid:
                    return


def _missed(pacs: DicomWeb, study: Header, namesakes: Sequence[Header]) -> bool:
    """Whether the search by patient id missed this very study. One from a scanner may not be there yet."""
    if any(known.study_uid == study.study_uid for known in namesakes):
        return False
    matches = pacs.studies(StudyQuery(study_uid=study.study_uid))
    return any(match.header.study_uid == study.study_uid for match in matches)


def _same_number(pacs: DicomWeb, study: Header) -> list[Header]:
    """The dated studies under this id, oldest first. Servers match ids loosely, so each answer is checked."""
    if not study.patient_id:
        return []
    times = {
        header: header.study_time
        for header in (match.header for match in pacs.studies(StudyQuery(patient_id=study.patient_id)))
        if header.study_time and header.patient_id == study.patient_id
    }
    return sorted(times, key=times.__getitem__)


def _is_chest_radiography(study: Header, series: Sequence[Dataset]) -> bool:
    """Go by the body part where a series gives it, else by the study's description, if any."""
    imaging = [one for one in series if text_of(one, "Modality") not in _NO_IMAGE_MODALITIES]
    candidates = [one for one in imaging if may_be_chest_radiograph(one)]
    if imaging and not candidates:
        return False
    stated = any(text_of(one, "BodyPartExamined") for one in candidates)
    return stated or not study.description or names_chest(study.description)


def _images(pacs: DicomWeb, study: Header, series: Sequence[Dataset]) -> Iterator[Dataset]:
    return _retrieved(pacs, study, (s for s in series if text_of(s, "Modality") not in _NO_IMAGE_MODALITIES))


def _reports(pacs: DicomWeb, study: Header, series: Sequence[Dataset]) -> list[Dataset]:
    found = _retrieved(pacs, study, (s for s in series if text_of(s, "Modality") in _REPORT_MODALITIES))
    return [document for document in found if is_report(document) and not is_dose_report(document)]


def _retrieved(pacs: DicomWeb, study: Header, series: Iterable[Dataset]) -> Iterator[Dataset]:
    """Each instance of these series. A study past the limit is refused before any download."""
    every = (
        (study.study_uid, one.SeriesInstanceUID, instance)
        for one in series
        for instance in pacs.instances(study.study_uid, one.SeriesInstanceUID)
    )
    listed = list(itertools.islice(every, limits.MAX_STUDY_IMAGES + 1))
    if len(listed) > limits.MAX_STUDY_IMAGES:
        raise InputError(study.study_uid, f"the study is over the limit of {limits.MAX_STUDY_IMAGES} images")
    return itertools.starmap(pacs.retrieve, listed)


def _save(instances: Iterable[Dataset], folder: Path, stem: str) -> int:
    count = 0
    for count, instance in enumerate(instances, 1):
        instance.save_as(folder / f"{stem}-{count}.dcm")
    return count
