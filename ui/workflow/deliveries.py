"""The record of each attempt to send a signed report, and the outbox of reports that wait for one."""

import datetime
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import StrEnum

from sqlalchemy import delete, select

from storage import tables
from storage.columns import now
from storage.tables import Outgoing, Study
from ui.workflow.access import Access, Reader
from ui.workflow.snapshots import from_row, study_info
from ui.workflow.values import StudyInfo

_FIRST_WAIT, _LONGEST_WAIT = datetime.timedelta(seconds=10), datetime.timedelta(minutes=10)
_LISTED = 20


class Channel(StrEnum):
    PACS = "PACS"
    RIS = "RIS"


@dataclass(frozen=True)
class Delivery:
    """One attempt to send a report."""

    channel: Channel
    destination: str
    instance_uid: str
    addenda: int
    """How many addenda the report had when it was sent."""
    stored: bool
    detail: str = ""
    at: datetime.datetime = field(default_factory=now)


@dataclass(frozen=True)
class Undelivered:
    study: StudyInfo
    channel: Channel
    problem: str


class Deliveries:
    """Signing, an addendum and a call each add an `Outgoing` with no channel, in their own transaction."""

    def __init__(self, access: Access) -> None:
        self._access = access

    def address(self, reader: Reader, channels: Collection[Channel]) -> None:
        """Queue each newly signed or amended report for these channels. Demo and data set studies stay."""
        query = select(Outgoing).filter_by(channel="")
        with self._access.read(reader) as scope:
            if not scope.session.scalar(query.limit(1)):
                return
        with self._access.write(reader) as scope:
            for new in scope.session.scalars(query.with_for_update()).all():
                study = scope.session.get_one(Study, new.study_id)
                real = not (study.patient.fictional or study.credit) and study.owner == reader.owner
                for channel in channels if real and study.status == tables.StudyStatus.SIGNED else ():
                    scope.session.execute(delete(Outgoing).filter_by(study_id=study.id, channel=channel))
                    scope.session.add(Outgoing(study_id=study.id, channel=channel))
                scope.session.delete(new)

    def next_due(self, reader: Reader, channel: Channel) -> int | None:
        """A study whose report is to be sent now. First tries go before retries."""
        query = select(Outgoing.study_id).filter_by(channel=channel).where(Outgoing.due_at <= now())
        with self._access.read(reader) as scope:
            return scope.session.scalar(query.order_by(Outgoing.failures > 0, Outgoing.due_at).limit(1))

    def waiting(self, reader: Reader, study_id: int, *, untried: bool = False) -> dict[str, int]:
        """By channel, the report's place in the outbox. An amended report gets a new one."""
        with self._access.read(reader) as scope:
            places = select(Outgoing.channel, Outgoing.id).filter_by(study_id=scope.study(study_id).id)
            return dict(scope.session.execute(places.filter_by(failures=0) if untried else places).all())

    def record(self, reader: Reader, study_id: int, attempt: Delivery, waiting: int | None = None) -> None:
        """A success empties the place in the outbox at which it was `waiting`. A failure is tried again."""
        with self._access.write(reader) as scope:
            study, channel = scope.study(study_id), attempt.channel
            last = next((each for each in study.deliveries[::-1] if each.channel == channel), None)
            if attempt.stored:
                scope.session.execute(delete(Outgoing).filter_by(id=waiting))
            else:
                queued = scope.session.scalar(select(Outgoing).filter_by(study_id=study.id, channel=channel))
                queued = queued or Outgoing(study_id=study.id, channel=channel, failures=0)
                queued.due_at = now() + min(_FIRST_WAIT * 2 ** min(queued.failures, 10), _LONGEST_WAIT)
                queued.failures, queued.problem = queued.failures + 1, attempt.detail
                scope.session.add(queued)
            if last and not attempt.stored and (last.detail, last.reader) == (attempt.detail, reader.name):
                last.at = attempt.at  # an outage leaves one line, not thousands
            else:
                study.deliveries.append(tables.Delivery(reader=reader.name, **vars(attempt)))
                scope.audit("send", study.id, "stored" if attempt.stored else "failed")

    def give_up(self, reader: Reader, study_id: int, channel: Channel) -> None:
        """Stop trying, for a report that has gone another way."""
        with self._access.write(reader) as scope:
            study = scope.study(study_id)
            scope.session.execute(delete(Outgoing).filter_by(study_id=study.id, channel=channel))
            scope.audit("send", study_id, "given up")

    def all(self, reader: Reader, study_id: int, channel: Channel = Channel.PACS) -> list[Delivery]:
        """Oldest first."""
        with self._access.read(reader) as scope:
            rows = scope.study(study_id).deliveries
            return [from_row(Delivery, row, channel=channel) for row in rows if row.channel == channel]

    def failing(self, reader: Reader) -> tuple[list[Undelivered], int]:
        """The reports that have waited longest, and how many deliveries are failing in all."""
        query = select(Study, Outgoing).join(Outgoing).where(Outgoing.failures > 0).order_by(Outgoing.id)
        with self._access.read(reader) as scope:
            rows, total = scope.listed(query, _LISTED)
            return [Undelivered(study_info(s), Channel(out.channel), out.problem) for s, out in rows], total
