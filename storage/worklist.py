"""Queries over the list of studies."""

import datetime
import re
import unicodedata
from typing import Any, Literal, NamedTuple, TypeVar

from sqlalchemy import ColumnElement, Select, and_, case, func, literal, or_, select, tuple_
from sqlalchemy.orm import Session

from storage import blinding
from storage.tables import Review, Study, StudyStatus
from suremed.domain.case import Header

_Query = TypeVar("_Query", bound=Select[*tuple[Any, ...]])

_UNSIGNED = [status for status in StudyStatus if status not in (StudyStatus.SIGNED, StudyStatus.PRIOR)]
_STROKED = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "ħ": "h", "æ": "ae", "œ": "oe", "þ": "th", "’": "'"}
)
"""Unicode has no decomposition for these."""
_MONTHS = "january february march april may june july august september october november december".split()
_SHOWN_DATE = re.compile(
    rf"(?:\b(\d\d?) )?\b({'|'.join(_MONTHS)}|sept|{'|'.join(month[:3] for month in _MONTHS)})\b"
    r"(?: (\d\d?)\b(?!:))?(?: (\d{4})\b)?(?: \d\d:\d\d)?"
)
_LABELS = {"id", "born", "·"}
"""The list shows these beside what it searches."""
_ROUTINE = 2
_NEWEST_FIRST = (Study.listed_at.desc(), Study.id.desc())


_COLUMNS: dict[str, tuple[Any, ...]] = {
    "patient": (Study.search,),
    "study": (Study.listed_at, Study.id),
    "indication": (func.lower(Study.indication),),
    "status": (case({status.value: n for n, status in enumerate(StudyStatus)}, value=Study.status),),
}


class Order(NamedTuple):
    column: Literal["patient", "study", "indication", "status"] = "study"
    descending: bool = True
    urgent_first: bool = False
    """Unsigned STAT studies, and then those in which the model suspects something urgent."""

    @staticmethod
    def urgency(reader: str) -> ColumnElement[int]:
        unsigned = Study.status != StudyStatus.SIGNED
        suspected = unsigned & (Study.suspected != "") & ~blinding.model_hidden(reader)
        return case((unsigned & Study.stat, 0), (suspected, 1), else_=_ROUTINE)

    def applied(self, query: _Query, reader: str) -> _Query:
        keys = [key.desc() if self.descending else key for key in _COLUMNS[self.column]]
        ties = () if self.column == "study" else _NEWEST_FIRST
        return query.order_by(*[self.urgency(reader)] * self.urgent_first, *keys, *ties)


NEWEST_FIRST = Order()


def fold(text: str) -> str:
    """Drop case and accents, which SQLite's LIKE would tell apart beyond ASCII."""
    decomposed = unicodedata.normalize("NFKD", text.casefold()).translate(_STROKED)
    return "".join(character for character in decomposed if not unicodedata.combining(character))


def matching(owner: str, search: str, status: StudyStatus | None) -> list[ColumnElement[bool]]:
    """Every word must be found. Words that could be a date, such as "May 2025", may be found either way."""
    words = _words(search)
    text = " ".join(word for word in words.split() if word.rstrip(":") not in _LABELS) or words
    conditions = [Study.owner == owner, *_holding(_SHOWN_DATE.sub("", text))]
    for date in _SHOWN_DATE.finditer(text):
        day, month, year = date[1] or date[3], [m[:3] for m in _MONTHS].index(date[2][:3]) + 1, date[4]
        iso = f"{year or ''}-{month:02}-" + (f"{int(day):02}" if day else "")
        conditions.append(or_(and_(*_holding(date[0])), *_holding(iso if day or year else "")))
    if status:
        return [*conditions, Study.status == status]
    return conditions if text else [*conditions, Study.status != StudyStatus.PRIOR]


def search_text(patient: Header, study: Study) -> str:
    """It begins with the name as the list shows it, so the list is sorted by it too."""
    dates = (study.time and study.time.date(), patient.birth_date)
    parts = (patient.patient_name, patient.patient_id, study.accession, study.description, *dates)
    return _words(" ".join(str(part) for part in parts if part))


def _words(text: str) -> str:
    return " ".join(fold(text).replace(",", " ").replace("^", " ").split())


def _holding(text: str) -> list[ColumnElement[bool]]:
    return [Study.search.contains(word, autoescape=True) for word in text.split()]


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
    """With the urgent first, an urgent study that nobody has opened comes next, wherever the reader is."""
    waiting = or_(Study.status.in_(_UNSIGNED), Study.id == (after.id if after else 0))
    unopened = (Review.study_id.is_(None) & (order.urgency(reader) < _ROUTINE)).label("unopened")
    rows = session.execute(order.applied(free.where(waiting).add_columns(unopened), reader)).all()
    ids = [row.id for row in rows]
    if after and after.id in ids:
        at = ids.index(after.id)
        # Signing took it from its place.
        from_top = order.urgent_first and after.status == StudyStatus.SIGNED
        passed = [row.id for row in rows[:at] if order.urgent_first and row.unopened]
        ids = ids[:at] + ids[at + 1 :] if from_top else passed + ids[at + 1 :] + ids[:at]
    return next(iter(ids), None)


def next_to_prepare(session: Session, bundle: str, idle_since: datetime.datetime) -> Study | None:
    """The first study that lacks a fresh draft, leaving alone any draft that a reader has on screen."""
    query = (
        select(Study)
        .outerjoin(Review)
        .where(Study.status.in_(_UNSIGNED), Study.prepared_with != bundle)
        .where(or_(Study.arriving_at.is_(None), Study.arriving_at < idle_since))
        .where(or_(Study.draft_id.is_(None), Review.study_id.is_(None), Review.seen_at < idle_since))
    )
    return session.scalar(query.order_by(Study.owner, *_NEWEST_FIRST).limit(1))
