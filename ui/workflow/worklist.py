"""The list of studies."""

import math

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import selectinload

from storage import worklist
from storage.columns import now
from storage.tables import Study
from storage.worklist import NEWEST_FIRST, Order
from ui.workflow.access import Access, Reader
from ui.workflow.inputs import IDLE_AFTER
from ui.workflow.reader_study.reads import place_in_queue
from ui.workflow.snapshots import study_info
from ui.workflow.text import checked
from ui.workflow.values import StudyStatus, WorklistPage

_READ_TOGETHER = (selectinload(Study.patient), selectinload(Study.review))


def found_by(reader: Reader, search: str, status: StudyStatus | None = None) -> list[ColumnElement[bool]]:
    return worklist.matching(reader.owner, checked(search, "search", 200), status)


class Worklist:
    def __init__(self, access: Access) -> None:
        self._access = access

    def page(
        self,
        reader: Reader,
        *,
        search: str = "",
        status: StudyStatus | None = None,
        page: int = 1,
        size: int = 25,
        order: Order = NEWEST_FIRST,
    ) -> WorklistPage:
        """`search` takes words of the name, numbers, description or ISO date."""
        query = select(Study).where(*found_by(reader, search, status))
        with self._access.read(reader) as scope:
            total = scope.session.execute(query.with_only_columns(func.count(Study.id))).scalar_one()
            pages = max(1, math.ceil(total / size))
            page = min(max(1, page), pages)
            query = order.applied(query, reader.name).offset((page - 1) * size).limit(size)
            studies = scope.session.scalars(query.options(*_READ_TOGETHER)).all() if total else []
            rows = [study_info(study, bool(study.suspected) and scope.blinded(study)) for study in studies]
            return WorklistPage(rows, total, page, pages)

    def next_study(self, reader: Reader, after: int | None = None, order: Order = NEWEST_FIRST) -> int | None:
        """The next unsigned study that no other reader has in hand; in a reader study, the queue's next."""
        with self._access.read(reader) as scope:
            current = None if after is None else scope.study(after)
            if current and current.assignment:
                return place_in_queue(scope, current.assignment.reader_study, current).next
            return worklist.next_unsigned(
                scope.session, reader.owner, reader.name, current, now() - IDLE_AFTER, order
            )

    def find(self, reader: Reader, study_uid: str) -> int | None:
        """The study with this UID. None too if several patients claim it, as anonymised files can."""
        with self._access.read(reader) as scope:
            found = scope.session.scalars(select(Study.id).filter_by(owner=reader.owner, uid=study_uid)).all()
        return found[0] if len(found) == 1 else None
