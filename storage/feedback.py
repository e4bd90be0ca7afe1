"""Queries over signed reviews. The sums run in the database, on narrow tables."""

import datetime
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, String, cast, distinct, func, select
from sqlalchemy.orm import Session, selectinload

from storage.tables import AuditEvent, Edit, FindingOutcome, Outcome, Patient, Study

Conditions = Sequence[ColumnElement[bool]]

_BATCH = 200


class Measured(NamedTuple):
    """The columns of an outcome that are summed, after the local day of signing."""

    day: datetime.date
    unchanged: bool | None
    edit_distance: float | None
    active_seconds: float
    views: int
    views_overridden: int
    kept: int
    kept_overridden: int
    pruned: int
    pruned_overridden: int


class Stated(NamedTuple):
    finding: str
    drafted: bool
    signed: bool
    verdict: str | None


class GroupKey(NamedTuple):
    read_first: bool
    drafter: str


@dataclass
class Group:
    """The signed reports of one `GroupKey`."""

    outcomes: list[Measured] = field(default_factory=list)
    findings: Counter[Stated] = field(default_factory=Counter)
    edits: Counter[tuple[str, tuple[str, ...]]] = field(default_factory=Counter)
    """By kind and concepts."""
    edited: Counter[str] = field(default_factory=Counter)
    """The reports with an edit of each kind."""
    significant: int = 0
    """The reports with a clinically significant edit."""


def choices(session: Session, conditions: Conditions) -> list[list[str]]:
    """The readers, bundles and drafters that occur."""
    rows = session.execute(
        select(Outcome.reader, Outcome.bundle, Outcome.drafter).where(*conditions).distinct()
    ).all()
    return [sorted({str(row[at]) for row in rows if row[at]}) for at in range(3)]


def signers(session: Session, owner: str) -> Sequence[str]:
    """In the order of their first signatures. The audit trail keeps that order when a patient is erased."""
    query = select(AuditEvent.reader).filter_by(owner=owner, action="sign").group_by(AuditEvent.reader)
    return session.scalars(query.order_by(func.min(AuditEvent.id))).all()


def patient_names(session: Session, owner: str) -> Sequence[str]:
    return session.scalars(select(Patient.name).filter_by(owner=owner)).all()


def groups(session: Session, conditions: Conditions) -> dict[GroupKey, Group]:
    found: dict[tuple[bool, str], Group] = defaultdict(Group)
    keys, connection = (Outcome.read_first, Outcome.drafter), session.connection()

    def counted(
        table: type[Edit | FindingOutcome], count: Any, *by: Any, only: Any = True
    ) -> Iterator[tuple[Group, Any]]:
        query = select(*keys, count, *by).join_from(Outcome, table, table.study_id == Outcome.study_id)
        for row in connection.execute(
            query.where(*conditions, Outcome.drafter != "", only).group_by(*keys, *by)
        ):
            yield found[row[:2]], row[2:]

    columns = (getattr(Outcome, name) for name in Measured._fields[1:])
    for row in connection.execute(select(*keys, Outcome.signed_at, *columns).where(*conditions)).all():
        found[row[:2]].outcomes.append(Measured(row[2].astimezone().date(), *row[3:]))
    stated = (getattr(FindingOutcome, name) for name in Stated._fields)
    for group, (count, *key) in counted(FindingOutcome, func.count(), *stated):
        group.findings[Stated(*key)] = count
    for group, (count, kind, listed) in counted(Edit, func.count(), Edit.kind, cast(Edit.concepts, String)):
        group.edits[kind, tuple(json.loads(listed))] += count
    reports = func.count(distinct(Edit.study_id))
    for group, (count, kind) in counted(Edit, reports, Edit.kind):
        group.edited[kind] = count
    for group, (count,) in counted(Edit, reports, only=Edit.significant):
        group.significant = count
    return {GroupKey(*key): group for key, group in found.items()}


def outdated(session: Session, owner: str, definition: int) -> Sequence[int]:
    """Some of the studies whose outcomes were worked out under an earlier definition."""
    query = select(Outcome.study_id).where(Outcome.owner == owner, Outcome.definition < definition)
    return session.scalars(query.limit(_BATCH)).all()


def signed_studies(session: Session, conditions: Conditions) -> Iterator[tuple[Study, Outcome]]:
    """In order of signing, a batch in memory at a time."""
    parts = (Study.patient, Study.review, Study.first_reads, Study.edits, Study.overrides, Study.addenda)
    query = (
        select(Study, Outcome)
        .join(Outcome)
        .where(*conditions)
        .order_by(Outcome.signed_at, Outcome.study_id)
        .options(*map(selectinload, parts), selectinload(Study.drafts), selectinload(Outcome.findings))
        .execution_options(yield_per=_BATCH)
    )
    return iter(session.execute(query))
