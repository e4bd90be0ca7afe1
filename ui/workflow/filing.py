"""Putting each study and report under the right patient, once."""

import datetime
import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from storage import patients, tables
from storage.images import ImageStore
from storage.worklist import fold
from suremed.case import Header, Prior, Radiograph
from suremed.errors import InputError
from suremed.imaging.identity import conflict
from ui.workflow.access import Access, Reader, Scope
from ui.workflow.history import mark_stale
from ui.workflow.inputs import digest_of
from ui.workflow.snapshots import patient_header
from ui.workflow.values import ImportSummary

_NO_RECORD_NUMBER = re.compile(r"(anon(ymous|ymi[sz]ed)?|unknown|none|n/?a|no ?id|removed|[\W_0x]*)", re.I)
_STAT = re.compile(r"\W*stat\b", re.I)


@dataclass(frozen=True)
class Arrival:
    """One study on its way in. `key` tells it from the patient's others where it has no UID."""

    header: Header
    images: Sequence[Radiograph]
    priors: Sequence[Prior] = ()
    indication: str = ""
    key: str = ""
    credit: str = ""
    fictional: bool = False

    @property
    def identity(self) -> str:
        if self.key or self.header.study_uid:
            return self.key or self.header.study_uid
        return digest_of(sorted({image.digest for image in self.images}), self.header.study_time)

    @property
    def patient_identity(self) -> str:
        """Without a record number, only the same study under the same story is the same patient."""
        story = [] if self.header.study_uid else [self.indication, *((p.text, p.date) for p in self.priors)]
        return _numbered(self.header) or f"files:{digest_of(self.identity, self.header.patient_name, story)}"


class Filing:
    """One import. Each study is a transaction of its own, so memory stays flat and a kill loses little."""

    def __init__(self, access: Access, images: ImageStore, reader: Reader, *, public: bool = False) -> None:
        self._access = access
        self._images = images
        self._reader = reader
        self._public = public
        self.summary = ImportSummary()

    def study(self, arrival: Arrival) -> int:
        for prior in arrival.priors:
            require_prior_of(prior, arrival.header)
        with self._images.adding:
            # Files first: a crash may leave a file without a row, but never a row without a file.
            written = [image.digest for image in arrival.images if self._images.add(image)]
            try:
                with self._access.write(self._reader) as scope:
                    study_id = self._file_study(scope, arrival)
            except Exception:
                self._images.remove(written)
                raise
        self.summary.study_ids.append(study_id)
        return study_id

    def report(self, prior: Prior, header: Header, *, beside: int | None = None) -> None:
        """File a report under the patient in `header`, or else that of the study `beside`."""
        time = header.study_time or _midnight(prior.date)
        if not (time or header.study_uid):
            raise InputError(prior.name, "has no date, so it cannot be placed before or after a study")
        with self._images.adding, self._access.write(self._reader) as scope:
            if beside:
                patient = scope.study(beside).patient
            elif identity := _numbered(header):
                patient = self._patient(scope, header, identity)
            else:
                raise InputError(prior.name, "does not say whose report it is")
            _refuse_stranger(prior, patient.mrn)
            if any((r.text, r.time) == (prior.text, time) for r in patient.reports):
                self.summary.duplicates += 1
                return
            patient.reports.append(_report(prior, time, study_uid=header.study_uid))
            mark_stale(patient)
        self.summary.reports += 1

    def _file_study(self, scope: Scope, arrival: Arrival) -> int:
        patient = self._patient(scope, arrival.header, arrival.patient_identity, arrival.identity)
        patient.fictional = patient.fictional or arrival.fictional
        known = next((study for study in patient.studies if study.identity == arrival.identity), None)
        study = known or _new_study(patient, arrival)
        digests = {image.digest for image in study.images}
        images = list({i.digest: i for i in arrival.images if i.digest not in digests}.values())
        given = [report for report in patient.reports if report.given_with == study.identity]
        as_before = [(r.text, r.time) for r in given] == [(p.text, _midnight(p.date)) for p in arrival.priors]
        priors = () if as_before else arrival.priors
        ordered = next((i.header.indication for i in images if i.header.indication), "")
        indication = arrival.indication or study.indication or ordered
        if not known or images or priors or indication != study.indication:
            if study.status == tables.StudyStatus.SIGNED:
                raise InputError(arrival.images[0].name, "its study is signed, and takes nothing new")
            study.indication = indication
            marked = any(image.header.stat for image in images) or bool(_STAT.match(indication))
            study.stat = study.stat or marked
            study.images += [_image(image, n) for n, image in enumerate(images, len(study.images))]
            if priors:
                others = [report for report in patient.reports if report not in given]
                patient.reports = others + [
                    _report(prior, _midnight(prior.date), given_with=study.identity) for prior in priors
                ]
            mark_stale(patient)
            scope.session.add(study)
            scope.session.flush()
            scope.audit("import", study.id)
        self.summary.studies += not known
        self.summary.images += len(images)
        self.summary.reports += len(priors)
        self.summary.duplicates += len(arrival.images) - len(images)
        return study.id

    def _patient(self, scope: Scope, header: Header, identity: str, study: str = "") -> tables.Patient:
        """The one stored patient whom the header fits. In doubt, a new one: a split does less harm."""
        same_number = patients.with_identity(scope.session, self._reader.owner, identity)
        fitting = [patient for patient in same_number if not conflict(patient_header(patient), header)]
        if len(fitting) > 1:
            person = Header(
                header.patient_id, header.issuer, header.patient_name, header.birth_date, header.sex
            )
            holding = [patient for patient in fitting if any(s.identity == study for s in patient.studies)]
            fitting = holding or [patient for patient in fitting if patient_header(patient) == person]
        patient = fitting[0] if fitting else tables.Patient(owner=self._reader.owner, identity=identity)
        patient.mrn = header.patient_id
        patient.issuer = patient.issuer or header.issuer
        patient.name = patient.name or header.patient_name
        patient.birth_date = patient.birth_date or header.birth_date
        patient.sex = patient.sex or header.sex
        patient.public = patient.public or self._public
        scope.session.add(patient)
        self.summary.patients += not fitting
        return patient


