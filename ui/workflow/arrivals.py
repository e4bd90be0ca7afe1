"""Studies whose images are still coming from a PACS. They are drafted only once the images have stopped."""

import datetime

from sqlalchemy import select

from storage.columns import now
from storage.tables import AuditEvent, Study
from suremed.domain.case import Header
from ui.workflow import values
from ui.workflow.access import Access, Reader
from ui.workflow.people import header_of
from ui.workflow.snapshots import from_row

RECEIPT = "dicom-receive"
"""The audit trail's action for a file that was refused, or was here already."""
_NO_PRIORS = "Priors may be missing: "
_LISTED = 20


class Arrivals:
    def __init__(self, access: Access) -> None:
        self._access = access

    def image_came(self, reader: Reader, study_id: int, *, stat: bool) -> None:
        with self._access.write(reader) as scope:
            study = scope.study(study_id, images_only=True)
            study.arriving_at, study.stat = now(), study.stat or stat

    def next_complete(self, reader: Reader, quiet_since: datetime.datetime) -> tuple[int, Header] | None:
        """A study that has had no image since then. STAT studies come first."""
        query = select(Study).where(Study.arriving_at < quiet_since)
        with self._access.read(reader) as scope:
            study = scope.session.scalar(query.order_by(Study.stat.desc(), Study.arriving_at).limit(1))
            return (study.id, header_of(study)) if study else None

    def complete(self, reader: Reader, study_id: int, quiet_since: datetime.datetime) -> None:
        """Let it be drafted, unless another image has come meanwhile."""
        with self._access.write(reader) as scope:
            study = scope.study(study_id, images_only=True)
            if study.arriving_at and study.arriving_at < quiet_since:
                study.arriving_at = None

    def note_missing_priors(self, reader: Reader, study_id: int, doubt: str) -> None:
        """Tell the study's reader why, among the warnings on its images. Blank withdraws the note."""
        with self._access.write(reader) as scope:
            study = scope.study(study_id, images_only=True)
            image = study.images[0]
            others = [warning for warning in image.warnings if not warning.startswith(_NO_PRIORS)]
            image.warnings = [*others, _NO_PRIORS + doubt] if doubt else others

    def receipts(self, reader: Reader) -> list[values.AuditEvent]:
        """The latest first."""
        query = select(AuditEvent).filter_by(owner=reader.owner, action=RECEIPT)
        with self._access.read(reader) as scope:
            rows = scope.session.scalars(query.order_by(AuditEvent.id.desc()).limit(_LISTED))
            return [from_row(values.AuditEvent, row) for row in rows]
