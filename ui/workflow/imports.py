"""Bringing studies and reports into the worklist."""

import dataclasses
import datetime
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath

import numpy as np
from PIL import Image
from sqlalchemy import select

from storage.errors import StorageError
from storage.images import ImageStore
from storage.tables import SITE, AuditEvent
from suremed.datasets.example import Example, ImageRef, Split
from suremed.datasets.load import is_collection, load_examples
from suremed.domain.case import MAX_PRIORS, Case, Header, Prior, Radiograph
from suremed.domain.errors import InputError
from suremed.imaging.collect import PatientFiles, StudyFiles, collect, load_study
from suremed.imaging.read import read_radiograph
from suremed.imaging.sources import Skipped
from suremed.imaging.triage import Found
from suremed.reports.admission import check_case, stranger
from suremed.reports.readers import parse_prior
from ui.workflow.access import Access, Reader
from ui.workflow.demo.patients import DemoPatients
from ui.workflow.filing import Arrival, Filing, is_numbered
from ui.workflow.priors import given_prior
from ui.workflow.shelving import require_prior_of
from ui.workflow.text import checked
from ui.workflow.values import ImportSummary, PastedPrior

_VISITOR_STUDIES = 10
_PRIOR = re.compile(r"(?:(?<![A-Za-z])(?i:prior)|(?<=[a-z])Prior)[sS]?(?![a-z]|ITY|ITIES)")
_CREDITS = {
    "openi": "Open-i, Indiana University chest X-rays (Demner-Fushman et al., 2016). CC BY-NC-ND 4.0.",
    "nih": "ChestX-ray14 (Wang et al., 2017), provided by the NIH Clinical Center.",
}


class Imports:
    """`public` marks patients that demo visitors may see."""

    def __init__(self, access: Access, images: ImageStore, films: Path) -> None:
        self._access = access
        self._images = images
        self._films = films

    def demo(self, *, again: bool = False) -> ImportSummary:
        """Add the demo patients once. After they have been erased, only `again` brings them back."""
        reader, patients = Reader("SURE-Med"), DemoPatients(self._films)
        action = "import demo films" if patients.has_films else "import demo"
        filing = Filing(self._access, self._images, reader, public=True)
        with self._access.read(reader) as scope:
            done = scope.session.scalar(select(AuditEvent.id).filter_by(action=action).limit(1))
        if again or not done:
            patients.file(filing, dataclasses.replace(filing, as_priors=True))
            with self._access.write(reader) as scope:
                scope.audit(action)
        return filing.summary

    def paths(
        self,
        reader: Reader,
        paths: Sequence[Path],
        *,
        as_priors: bool = False,
        limit: int | None = None,
        split: Split | None = None,
        references: bool = False,
        date: datetime.date | None = None,
        progress: Callable[[int], object] | None = None,
    ) -> ImportSummary:
        """Import files, folders, zips, CDs and data sets.

        Of each data set it takes the first `limit` studies of `split`, with their `references` if asked.
        `date` is for the studies whose files have none.
        A file that cannot be used is listed in the summary, and does not stop the rest.
        """
        self._access.spend(reader, "uploads")
        filing = Filing(self._access, self._images, reader, as_priors=as_priors, date=date)
        data_sets = [path for path in paths if reader.owner == SITE and is_collection(path)]
        if (split or references) and not data_sets:
            raise InputError("import", "a split and references come only from a data set, and this is none")
        collection = collect(path for path in paths if path not in data_sets)
        if reader.owner != SITE and sum(len(p.studies) for p in collection.patients) > _VISITOR_STUDIES:
            raise InputError("upload", f"this demo takes at most {_VISITOR_STUDIES} studies at a time")
        filing.summary.skipped += collection.skipped
        report_progress = progress or (lambda done: None)
        try:
            unplaced = []
            for patient in collection.patients:
                unplaced += _file_patient(filing, patient, bool(date))
                report_progress(len(filing.summary.study_ids))
            for report in collection.unplaced:
                with _skipping(filing):
                    unplaced.append(parse_prior(report.source.read(), report.source.name))
            for prior in unplaced:
                with _skipping(filing):
                    _file_by_number(filing, prior)
            for folder in data_sets:
                for example in [e for e in load_examples(folder) if split in (None, e.split)][:limit]:
                    with _skipping(filing):
                        filing.study(_arrival(example, references))
                    report_progress(len(filing.summary.study_ids))
        except StorageError as error:
            filing.summary.stopped = str(error)
        return filing.summary

    def upload(
        self,
        reader: Reader,
        images: Sequence[Path],
        priors: Sequence[PastedPrior] = (),
        indication: str = "",
        patient_name: str = "",
        date: datetime.date | None = None,
    ) -> int:
        """Add one study, or refuse it whole, and return its id. Undated priors come latest first."""
        if not images:
            raise InputError("upload", "choose at least one image")
        given = [prior for prior in priors if prior.file or prior.text.strip()]
        if len(given) > MAX_PRIORS:
            raise InputError("upload", f"give at most {MAX_PRIORS} prior reports")
        self._access.spend(reader, "uploads")
        reports = [given_prior(prior, f"Pasted prior {number}") for number, prior in enumerate(given, 1)]
        (first, *others), warnings = load_study(images)
        first = dataclasses.replace(first, warnings=(*first.warnings, *warnings))
        arrival = _checked_arrival(Case([first, *others], reports, indication), patient_name)
        return Filing(self._access, self._images, reader, date=date).study(arrival)

    def case(
        self,
        reader: Reader,
        case: Case,
        *,
        patient_id: str = "",
        patient_name: str = "",
        study_key: str = "",
        public: bool = False,
        credit: str = "",
    ) -> int:
        """Add one study from memory, and return its id. The keywords fill in what its header lacks."""
        self._access.spend(reader, "uploads")
        arrival = _checked_arrival(case, patient_name, patient_id)
        arrival = dataclasses.replace(arrival, key=study_key, credit=credit)
        return Filing(self._access, self._images, reader, public=public).study(arrival)


