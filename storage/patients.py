"""Finding, joining, copying and erasing whole patients."""

import datetime
from collections.abc import Collection, Sequence
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Delete, delete, inspect, select
from sqlalchemy.orm import Session

from storage.database import Database
from storage.images import ImageStore
from storage.tables import (
    ASSIGNED,
    SITE,
    Adoption,
    Assignment,
    AuditEvent,
    Base,
    Image,
    Link,
    Macro,
    Patient,
    ReaderStudy,
    Study,
    StudyStatus,
    Visitor,
)

_Row = TypeVar("_Row", bound=Base)
_REDRAFTED_AHEAD = 3


def with_identity(session: Session, owner: str, identity: str, after: int = 0) -> Sequence[Patient]:
    """There may be several: hospitals and anonymisers give one number to different people."""
    query = select(Patient).where(Patient.owner == owner, Patient.identity == identity, Patient.id > after)
    return session.scalars(query.order_by(Patient.id)).all()


def linked(session: Session, patient: Patient) -> list[tuple[Patient, bool]]:
    """Each patient on whom a reader has ruled, and whether they are the same person as this one."""
    first = (Link.patient_id == patient.id) & (Link.other_id == Patient.id)
    second = (Link.other_id == patient.id) & (Link.patient_id == Patient.id)
    query = select(Patient, Link.same).join(Link, first | second).order_by(Patient.id)
    return [(other, same) for other, same in session.execute(query)]


def link(session: Session, one: Patient, other: Patient, *, same: bool) -> None:
    """Record whether the two are one person, and work out again who is joined with each."""
    low, high = sorted((one.id, other.id))
    session.merge(Link(patient_id=low, other_id=high, same=same))
    for patient in (one, other):
        _regroup(session, patient)


def remove_empty(session: Session, patient: Patient) -> None:
    """Delete a patient who has no files left. Those who were joined through them stay joined."""
    neighbours = [other for other, same in linked(session, patient) if same]
    session.execute(delete(Patient).filter_by(id=patient.id))
    for other in neighbours[1:]:
        link(session, neighbours[0], other, same=True)
    for other in neighbours[:1]:
        _regroup(session, other)


def _regroup(session: Session, patient: Patient) -> None:
    group = [patient]
    for member in group:
        group += [other for other, same in linked(session, member) if same and other not in group]
    for member in group:
        member.person = min(each.id for each in group) if len(group) > 1 else None
    session.flush()
    session.expire_all()


def mark_stale(session: Session, patient: Patient, after: datetime.datetime | None = None) -> None:
    """Have the background look again at the latest studies whose priors a report of that time could change.

    One report can change the priors of any number of studies. The rest are redrafted when they are opened.
    """
    query = select(Study).where(
        Study.patient_id.in_([each.id for each in patient.joined]),
        Study.owner == patient.owner,
        Study.status.not_in((StudyStatus.SIGNED, StudyStatus.PRIOR)),
        *([Study.time > after] if after else []),
    )
    for study in session.scalars(query.order_by(Study.listed_at.desc()).limit(_REDRAFTED_AHEAD)):
        study.prepared_with = ""


def copy_public(session: Session, owner: str) -> None:
    """Give a visitor the public patients, without anything that a reader did to them."""
    for patient in session.scalars(select(Patient).where(Patient.owner == SITE, Patient.public)).all():
        copy = _copy(patient, owner=owner, public=False, person=None)
        copy.reports = [_copy(report) for report in patient.reports]
        copy.studies = [_copy_study(study, owner) for study in patient.studies]
        session.add(copy)


def copy_to_assign(study: Study, identity: str) -> Study:
    """The study's images and order under the same patient, for one read in a reader study."""
    copy = _unread(study, study.owner + ASSIGNED)
    copy.patient_id, copy.identity, copy.reference = study.patient_id, identity, None
    return copy


def is_copy_of(study: Study) -> ColumnElement[bool]:
    return Study.id.in_(select(Assignment.study_id).filter_by(original_id=study.id))


def _unread(study: Study, owner: str) -> Study:
    blank = {"draft_id": None, "prepared_with": "", "suspected": "", "problem": "", "uncalled": ""}
    copy = _copy(study, owner=owner, status=StudyStatus.NEW, **blank)
    copy.images = [_copy(image) for image in study.images]
    return copy


def _copy_study(study: Study, owner: str) -> Study:
    copy = _unread(study, owner)
    if study.status == StudyStatus.PRIOR:
        copy.status = study.status
    elif study.draft and not any(sibling.review for sibling in study.patient.studies):
        copy.draft = _copy(study.draft)
        copy.draft.views = [_copy(view) for view in study.draft.views]
        copy.draft.prior_sentences = [_copy(sentence) for sentence in study.draft.prior_sentences]
        copy.draft.observations = [_copy(observation) for observation in study.draft.observations]
        copy.drafts, copy.suspected = [copy.draft], study.suspected
        copy.status, copy.prepared_with = StudyStatus.DRAFTED, study.prepared_with
    return copy


def _copy(row: _Row, **changes: Any) -> _Row:
    """A new row with the same values, but for its own id and its parent's."""
    columns = [c.name for c in inspect(type(row)).columns if c.name != "id" and not c.foreign_keys]
    return type(row)(**{name: getattr(row, name) for name in columns} | changes)


def erase(database: Database, images: ImageStore, which: ColumnElement[bool], *also: Delete) -> None:
    """Delete these patients' rows, and the image files that nobody else has. See `Database.scrub`."""
    with images.copying, images.adding:
        with database.write() as session:
            digests = set(session.scalars(select(Image.digest).join(Study).join(Patient).where(which)))
            for statement in (delete(Patient).where(which), *also):
                session.execute(statement)
        remove_unused(database, images, digests)


def remove_unused(database: Database, images: ImageStore, digests: Collection[str]) -> None:
    """Remove those of the files that no study has. The caller holds `images.adding`."""
    with database.read() as session:
        images.remove(
            d for d in digests if not session.scalar(select(Image.digest).filter_by(digest=d).limit(1))
        )


def expire_visitors(database: Database, images: ImageStore, seen_before: datetime.datetime) -> None:
    expired = select(Visitor.owner).where(Visitor.seen_at < seen_before)
    with database.read() as session:
        if not session.scalar(expired.limit(1)):
            return
    owned = (Macro, Adoption, ReaderStudy, AuditEvent, Visitor)
    others = (delete(table).where(table.owner.in_(expired)) for table in owned)
    erase(database, images, Patient.owner.in_(expired), *others)
    database.scrub()
