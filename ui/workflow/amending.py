"""Putting right whose study it is: merging and splitting patients, and removing a study."""

from sqlalchemy import delete, select, update

from storage import patients, worklist
from storage.database import Database
from storage.images import ImageStore
from storage.tables import OutsideReport, Patient, Study
from suremed.errors import InputError
from ui.workflow.access import Access, Reader, Scope
from ui.workflow.errors import NotFound
from ui.workflow.people import alias_of, header_in, identities_of, lookalikes, patient_header


class Amending:
    def __init__(self, access: Access, database: Database, images: ImageStore) -> None:
        self._access = access
        self._database = database
        self._images = images

    def merge(self, reader: Reader, study_id: int, other_key: int) -> None:
        """Bring another patient's studies and reports under this study's patient, whose name stays."""
        with self._access.write(reader) as scope:
            patient, other = scope.clinical(study_id).patient, scope.session.get(Patient, other_key)
            if other is None or other.owner != reader.owner or other is patient:
                raise NotFound("The other patient is not here, or has been merged already.")
            if other.identity != patient.identity:
                raise InputError("merge", "only patients with the same record number can be merged")
            if {s.identity for s in patient.studies} & {s.identity for s in other.studies}:
                raise InputError("merge", "both patients have the same study. Remove one copy first")
            patient.aliases = [*(patient.aliases or ()), *map(alias_of, identities_of(other))]
            for study in list(other.studies):
                study.arrived_as = study.arrived_as or alias_of(patient_header(other))
                _move(scope, study, patient, "merge")
            scope.session.execute(
                update(OutsideReport).filter_by(patient_id=other.id).values(patient_id=patient.id)
            )
            scope.session.execute(delete(Patient).filter_by(id=other.id))
            scope.audit("merge", study_id)
            patients.mark_stale(scope.session, patient)

    def keep_apart(self, reader: Reader, study_id: int) -> None:
        """The patients who look like this study's are other people."""
        with self._access.write(reader) as scope:
            patient = scope.clinical(study_id).patient
            for each in (*lookalikes(scope.session, patient), patient):
                each.apart = True
            scope.audit("keep apart", study_id)

    def split(self, reader: Reader, study_id: int) -> None:
        """Give the study, with the reports on it and those given with it, a patient of its own."""
        with self._access.write(reader) as scope:
            study = scope.clinical(study_id)
            old = study.patient
            if len(old.studies) == 1 and all(_belongs(report, study) for report in old.reports):
                raise InputError("split", "nothing else is filed under this patient")
            own = header_in(study.arrived_as, old) if study.arrived_as else patient_header(old)
            new = Patient(
                **{name: getattr(old, name) for name in ("owner", "identity", "mrn", "public", "fictional")},
                issuer=own.issuer,
                name=own.patient_name,
                birth_date=own.birth_date,
                sex=own.sex,
                apart=True,
            )
            scope.session.add(new)
            _move(scope, study, new, "split")
            moved = OutsideReport.id.in_([report.id for report in old.reports if _belongs(report, study)])
            scope.session.execute(update(OutsideReport).where(moved).values(patient_id=new.id))
            still = [each.arrived_as for each in old.studies]
            old.aliases = [a for a in old.aliases or () if a != study.arrived_as or a in still]
            old.apart = True
            for each in (old, new):
                patients.mark_stale(scope.session, each)

    def remove(self, reader: Reader, study_id: int) -> None:
        """Delete an unsigned study with the priors given with it, and its patient if nothing is left."""
        with self._images.copying, self._images.adding:
            with self._access.write(reader) as scope:
                study = scope.clinical(study_id)
                patient, review = study.patient, study.review
                if review and review.signed_at:
                    raise InputError("study", "is signed, so only erasing its patient removes it")
                if review and review.reader not in ("", reader.name):
                    raise InputError(
                        "study", f"holds text that {review.reader} wrote, so it is theirs to remove"
                    )
                if scope.session.scalar(select(Study.id).where(patients.is_copy_of(study)).limit(1)):
                    raise InputError("study", "is in a reader study. Its organiser must delete that first")
                digests = [image.digest for image in study.images]
                patient.reports = [report for report in patient.reports if not _belongs(report, study)]
                patients.mark_stale(scope.session, patient)
                alone = len(patient.studies) == 1 and not patient.reports
                gone = (
                    delete(Patient).filter_by(id=patient.id)
                    if alone
                    else delete(Study).filter_by(id=study.id)
                )
                scope.session.execute(gone)
                scope.audit("remove study", study_id)
            patients.remove_unused(self._database, self._images, digests)


def _belongs(report: OutsideReport, study: Study) -> bool:
    return report.study_uid == study.uid or (report.given_with == study.identity and not report.study_uid)


def _move(scope: Scope, study: Study, patient: Patient, action: str) -> None:
    study.patient = patient
    study.search = worklist.search_text(study, (study.arrived_as or {}).get("name", ""))
    scope.session.flush()
    scope.session.execute(update(Study).where(patients.is_copy_of(study)).values(patient_id=patient.id))
    scope.audit(action, study.id)
