"""Queries over the list of studies."""

import datetime
import re
import unicodedata
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeVar

from sqlalchemy import ColumnElement, Select, case, func, literal, or_, select, tuple_
from sqlalchemy.orm import Session, selectinload

from storage import blinding
from storage.tables import Patient, Review, Study, StudyStatus

_Query = TypeVar("_Query", bound=Select[*tuple[Any, ...]])

_UNSIGNED = [status for status in StudyStatus if status not in (StudyStatus.SIGNED, StudyStatus.PRIOR)]
_STROKED = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "ħ": "h", "æ": "ae", "œ": "oe", "þ": "th", "’": "'"}
)
"""Unicode has no decomposition for these."""
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_SHOWN_DATE = re.compile(
    rf"\b(?:born )?(?:(\d\d?) )?({'|'.join(_MONTHS)})[a-z]* (\d{{4}})\b(?:,? \d\d:\d\d)?"
)
_NEWEST_FIRST = (Study.listed_at.desc(), Study.id.desc())


_COLUMNS: dict[str, tuple[Any, ...]] = {
    "patient": (func.lower(Patient.name), Patient.mrn),
    "study": (Study.listed_at, Study.id),
    "indication": (func.lower(Study.indication),),
    "status": (case({status.value: n for n, status in enumerate(StudyStatus)}, value=Study.status),),
}


class Order(NamedTuple):
    column: Literal["patient", "study", "indication", "status"] = "study"
    descending: bool = True
    urgent_first: bool = False
    """Unsigned STAT studies, and then those in which the model suspects something urgent."""

    def applied(self, query: _Query, reader: str) -> _Query:
        unsigned = Study.status != StudyStatus.SIGNED
        suspected = unsigned & (Study.suspected != "") & ~blinding.model_hidden(reader)
        urgency = case((unsigned & Study.stat, 0), (suspected, 1), else_=2)
        keys = [key.desc() if self.descending else key for key in _COLUMNS[self.column]]
        query = query.join(Study.patient) if self.column == "patient" else query
        ties = () if self.column == "study" else _NEWEST_FIRST
        return query.order_by(*[urgency] * self.urgent_first, *keys, *ties)


NEWEST_FIRST = Order()


def fold(text: str) -> str:
    """Drop case and accents, which SQLite's LIKE would tell apart beyond ASCII."""
    decomposed = unicodedata.normalize("NFKD", text.casefold()).translate(_STROKED)
    return "".join(character for character in decomposed if not unicodedata.combining(character))


def matching(owner: str, search: str, status: StudyStatus | None) -> list[ColumnElement[bool]]:
    """The conditions for an owner's studies that hold every word of `search`."""
    dated = _SHOWN_DATE.sub(_iso_date, " ".join(fold(search).split()))
    conditions = [Study.owner == owner, *map(_holding, dated.replace(",", " ").replace("^", " ").split())]
    if status:
        return [*conditions, Study.status == status]
    return conditions if dated else [*conditions, Study.status != StudyStatus.PRIOR]


def _iso_date(shown: re.Match[str]) -> str:
    day, month, year = shown.groups()
    return f"{year}-{_MONTHS.index(month) + 1:02}" + (f"-{int(day):02}" if day else "")


def _holding(word: str) -> ColumnElement[bool]:
    held = Study.search.contains(word, autoescape=True)
    try:
        return held | Study.patient.has(
            Patient.birth_date == datetime.datetime.strptime(word, "%Y-%m-%d").date()
        )
    except ValueError:
        return held


def search_text(study: Study, *names: str) -> str:
    words = (*names, study.patient.name, study.patient.mrn, study.accession, study.description)
    return fold(" ".join([*dict.fromkeys(words), str(study.time.date()) if study.time else ""]))


def count(session: Session, conditions: Sequence[ColumnElement[bool]]) -> int:
    return session.execute(select(func.count()).select_from(Study).where(*conditions)).scalar_one()


def studies(
    session: Session,
    conditions: Sequence[ColumnElement[bool]],
    offset: int,
    limit: int,
    order: Order,
    reader: str,
) -> Sequence[Study]:
    query = order.applied(select(Study).where(*conditions), reader).offset(offset).limit(limit)
    return session.scalars(query.options(selectinload(Study.patient), selectinload(Study.review))).all()


def with_uid(session: Session, owner: str, uid: str) -> Sequence[int]:
    return session.scalars(select(Study.id).filter_by(owner=owner, uid=uid)).all()


def next_unsigned(
    session: Session,
    owner: str,
    reader: str,
    after: Study | None,
    idle_since: datetime.datetime,
    order: Order,
) -> int | None:
    """The next unsigned study down the list, wrapping round, that no other reader has in hand."""
    free = (
        select(Study.listed_at, Study.id)
        .outerjoin(Review)
        .where(Study.owner == owner, Study.id.not_in(blinding.withheld(reader)))
        .where(or_(Study.status != StudyStatus.IN_PROGRESS, Review.reader == reader))
        .where(or_(Review.study_id.is_(None), Review.seen_by == reader, Review.seen_at < idle_since))
    )
    if order != NEWEST_FIRST:
        return _next_in_order(session, free, after, order, reader)
    free = free.order_by(*_NEWEST_FIRST).limit(1)

    def first(*conditions: ColumnElement[bool]) -> int | None:
        # One status at a time, so that the index passes over the signed studies.
        heads = [session.execute(free.where(Study.status == s, *conditions)).first() for s in _UNSIGNED]
        return max(filter(None, heads)).id if any(heads) else None

    if after is None:
        return first()
    below = tuple_(Study.listed_at, Study.id) < tuple_(literal(after.listed_at), literal(after.id))
    return first(below) or first(Study.id != after.id)


def _next_in_order(
    session: Session, free: Select[Any, Any], after: Study | None, order: Order, reader: str
) -> int | None:
    """With the urgent first, a signed study leaves its place, and so the next is the top of the list."""
    waiting = or_(Study.status.in_(_UNSIGNED), Study.id == (after.id if after else 0))
    ids = [row.id for row in session.execute(order.applied(free.where(waiting), reader))]
    if after and after.id in ids:
        at = ids.index(after.id)
        from_top = order.urgent_first and after.status == StudyStatus.SIGNED
        ids = ids[:at] + ids[at + 1 :] if from_top else ids[at + 1 :] + ids[:at]
    return next(iter(ids), None)


def next_to_prepare(session: Session, bundle: str, idle_since: datetime.datetime) -> Study | None:
    """The first study that lacks a fresh draft, leaving alone any draft that a reader has on screen."""
    query = (
        select(Study)
        .outerjoin(Review)
        .where(Study.status.in_(_UNSIGNED), Study.prepared_with != bundle)
        .where(or_(Study.draft_id.is_(None), Review.study_id.is_(None), Review.seen_at < idle_since))
    )
    return session.scalar(query.order_by(Study.owner, *_NEWEST_FIRST).limit(1))