def require_prior_of(prior: Prior, study: Header) -> None:
    """Refuse a report that names another patient, or a later date."""
    _refuse_stranger(prior, study.patient_id)
    if study.study_time and prior.date and prior.date > study.study_time.date():
        cause = f"is dated {prior.date}, after the study of {study.study_time.date()}, so it is no prior"
        raise InputError(prior.name or "prior report", cause)


def _refuse_stranger(prior: Prior, patient_id: str) -> None:
    if prior.patient_id.strip() and patient_id and prior.patient_id.strip() != patient_id:
        raise InputError(prior.name, "is a report on another patient (the patient ids differ)")


def _numbered(header: Header) -> str | None:
    """The identity of a patient with a real record number, as against an anonymiser's filler."""
    return None if _NO_RECORD_NUMBER.fullmatch(header.patient_id) else f"number:{header.patient_id}"


def _midnight(date: datetime.date | None) -> datetime.datetime | None:
    return datetime.datetime.combine(date, datetime.time.min) if date else None


def _new_study(patient: tables.Patient, arrival: Arrival) -> tables.Study:
    header = arrival.header
    time = header.study_time and header.study_time.replace(tzinfo=None)
    names = (header.patient_name, patient.name, patient.mrn, header.accession, header.description)
    study = tables.Study(
        owner=patient.owner,
        identity=arrival.identity,
        uid=header.study_uid or f"2.25.{uuid.uuid4().int}",
        accession=header.accession,
        time=time,
        listed_at=time or datetime.datetime.now(),
        description=header.description,
        indication="",
        credit=arrival.credit,
        search=fold(" ".join([*dict.fromkeys(names), str(time.date()) if time else ""])),
    )
    patient.studies.append(study)
    return study


def _image(image: Radiograph, position: int) -> tables.Image:
    rows, columns = image.pixels.shape
    return tables.Image(
        position=position,
        digest=image.digest,
        name=PurePath(image.name).name,
        rows=rows,
        columns=columns,
        tagged=image.tagged,
        series_uid=image.header.series_uid,
        instance_uid=image.header.instance_uid,
        sop_class_uid=image.header.sop_class_uid,
        warnings=list(image.warnings),
        row_mm=image.spacing and image.spacing[0],
        column_mm=image.spacing and image.spacing[1],
    )


def _report(prior: Prior, time: datetime.datetime | None, **links: str) -> tables.OutsideReport:
    return tables.OutsideReport(text=prior.text, time=time, name=PurePath(prior.name).name, **links)
