"""Putting each study and report under the right patient, once."""

import datetime
import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from sqlalchemy import select

from storage import patients, tables, worklist
from storage.images import ImageStore
from suremed.domain.case import Header, Prior, Radiograph
from suremed.domain.errors import InputError
from suremed.domain.identity import People, conflict
from suremed.imaging.body_parts import ELSEWHERE, NEAR_CHEST, names_chest
from suremed.imaging.sources import Skipped
from suremed.reports.admission import doubt, unfit
from ui.workflow.access import Access, Reader, Scope
from ui.workflow.history import prior_in
from ui.workflow.inputs import digest_of
from ui.workflow.people import complete, identity_of, patient_header, to_store
from ui.workflow.shelving import midnight, require_prior_of, shelve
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
    label: str = ""
    """Names a new patient whom the files do not name."""
    reference: dict[str, Any] | None = None

    @property
    def identity(self) -> str:
        if self.key or self.header.study_uid:
            return self.key or self.header.study_uid
        return digest_of(sorted({image.digest for image in self.images}), self.header.study_time)

    @property
    def patient_identity(self) -> str:
        """Without a record number, only the same study under the same name is the same patient."""
        return _numbered(self.header) or f"files:{digest_of(self.identity, self.header.patient_name, [])}"


@dataclass
class Filing:
    """One import. Each study is a transaction of its own, so memory stays flat and a kill loses little."""

    access: Access
    images: ImageStore
    reader: Reader
    public: bool = False
    as_priors: bool = False
    date: datetime.date | None = None
    """For the studies whose files have none."""
    summary: ImportSummary = field(default_factory=ImportSummary)
    _people: dict[str, tuple[People, int]] = field(default_factory=dict, init=False)

    def study(self, arrival: Arrival) -> int:
        for prior in arrival.priors:
            require_prior_of(prior, arrival.header.study_time or midnight(self.date), [arrival.header])
        with self.images.adding:
            # Files first: a crash may leave a file without a row, but never a row without a file.
            written = [image.digest for image in arrival.images if self.images.add(image)]
            try:
                with self.access.write(self.reader) as scope:
                    study_id = self._file_study(scope, arrival, len(written))
            except Exception:
                self._people.clear()
                self.images.remove(written)
                raise
        self.summary.study_ids.append(study_id)
        return study_id

    def report(self, prior: Prior, header: Header, *, beside: Sequence[int] = ()) -> None:
        """File a report under the patient in `header`, or else that of the studies that it lay `beside`."""
        time = header.study_time or midnight(prior.date)
        if not (time or header.study_uid):
            raise InputError(prior.name, "has no date, so it cannot be placed before or after a study")
        with self.images.adding, self.access.write(self.reader) as scope:
            studies = [scope.study(study_id, images_only=True) for study_id in beside]
            if studies:
                patient = studies[0].patient
            elif identity := _numbered(header):
                patient = self._patient(scope, header, identity, header.study_uid)
            else:
                raise InputError(prior.name, "does not say whose report it is")
            row = shelve(scope.session, patient, prior, time, study_uid=header.study_uid)
            self._count(row)
            if row:
                alone = {"beside": studies[0].identity} if len(studies) == 1 else {}
                row.arrived_as = to_store(header) | alone
                patients.mark_stale(scope.session, patient, time)

    def named_in(self, prior: Prior) -> Header:
        """The patient whose record number a report's text gives. Another name only has the report held."""
        numbers = [f"number:{number}" for number in prior.ids]
        with self.access.read(self.reader) as scope:
            known = [p for n in numbers for p in patients.with_identity(scope.session, self.reader.owner, n)]
            fitting = [patient for patient in known if not doubt(prior, patient_header(patient))] or known
            if len({patient.person or patient.id for patient in fitting}) > 1:
                raise InputError(prior.name, "several patients have its record number. Add it under Priors")
            if fitting:
                return patient_header(fitting[0])
        born = prior.birth_dates[0] if len(prior.birth_dates) == 1 else None
        return Header(prior.patient_id, "", prior.patient_name, born)

    def _count(self, row: tables.OutsideReport | None) -> None:
        self.summary.reports += row is not None
        self.summary.duplicates += row is None
        if row and (cause := row.aside or unfit(prior_in(row))):
            self.summary.set_aside.append(Skipped(row.name, cause))

    def _file_study(self, scope: Scope, arrival: Arrival, repaired: int) -> int:
        known, identities = _same_pictures(scope, arrival), (arrival.patient_identity, arrival.identity)
        patient = known.patient if known else self._patient(scope, arrival.header, *identities)
        status = tables.StudyStatus.PRIOR if self.as_priors else tables.StudyStatus.NEW
        patient.name = patient.name or arrival.header.patient_name or arrival.label
        patient.fictional = patient.fictional or arrival.fictional
        known = known or _study_of(scope, patient, arrival.identity)
        study = known or _new_study(patient, arrival, status)
        scope.session.add(study)
        said = {study.chest, _of_chest(arrival)} - {None}
        study.chest = any(said) if said else None
        if self.date and not study.time and study.status != tables.StudyStatus.SIGNED:
            give_date(study, self.date, self.reader.name)
        study.reference = arrival.reference or study.reference
        if study.status == tables.StudyStatus.PRIOR:
            study.status = status
        digests = {image.digest for image in study.images}
        images = list({i.digest: i for i in arrival.images if i.digest not in digests}.values())
        reports = _give(scope, study, arrival.priors)
        ordered = next((i.header.indication for i in images if i.header.indication), "")
        indication = arrival.indication or study.indication or ordered
        if not known or images or any(reports) or indication != study.indication:
            if study.status == tables.StudyStatus.SIGNED:
                raise InputError(arrival.images[0].name, "its study is signed, and takes nothing new")
            study.indication = indication
            marked = any(image.header.stat for image in images) or bool(_STAT.match(indication))
            study.stat = study.stat or marked
            study.images += [_image(image, n) for n, image in enumerate(images, len(study.images))]
            study.prepared_with = ""
            if any(reports):
                patients.mark_stale(scope.session, patient)
            scope.audit("import", study.id)
        if repaired := max(0, repaired - len(images)):
            study.prepared_with = ""
        for row in reports:
            self._count(row)
        self.summary.studies += not known
        self.summary.images += len(images)
        self.summary.repaired += repaired
        self.summary.duplicates += len(arrival.images) - len(images) - repaired
        return study.id

    def _patient(self, scope: Scope, header: Header, identity: str, study: str = "") -> tables.Patient:
        """The one stored person whom the header fits. In doubt, a new patient, whom the reader can join."""
        fitting = self._fitting(scope, header, identity)
        if len(fitting) > 1:
            holding = [patient for patient in fitting if _study_of(scope, patient, study)]
            exact = [patient for patient in fitting if to_store(patient_header(patient)) == to_store(header)]
            one_person = all(patient in fitting[0].joined for patient in fitting)
            fitting = holding or exact or (fitting if one_person else [])
        blank = {"mrn": header.patient_id, "issuer": "", "name": "", "sex": ""}
        patient = (
            fitting[0] if fitting else tables.Patient(owner=self.reader.owner, identity=identity, **blank)
        )
        complete(patient, header)
        patient.public = patient.public or self.public
        scope.session.add(patient)
        scope.session.flush()
        self.summary.patients += not fitting
        return patient

    def _fitting(self, scope: Scope, header: Header, identity: str) -> list[tables.Patient]:
        """The index is only a short list: a patient may have gained a name, or gone, since it was made."""
        people, last = self._people.get(identity) or (People(), 0)
        for patient in patients.with_identity(scope.session, self.reader.owner, identity, last):
            people.add(patient_header(patient), last := patient.id)
        self._people[identity] = people, last
        listed = filter(None, (scope.session.get(tables.Patient, key) for key in people.fitting(header)))
        return [patient for patient in listed if not conflict(patient_header(patient), header)]


