"""Queries over signed reviews. The sums run in the database, on narrow tables."""

import datetime
import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from dateutil.rrule import MONTHLY, rrule
from numpy.typing import NDArray
from sqlalchemy import BigInteger, ColumnElement, Integer, String, case, cast, func, select
from sqlalchemy.orm import InstrumentedAttribute, Session, selectinload

from storage.columns import local_instant
from storage.tables import AuditEvent, Edit, FindingOutcome, Outcome, Patient, Study

Conditions = Sequence[ColumnElement[bool]]

_BATCH = 200
_FILTER_SUMS = (Outcome.kept, Outcome.kept_overridden, Outcome.pruned, Outcome.pruned_overridden)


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


def signers(session: Session, owner: str) -> Sequence[str]:
    """In the order of their first signatures. The audit trail keeps that order when a patient is erased."""
    query = select(AuditEvent.reader).filter_by(owner=owner, action="sign").group_by(AuditEvent.reader)
    return session.scalars(query.order_by(func.min(AuditEvent.id))).all()


def patient_names(session: Session, owner: str) -> Sequence[str]:
    return session.scalars(select(Patient.name).filter_by(owner=owner)).all()


def totals(session: Session, conditions: Conditions) -> dict[str, int]:
    """How many reviews were `signed`, and the sum of each counting column by its name.

    The filter has judged nothing in a study without a draft, whatever an older release counted for it.
    """
    columns = {
        column.key: _integer(column)
        for column in (Outcome.read_first, Outcome.views, Outcome.views_overridden)
    }
    columns |= {
        column.key: case((Outcome.unchanged.is_not(None), column), else_=0) for column in _FILTER_SUMS
    }
    sums = [func.coalesce(func.sum(column), 0).label(name) for name, column in columns.items()]
    return session.execute(select(func.count().label("signed"), *sums).where(*conditions)).one()._asdict()


def unchanged_by_month(session: Session, conditions: Conditions) -> Sequence[tuple[str, int, int]]:
    """Each local month, oldest first, with how many of its drafts were signed unchanged, and of how many."""
    drafted = (*conditions, Outcome.unchanged.is_not(None))
    first, last = session.execute(
        select(func.min(Outcome.signed_at), func.max(Outcome.signed_at)).where(*drafted)
    ).one()
    if first is None:
        return []
    opening = datetime.datetime.combine(first.astimezone().date().replace(day=1), datetime.time.min)
    starts = list(rrule(MONTHLY, opening, until=last.astimezone().replace(tzinfo=None)))
    month = case(*((Outcome.signed_at >= start.astimezone(), f"{start:%Y-%m}") for start in reversed(starts)))
    rows = (
        select(month.label("month"), _integer(Outcome.unchanged).label("unchanged"))
        .where(*drafted)
        .subquery()
    )
    query = select(rows.c.month, func.sum(rows.c.unchanged), func.count()).group_by(rows.c.month)
    return session.execute(query.order_by(rows.c.month)).all()


def values(
    session: Session, conditions: Conditions, column: InstrumentedAttribute[Any]
) -> NDArray[np.float64]:
    """A column without its nulls, to three decimals. As one string, it comes far faster than as rows."""
    thousandths = cast(cast(func.round(column * 1000), BigInteger), String)
    joined = session.scalar(select(func.aggregate_strings(thousandths, " ")).where(*conditions))
    return np.fromstring(joined or "", dtype=np.int64, sep=" ") / 1000


def finding_counts(session: Session, conditions: Conditions) -> dict[tuple[str, bool, bool], int]:
    """Reviews by finding, whether the draft stated it, and whether the signed report did."""
    keys = FindingOutcome.finding, FindingOutcome.drafted, FindingOutcome.signed
    query = select(*keys, func.count()).join(Outcome).where(*conditions).group_by(*keys)
    return {(finding, drafted, signed): count for finding, drafted, signed, count in session.execute(query)}


def edit_counts(session: Session, conditions: Conditions) -> Iterator[tuple[str, list[str], int]]:
    """Each kind of edit with each list of concepts, and how often. Release 0.1 stored only the findings."""
    concepts = func.coalesce(cast(Edit.concepts, String), cast(Edit.findings, String)).label("listed")
    query = select(Edit.kind, concepts, func.count()).join(Outcome, Outcome.study_id == Edit.study_id)
    for kind, listed, count in session.execute(query.where(*conditions).group_by(Edit.kind, "listed")):
        yield kind, json.loads(listed), count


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


def _integer(column: InstrumentedAttribute[Any]) -> ColumnElement[int]:
    """PostgreSQL sums no booleans."""
    return cast(column, Integer)
