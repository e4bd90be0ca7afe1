"""The audit trail."""

import datetime
from collections.abc import Collection, Iterator

from storage import audit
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
        """Oldest first."""
        start = local_instant(since, datetime.time.min) if since else None
        with self._access.read(reader) as scope:
            for row in audit.events(scope.session, reader.owner, by, study_ids, start):
                yield from_row(AuditEvent, row)
