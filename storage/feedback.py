"""Queries over signed reviews. The sums run in the database, on narrow tables."""

import datetime
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Integer, String, cast, func, select
from sqlalchemy.orm import InstrumentedAttribute, Session, selectinload

from storage.columns import local_instant
from storage.tables import Edit, FindingOutcome, Outcome, Study

Conditions = Sequence[ColumnElement[bool]]

_BATCH = 200
_SUMS = (
    Outcome.unchanged,
    Outcome.read_first,
    Outcome.views,
    Outcome.views_overridden,
    Outcome.kept,
    Outcome.kept_overridden,
    Outcome.pruned,
    Outcome.pruned_overridden,
)


def matching(
    owner: str,
    reader: str | None,
    since: datetime.date | None,
    until: datetime.date | None,
    bundle: str | None,
) -> Conditions:
    """Dates are local and inclusive; `bundle` is the start of a hash."""
    conditions = [Outcome.owner == owner]
    if reader:
        conditions.append(Outcome.reader == reader)
    if since:
        conditions.append(Outcome.signed_at >= local_instant(since, datetime.time.min))
    if until:
        conditions.append(Outcome.signed_at <= local_instant(until, datetime.time.max))
    if bundle:
        conditions.append(Outcome.bundle.startswith(bundle, autoescape=True))
    return conditions


def readers_and_bundles(session: Session, owner: str) -> Sequence[tuple[str, str | None]]:
    query = select(Outcome.reader, Outcome.bundle).filter_by(owner=owner).distinct()
    return [(reader, bundle) for reader, bundle in session.execute(query)]


def monthly_totals(session: Session, conditions: Conditions) -> Sequence[Any]:
    """For each UTC `month`, oldest first: how many were `signed` and `drafted`, and the sums by name."""
    month = func.substr(cast(Outcome.signed_at, String), 1, 7).label("month")
    sums = [func.coalesce(func.sum(cast(column, Integer)), 0).label(column.key) for column in _SUMS]
    counts = func.count().label("signed"), func.count(Outcome.unchanged).label("drafted")
    query = select(month, *counts, *sums).where(*conditions).group_by("month").order_by("month")
    return session.execute(query).mappings().all()


def positive_values(
    session: Session, conditions: Conditions, column: InstrumentedAttribute[Any]
) -> Sequence[float]:
    return session.connection().scalars(select(column).where(*conditions, column > 0)).all()


def finding_counts(session: Session, conditions: Conditions) -> dict[tuple[str, bool, bool], int]:
    """Reviews by finding, whether the draft stated it, and whether the signed report did."""
    keys = FindingOutcome.finding, FindingOutcome.drafted, FindingOutcome.signed
    query = select(*keys, func.count()).join(Outcome).where(*conditions).group_by(*keys)
    return {(finding, drafted, signed): count for finding, drafted, signed, count in session.execute(query)}


def edit_counts(session: Session, conditions: Conditions) -> dict[str, int]:
    query = select(Edit.kind, func.count()).join(Outcome, Outcome.study_id == Edit.study_id)
    return dict(session.execute(query.where(*conditions).group_by(Edit.kind)).all())


def signed_studies(session: Session, conditions: Conditions) -> Iterator[tuple[Study, Outcome]]:
    """In order of signing, a batch in memory at a time."""
    parts = (Study.patient, Study.review, Study.edits, Study.overrides, Study.addenda)
    query = (
        select(Study, Outcome)
        .join(Outcome)
        .where(*conditions)
        .order_by(Outcome.signed_at, Outcome.study_id)
        .options(*map(selectinload, parts), selectinload(Study.drafts), selectinload(Outcome.findings))
        .execution_options(yield_per=_BATCH)
    )
    return iter(session.execute(query))