def give_date(study: tables.Study, date: datetime.date, reader: str) -> None:
    if date > datetime.date.today() + datetime.timedelta(days=1):
        raise InputError("study date", f"{date} lies in the future")
    study.time = study.listed_at = datetime.datetime.combine(date, datetime.time.min)
    study.dated_by, study.prepared_with = reader, ""
    study.search = worklist.search_text(identity_of(study), study)


def _of_chest(arrival: Arrival) -> bool | None:
    """None where the files do not say, or disagree. The description of pictures is only a folder's name."""
    description = "" if arrival.label else arrival.header.description.replace("_", " ")
    said = {image.header.chest for image in arrival.images}
    if names_chest(description) or ELSEWHERE.search(description) or NEAR_CHEST.search(description):
        said.add(names_chest(description))
    said.discard(None)
    return said.pop() if len(said) == 1 else None


def _study_of(scope: Scope, patient: tables.Patient, identity: str) -> tables.Study | None:
    return scope.session.scalar(select(tables.Study).filter_by(patient_id=patient.id, identity=identity))


def _same_pictures(scope: Scope, arrival: Arrival) -> tables.Study | None:
    """Pictures have no UID, so their study is known again by its pixels: all of its, or all of theirs."""
    header, digests = arrival.header, {image.digest for image in arrival.images}
    if arrival.key or header.study_uid or _numbered(header):
        return None
    same_time = (tables.Study.time == header.study_time) | (tables.Study.dated_by != "")
    query = select(tables.Study).filter_by(owner=scope.reader.owner).where(same_time).join(tables.Image)
    query = query.where(tables.Image.digest.in_(digests)).order_by(tables.Study.id)
    for study in scope.session.scalars(query):
        own = {image.digest for image in study.images}
        named = (study.arrived_as or {}).get("name", study.patient.name)
        fits = not study.patient.mrn and not conflict(Header(patient_name=named), header)
        if fits and (own <= digests or digests <= own):
            return study
    return None


def _give(scope: Scope, study: tables.Study, priors: Sequence[Prior]) -> list[tables.OutsideReport | None]:
    """Those given before stay on file. A new one of the same date takes an old one's place."""
    scope.session.flush()
    query = select(tables.OutsideReport).filter_by(patient_id=study.patient_id, given_with=study.identity)
    before = scope.session.scalars(query).all() if priors else []
    rows = [shelve(scope.session, study.patient, prior, given_with=study.identity) for prior in priors]
    texts = {prior.text for prior in priors}
    for position, row in enumerate(rows):
        if row and row not in before:
            row.position = position + (0 if len(rows) > 1 else len(before))
            for old in before:
                if row.time and (old.time, old.status) == (row.time, row.status) and old.text not in texts:
                    old.aside = old.aside or "another report of its date was given later"
    return rows


def is_numbered(header: Header) -> bool:
    """Whether it has a real record number, as against an anonymiser's filler."""
    return not _NO_RECORD_NUMBER.fullmatch(header.patient_id)


def _numbered(header: Header) -> str | None:
    return f"number:{header.patient_id}" if is_numbered(header) else None


def _new_study(patient: tables.Patient, arrival: Arrival, status: tables.StudyStatus) -> tables.Study:
    header = arrival.header
    time = header.study_time and header.study_time.replace(tzinfo=None)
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
        status=status,
        arrived_as=to_store(header),
        patient=patient,
    )
    study.search = worklist.search_text(identity_of(study), study)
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
        calibrated=image.calibrated,
    )
