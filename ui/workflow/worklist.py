"""The list of studies."""

import math

from storage import worklist
from storage.columns import now
from storage.worklist import NEWEST_FIRST, Order
from suremed.domain.errors import InputError
from ui.workflow.access import Access, Reader
from ui.workflow.inputs import IDLE_AFTER
from ui.workflow.reader_study.reads import place_in_queue
from ui.workflow.snapshots import study_info
from ui.workflow.values import StudyStatus, WorklistPage

_MAX_SEARCH = 200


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
        if len(search) > _MAX_SEARCH:
            raise InputError("search", f"is longer than {_MAX_SEARCH} characters")
        conditions = worklist.matching(reader.owner, search, status)
        with self._access.read(reader) as scope:
            total = worklist.count(scope.session, conditions)
            pages = max(1, math.ceil(total / size))
            page = min(max(1, page), pages)
            studies = (
                worklist.studies(scope.session, conditions, (page - 1) * size, size, order, reader.name)
                if total
                else []
            )
            return WorklistPage(
                [study_info(study, bool(study.suspected) and scope.blinded(study)) for study in studies],
                total,
                page,
                pages,
            )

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
            found = worklist.with_uid(scope.session, reader.owner, study_uid)
        return found[0] if len(found) == 1 else None
