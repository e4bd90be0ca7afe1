"""The audit trail."""

import datetime
from collections.abc import Collection, Iterator

from sqlalchemy import select

from storage import tables
from storage.columns import local_instant
from ui.workflow.access import Access, Reader
from ui.workflow.snapshots import from_row
from ui.workflow.values import AuditEvent


class Audit:
    def __init__(self, access: Access) -> None:
        self._access = access

    def record(self, reader: Reader, action: str, study_id: int | None = None, detail: str = "") -> None:
        """`detail` outlives an erased patient, so it must not describe one."""
        with self._access.write(reader) as scope:
            scope.audit(action, study_id and scope.study(study_id).id, detail)

    def events(
        self,
        reader: Reader,
        *,
        by: str | None = None,
        study_ids: Collection[int] | None = None,
        since: datetime.date | None = None,
    ) -> Iterator[AuditEvent]:
        """Oldest first. None leaves a filter out."""
        event = tables.AuditEvent
        query = select(event).filter_by(owner=reader.owner).order_by(event.id)
        if by:
            query = query.filter_by(reader=by)
        if study_ids is not None:
            query = query.where(event.study_id.in_(study_ids))
        if since:
            query = query.where(event.at >= local_instant(since, datetime.time.min))
        with self._access.read(reader) as scope:
            for row in scope.session.scalars(query.execution_options(yield_per=1000)):
                yield from_row(AuditEvent, row)
