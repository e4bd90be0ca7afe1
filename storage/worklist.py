"""Queries over the list of studies."""

import datetime
import unicodedata
from collections.abc import Sequence

from sqlalchemy import ColumnElement, func, literal, or_, select, tuple_
from sqlalchemy.orm import Session, selectinload

from storage.tables import Review, Study, StudyStatus

_UNSIGNED = [status for status in StudyStatus if status is not StudyStatus.SIGNED]
_NEWEST_FIRST = (Study.listed_at.desc(), Study.id.desc())


def fold(text: str) -> str:
    """Drop case and accents, which SQLite's LIKE would tell apart beyond ASCII."""
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return "".join(character for character in decomposed if not unicodedata.combining(character))


def matching(owner: str, search: str, status: StudyStatus | None) -> list[ColumnElement[bool]]:
    """The conditions for an owner's studies that hold every word of `search`."""
    words = fold(search).replace(",", " ").replace("^", " ").split()
    conditions = [Study.owner == owner, *(Study.search.contains(word, autoescape=True) for word in words)]
    return [*conditions, Study.status == status] if status else conditions


def count(session: Session, conditions: Sequence[ColumnElement[bool]]) -> int:
    return session.execute(select(func.count()).select_from(Study).where(*conditions)).scalar_one()


def studies(
    session: Session, conditions: Sequence[ColumnElement[bool]], offset: int, limit: int
) -> Sequence[Study]:
    query = select(Study).where(*conditions).order_by(*_NEWEST_FIRST).offset(offset).limit(limit)
    return session.scalars(query.options(selectinload(Study.patient), selectinload(Study.review))).all()


def with_uid(session: Session, owner: str, uid: str) -> Sequence[int]:
    return session.scalars(select(Study.id).filter_by(owner=owner, uid=uid)).all()


def next_unsigned(
    session: Session, owner: str, reader: str, after: Study | None, idle_since: datetime.datetime
) -> int | None:
    """The next unsigned study down the list, wrapping round, that no other reader has in hand."""
    free = (
        select(Study.listed_at, Study.id)
        .outerjoin(Review)
        .where(Study.owner == owner)
        .where(or_(Study.status != StudyStatus.IN_PROGRESS, Review.reader == reader))
        .where(or_(Review.study_id.is_(None), Review.seen_by == reader, Review.seen_at < idle_since))
        .order_by(*_NEWEST_FIRST)
        .limit(1)
    )

    def first(*conditions: ColumnElement[bool]) -> int | None:
        # One status at a time, so that the index passes over the signed studies.
        heads = [session.execute(free.where(Study.status == s, *conditions)).first() for s in _UNSIGNED]
        return max(filter(None, heads)).id if any(heads) else None

    if after is None:
        return first()
    below = tuple_(Study.listed_at, Study.id) < tuple_(literal(after.listed_at), literal(after.id))
    return first(below) or first(Study.id != after.id)


def next_to_prepare(session: Session, bundle: str, idle_since: datetime.datetime) -> Study | None:
    """The first study that lacks a fresh draft, leaving alone any draft that a reader has on screen."""
    query = (
        select(Study)
        .outerjoin(Review)
        .where(Study.status.in_(_UNSIGNED), Study.prepared_with != bundle)
        .where(or_(Study.draft_id.is_(None), Review.study_id.is_(None), Review.seen_at < idle_since))
    )
    return session.scalar(query.order_by(Study.owner, *_NEWEST_FIRST).limit(1))
