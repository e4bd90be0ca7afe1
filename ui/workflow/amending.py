"""Putting right whose study it is and when it was taken, and removing it."""

import datetime
from collections.abc import Iterable

from sqlalchemy import delete, select, update

from storage import patients
from storage.database import Database
from storage.images import ImageStore
from storage.tables import OutsideReport, Patient, Study, StudyStatus, values_of
from suremed.domain.errors import InputError
from ui.workflow import people
from ui.workflow.access import Access, Reader, Scope
from ui.workflow.errors import NotFound
from ui.workflow.filing import give_date
from ui.workflow.history import is_earlier, reports_of, studies_of
from ui.workflow.snapshots import patient_info
from ui.workflow.values import PatientInfo
from ui.workflow.worklist import found_by

_MOST_FOUND = 8


class Amending:
    """Joining and parting change no name and move no text, so each can be undone by the other."""

    def __init__(self, access: Access, database: Database, images: ImageStore) -> None:
        self._access = access
        self._database = database
        self._images = images

    def find_patients(self, reader: Reader, study_id: int, search: str) -> list[PatientInfo]:
        """Other patients, by name or record number, whom this study's could be joined with."""
        with self._access.read(reader) as scope:
            own = [each.id for each in scope.clinical(study_id).patient.joined]
            matching = select(Study.patient_id).where(*found_by(reader, search))
            query = select(Patient).where(Patient.owner == reader.owner, Patient.id.not_in(own))
            query = query.where(Patient.id.in_(matching) | (Patient.mrn == search.strip()))
            found = scope.session.scalars(query.order_by(Patient.name).limit(_MOST_FOUND))
            return [patient_info(patient) for patient in found] if search.strip() else []

    def merge(self, reader: Reader, study_id: int, other: int) -> None:
        """Join two patients as one person, so that each one's reports are the other's priors."""
        with self._access.write(reader) as scope:
            patient, second = scope.clinical(study_id).patient, _patient(scope, other)
            if second in patient.joined:
                return
            if {s.identity for s in studies_of(patient)} & {s.identity for s in studies_of(second)}:
                raise InputError("Same person", "both patients have the same study. Remove one copy first")
            patients.link(scope.session, patient, second, same=True)
            _audit(scope, "merge", studies_of(patient))
            patients.mark_stale(scope.session, patient)

    def keep_apart(self, reader: Reader, study_id: int, other: int) -> None:
        """This study's patient and the other are two people. It undoes a join of the two."""
        with self._access.write(reader) as scope:
            patient, second = scope.clinical(study_id).patient, _patient(scope, other)
            _audit(scope, "keep apart", {*studies_of(patient), *studies_of(second)})
            patients.link(scope.session, patient, second, same=False)
            if second in patient.joined:
                raise InputError(
                    "Someone else", "these two are joined through a third patient. Undo that join"
                )
            for each in (patient, second):
                patients.mark_stale(scope.session, each)

    def split(self, reader: Reader, study_id: int) -> None:
        """Part the study, with the reports that came with it, from everything else."""
        with self._access.write(reader) as scope:
            study = scope.clinical(study_id)
            old = study.patient
            if len(old.studies) > 1 or not all(_came_with(report, study) for report in old.reports):
                others = [old]
                _give_own_patient(scope, study)
            else:
                others = [other for other, same in patients.linked(scope.session, old) if same]
            if not others:
                raise InputError("Not the same patient", "nothing else is filed under this patient")
            for other in others:
                patients.link(scope.session, study.patient, other, same=False)
                patients.mark_stale(scope.session, other)
            study.prepared_with = ""
            scope.audit("split", study.id)

    def set_date(self, reader: Reader, study_id: int, date: datetime.date) -> None:
        """Date a study whose files have no date, so that it has priors and can be one."""
        with self._access.write(reader) as scope:
            study = scope.clinical(study_id)
            if study.time and not study.dated_by:
                raise InputError("date", "comes from the study's own files, so it cannot be changed")
            if study.status == StudyStatus.SIGNED:
                raise InputError("date", "cannot be changed once the report is signed")
            give_date(study, date, reader.name)
            patients.mark_stale(scope.session, study.patient, study.time)
            scope.audit("date study", study.id)

    def remove(self, reader: Reader, study_id: int) -> None:
        """Delete an unsigned study, the reports that only it can use, and its patient if nothing is left."""
        with self._images.copying, self._images.adding:
            with self._access.write(reader) as scope:
                study = scope.clinical(study_id)
                _require_removable(scope, study)
                session, patient, digests = scope.session, study.patient, [i.digest for i in study.images]
                others = [other for other in studies_of(patient) if other is not study]
                for report in [each for each in reports_of(patient) if _came_with(each, study)]:
                    report.time = (report.study_uid == study.uid and study.time) or report.time
                    given = any(other.identity == report.given_with for other in others)
                    if not (given or any(is_earlier(report.time, other.time) for other in others)):
                        session.delete(report)
                session.execute(delete(Study).filter_by(id=study.id))
                session.expire(patient)
                people.rename(patient)
                if not (patient.studies or patient.reports):
                    patients.remove_empty(session, patient)
                scope.audit("remove study", study_id)
            patients.remove_unused(self._database, self._images, digests)


def _patient(scope: Scope, key: int) -> Patient:
    patient = scope.session.get(Patient, key)
    if patient is None or patient.owner != scope.reader.owner:
        raise NotFound("The other patient is not here, or has been erased.")
    return patient


def _audit(scope: Scope, action: str, studies: Iterable[Study]) -> None:
    for study_id in sorted(study.id for study in studies):
        scope.audit(action, study_id)


def _came_with(report: OutsideReport, study: Study) -> bool:
    """It reports on the study, was given as its prior, or lay in a folder with its images alone."""
    if report.study_uid:
        return report.study_uid == study.uid
    return study.identity in (report.given_with, (report.arrived_as or {}).get("beside"))


def _give_own_patient(scope: Scope, study: Study) -> None:
    session, old = scope.session, study.patient
    new = Patient(**values_of(old, ("owner", "identity", "mrn", "public", "fictional")))
    new.name = old.name  # which stands only where no record number lets `rename` work it out
    session.add(new)
    session.flush()
    reports = [report.id for report in old.reports if _came_with(report, study)]
    session.execute(update(OutsideReport).where(OutsideReport.id.in_(reports)).values(patient_id=new.id))
    session.execute(
        update(Study).where((Study.id == study.id) | patients.is_copy_of(study)).values(patient_id=new.id)
    )
    session.expire_all()
    for each in (old, new):
        people.rename(each)


def _require_removable(scope: Scope, study: Study) -> None:
    review = study.review
    if review and review.signed_at:
        raise InputError("study", "is signed, so only erasing its patient removes it")
    if review and review.reader not in ("", scope.reader.name):
        raise InputError("study", f"holds text that {review.reader} wrote, so it is theirs to remove")
    if scope.session.scalar(select(Study.id).where(patients.is_copy_of(study)).limit(1)):
        raise InputError("study", "is in a reader study. Its organiser must delete that first")
