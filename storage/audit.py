"""Queries over the audit trail."""

import datetime
from collections.abc import Collection, Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from storage.tables import AuditEvent


def has_happened(session: Session, action: str) -> bool:
    return session.scalar(select(AuditEvent.id).filter_by(action=action).limit(1)) is not None


def events(
    session: Session,
    owner: str,
    reader: str | None,
    study_ids: Collection[int] | None,
    since: datetime.datetime | None,
) -> Iterable[AuditEvent]:
    """Oldest first. None leaves a filter out."""
    query = select(AuditEvent).filter_by(owner=owner).order_by(AuditEvent.id)
    if reader:
        query = query.filter_by(reader=reader)
    if study_ids is not None:
        query = query.where(AuditEvent.study_id.in_(study_ids))
    if since:
        query = query.where(AuditEvent.at >= since)
    return session.scalars(query.execution_options(yield_per=1000))
