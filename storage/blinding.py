"""Which studies a reader is blind to, as queries that a list can use as well as a single study."""

from functools import lru_cache

from sqlalchemy import ColumnElement, Select, bindparam, or_, select
from sqlalchemy.orm import Session, aliased

from storage.tables import Assignment, Patient, Sitting, Study, StudyStatus


@lru_cache(maxsize=256)  # Building the query takes longer than running it.
def withheld(reader: str) -> Select[int]:
    """The studies that could give away a read in one of this reader's unfinished reader studies.

    They are the originals, the same patients' later studies, whose priors hold the originals' reports, and
    the copies of either in later reader studies.
    """
    own = Assignment.reader_key == reader_key(reader)
    waiting, original, study, copy = aliased(Assignment), aliased(Study), aliased(Study), aliased(Assignment)
    unfinished = select(waiting.reader_study_id).where(
        waiting.reader_key == reader_key(reader), waiting.signed.is_(None)
    )
    patient, joined = aliased(Patient), aliased(Patient)
    later = study.listed_at >= original.listed_at
    return (
        select(study.id)
        .select_from(Assignment)
        .join(original, original.id == Assignment.original_id)
        .join(patient, patient.id == original.patient_id)
        .join(joined, (joined.id == patient.id) | (joined.person == patient.person))
        .join(study, (study.patient_id == joined.id) & later)
        .outerjoin(copy, copy.study_id == study.id)
        .where(own, Assignment.reader_study_id.in_(unfinished))
        .where(or_(copy.study_id.is_(None), copy.reader_study_id > Assignment.reader_study_id))
    )


def is_withheld(session: Session, reader: str, study_id: int) -> bool:
    return session.scalar(_one_withheld(reader), {"study": study_id}) is not None


@lru_cache(maxsize=256)  # Every request asks, and building the query takes far longer than running it.
def _one_withheld(reader: str) -> Select[int]:
    query = withheld(reader)
    return query.where(query.selected_columns[0] == bindparam("study")).limit(1)


def model_hidden(reader: str) -> ColumnElement[bool]:
    """Whether a study of the worklist is withheld from this reader, or is being read first."""
    reading_first = select(Sitting.study_id).where(Sitting.reader == reader, Sitting.draft_hidden)
    unsigned = Study.status != StudyStatus.SIGNED
    return Study.id.in_(withheld(reader)) | (unsigned & Study.id.in_(reading_first))


def reader_key(name: str) -> str:
    """A name in a reader study matches whatever its case and spacing."""
    return " ".join(name.casefold().split())