@contextmanager
def _skipping(filing: Filing) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        filing.summary.skipped.append(Skipped(error.source, error.cause))


def _file_patient(filing: Filing, patient: PatientFiles, dated: bool) -> list[Prior]:
    """Returns the reports among these files that give another patient's record number.

    A loose report is a given prior only if its name says so; otherwise it could be the study's own.
    """
    given = [r for r in patient.reports if len(patient.studies) == 1 and _is_named_prior(r)]
    study_ids, strangers = [], []
    for study in patient.studies:
        images, skipped = study.load()
        filing.summary.skipped += skipped
        if images:
            priors = list(_given_priors(filing, given, study.header))
            with _skipping(filing):
                study_ids.append(filing.study(_from_files(study, images, priors)))
    for report in (report for report in patient.reports if report not in given):
        with _skipping(filing):
            prior, loose = parse_prior(report.source.read(), report.source.name), report.header == Header()
            if loose and stranger(prior, patient.header):
                strangers.append(prior)
            elif patient.studies and not (dated or any(study.header.study_time for study in patient.studies)):
                raise InputError(
                    prior.name, 'may be the study\'s own report. If not, put "prior" in its name'
                )
            else:
                header = _only_person(patient.header) if loose else report.header
                filing.report(prior, header, beside=study_ids if loose or not is_numbered(header) else ())
    return strangers


def _file_by_number(filing: Filing, prior: Prior) -> None:
    if not prior.ids:
        raise InputError(prior.name, "gives no record number, and lies with no single patient's images")
    filing.report(prior, filing.named_in(prior))


def _is_named_prior(report: Found) -> bool:
    path = report.source.path
    return report.header == Header() and bool(_PRIOR.search(f"{path.parent.name}/{path.name}"))


def _from_files(study: StudyFiles, images: list[Radiograph], priors: list[Prior]) -> Arrival:
    """Pictures name no one, so their folders do."""
    header = study.header
    if header != Header():
        return Arrival(header, images, priors)
    folders = [
        PurePath(part).stem if part.lower().endswith(".zip") else part
        for part in PurePath(study.images[0].name).parts[:-1]
    ]
    label = " / ".join(folders[1:][-2:] or folders) or PurePath(images[0].name).stem
    return Arrival(Header(description=" / ".join(folders)[-200:]), images, priors, label=label[-200:])


def _given_priors(filing: Filing, reports: Sequence[Found], study: Header) -> Iterator[Prior]:
    for report in sorted(reports, key=lambda report: report.source.name):
        with _skipping(filing):
            prior = parse_prior(report.source.read(), report.source.name)
            require_prior_of(prior, study.study_time, [study])
            yield prior


def _only_person(header: Header) -> Header:
    return Header(header.patient_id, header.issuer, header.patient_name, header.birth_date, header.sex)


def _checked_arrival(case: Case, patient_name: str, patient_id: str = "") -> Arrival:
    if not case.images:
        raise InputError("study", "has no image")
    check_case(Case(case.images))
    header = max(
        (image.header for image in case.images), key=lambda h: (bool(h.patient_id), bool(h.study_uid))
    )
    name = header.patient_name or patient_name
    checked(name, "patient name", 200)
    header = dataclasses.replace(header, patient_id=header.patient_id or patient_id, patient_name=name)
    return Arrival(header, case.images, case.priors, checked(case.indication, "indication").strip())


def _arrival(example: Example, with_reference: bool) -> Arrival:
    """The study's own report comes only as its reference, so it can never become its prior."""
    if not example.images:
        raise InputError(f"study {example.id}", "has no image")
    header = Header(
        patient_id=f"{example.source}-{example.patient}",
        accession=example.id,
        description=f"{example.source} study {example.id} ({example.split})",
    )
    images = [unsquashed(image) for image in example.images]
    reference = {
        "findings": example.findings,
        "impression": example.impression,
        "labels": dict(example.labels),
    }
    return Arrival(
        header,
        images,
        example.priors,
        example.indication,
        example.id,
        _CREDITS.get(example.source, ""),
        reference=reference if with_reference and any(reference.values()) else None,
    )


def unsquashed(reference: ImageRef) -> Radiograph:
    """Give an image that a data set squashed to a square its true shape again, by stretching one side."""
    image = read_radiograph(reference.path, reference.tagged)
    rows, columns = image.pixels.shape
    if rows != columns or not reference.aspect:
        return image
    size = round(columns * max(1, 1 / reference.aspect)), round(rows * max(1, reference.aspect))
    stretched = Image.fromarray(image.pixels).resize(size, Image.Resampling.BICUBIC)
    return dataclasses.replace(image, pixels=np.asarray(stretched, dtype=np.uint16))
